package api

import (
	"context"
	"net/http"
	"time"
)

// doctorTime is well above the time that a peer gives the others to answer.
const doctorTime = 15 * time.Second

// The severities of a finding, and the statuses of a check.
const (
	Healthy   = "ok"
	Unchecked = "unchecked"
	Warning   = "warning"
	Problem   = "problem"
)

// Diagnosis is what `osiris doctor` found.
type Diagnosis struct {
	Status   string    `json:"status" enum:"ok,warning,problem" doc:"The worst severity of the findings."`
	Checks   []Check   `json:"checks" doc:"What was looked at."`
	Findings []Finding `json:"findings" doc:"What is wrong, problems first."`
}

// Check is one thing that was looked at.
type Check struct {
	Name    string `json:"name" doc:"Such as peers, backbone or disks."`
	Status  string `json:"status" enum:"ok,unchecked,warning,problem" doc:"The worst severity of its findings."`
	Summary string `json:"summary" doc:"What it saw, in words."`
}

// Finding is one thing that is wrong.
type Finding struct {
	Check    string `json:"check" doc:"The name of the check that found it."`
	Code     string `json:"code" doc:"What a program can go by."`
	Severity string `json:"severity" enum:"warning,problem" doc:"Only a problem makes osiris doctor fail."`
	Cause    string `json:"cause" doc:"In words."`
	Remedy   string `json:"remedy" doc:"In words."`
	Command  string `json:"command" doc:"The one that the remedy speaks of."`
}

func (d Diagnosis) filled() Diagnosis {
	d.Checks, d.Findings = list(d.Checks), list(d.Findings)
	return d
}

// Doctor has the peer examine its cluster.
func (c *Client) Doctor(ctx context.Context) (Diagnosis, error) {
	return ask[Diagnosis](ctx, c, doctorTime, http.MethodGet, "/v1/doctor", nil)
}
