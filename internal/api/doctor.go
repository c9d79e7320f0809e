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
	Status   string    `json:"status"` // the worst severity, or ok
	Checks   []Check   `json:"checks"`
	Findings []Finding `json:"findings"` // problems first
}

// Check is one thing that was looked at.
type Check struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Summary string `json:"summary"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Check    string `json:"check"`
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Cause    string `json:"cause"`
	Remedy   string `json:"remedy"`
	Command  string `json:"command"` // the one that the remedy speaks of
}

func (d Diagnosis) filled() Diagnosis {
	d.Checks, d.Findings = list(d.Checks), list(d.Findings)
	return d
}

// Doctor has the peer examine its cluster.
func (c *Client) Doctor(ctx context.Context) (Diagnosis, error) {
	return ask[Diagnosis](ctx, c, doctorTime, http.MethodGet, "/v1/doctor", nil)
}
