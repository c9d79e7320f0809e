// Package doctor judges what was observed of a cluster, or of the folder of a peer that does not
// answer. It has no I/O and no clock.
package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/seating"
)

// shown is how many names a finding spells out.
const shown = 5

// Evidence is all that one peer has learnt of its cluster.
type Evidence struct {
	Now       time.Time
	Chart     seating.Chart
	Peers     []api.Peer
	Processes api.Processes
	Services  api.Services
	Sources   api.Sources
	Checkups  map[string]Checkup // by name, of the members that answered
}

// Checkup is what a member says of itself.
type Checkup struct {
	Version  string            `cbor:"1,keyasint,omitempty"`
	Disk     disk.Usage        `cbor:"2,keyasint"`
	Refusal  string            `cbor:"3,keyasint,omitempty"` // why it takes no work, if for want of room
	Store    Store             `cbor:"4,keyasint"`
	Undialed map[string]string `cbor:"5,keyasint,omitempty"` // why not, by the name of a member that it cannot dial
	Stuck    Stuck             `cbor:"6,keyasint"`
	Triggers []api.Trigger     `cbor:"7,keyasint,omitempty"`
	Backlogs []string          `cbor:"8,keyasint,omitempty"` // the services for which it has starts refused
	Logs     []capture.Report  `cbor:"9,keyasint,omitempty"` // of its sources

	// Offset is how far its clock is ahead of the asker's, give or take Slack.
	Offset, Slack time.Duration `cbor:"-"`
}

// Store is the outcome of reading all of a store.
type Store struct {
	Checked bool   `cbor:"1,keyasint,omitempty"`
	Size    int64  `cbor:"2,keyasint,omitempty"`
	Fault   string `cbor:"3,keyasint,omitempty"`
}

// Stuck counts the stuck instances of a member, and describes one.
type Stuck struct {
	Count   int    `cbor:"1,keyasint,omitempty"`
	ID      string `cbor:"2,keyasint,omitempty"`
	Process string `cbor:"3,keyasint,omitempty"`
	Reason  string `cbor:"4,keyasint,omitempty"`
}

// Judge says what is wrong with a cluster.
func Judge(e Evidence) api.Diagnosis {
	var v verdict
	v.check("peers", e.peers)
	v.check("network", e.network)
	v.check("backbone", e.backbone)
	v.check("clocks", e.clocks)
	v.check("versions", e.versions)
	v.check("disks", e.disks)
	v.check("stores", e.stores)
	v.check("services", e.services)
	if len(e.Sources.Sources) > 0 {
		v.check("sources", e.sources)
	}
	if e.hasLogs() {
		v.check("changes", e.changes)
	}
	v.check("instances", e.instances)
	v.check("triggers", e.triggers)
	v.check("failover", e.failover)
	return v.diagnosis()
}

type verdict struct {
	checks   []api.Check
	findings []api.Finding
}

// exam collects what one check finds.
type exam struct {
	findings   []api.Finding
	incomplete bool
}

// remedy is advice that ends by pointing at a command.
type remedy struct{ advice, command string }

func (x *exam) find(severity, code string, r remedy, format string, args ...any) {
	x.findings = append(x.findings, api.Finding{
		Code: code, Severity: severity, Cause: fmt.Sprintf(format, args...), Remedy: r.advice, Command: r.command,
	})
}

// check runs a function that returns a summary of what it looked at.
func (v *verdict) check(name string, examine func(*exam) string) {
	var x exam
	summary := examine(&x)
	status := worst(x.findings)
	if status == api.Healthy && x.incomplete {
		status = api.Unchecked
	}
	for _, f := range x.findings {
		f.Check = name
		v.findings = append(v.findings, f)
	}
	v.checks = append(v.checks, api.Check{Name: name, Status: status, Summary: summary})
}

func (v *verdict) diagnosis() api.Diagnosis {
	findings := append([]api.Finding{}, v.findings...)
	slices.SortStableFunc(findings, func(a, b api.Finding) int { return cmp.Compare(rank(b.Severity), rank(a.Severity)) })
	return api.Diagnosis{Status: worst(findings), Checks: v.checks, Findings: findings}
}

func rank(severity string) int { return slices.Index([]string{api.Warning, api.Problem}, severity) }

func worst(findings []api.Finding) string {
	status := api.Healthy
	for _, f := range findings {
		if rank(f.Severity) > rank(status) {
			status = f.Severity
		}
	}
	return status
}

// answered yields the members that gave a checkup, in the order of Peers.
func (e Evidence) answered(yield func(string, Checkup) bool) {
	for _, p := range e.Peers {
		if c, ok := e.Checkups[p.Name]; ok && !yield(p.Name, c) {
			return
		}
	}
}

func (e Evidence) member(name string) seating.Member {
	for _, m := range e.Chart.Members {
		if m.Name == name {
			return m
		}
	}
	return seating.Member{}
}

func (e Evidence) away(name string) bool { return e.member(name).Away(e.Now) }

// alive reports whether anyone has heard from a member just now.
func (e Evidence) alive(name string) bool {
	_, answered := e.Checkups[name]
	return answered || len(e.Checkups) > len(e.failedDialers(name))
}

// failedDialers names the members that could not dial one.
func (e Evidence) failedDialers(name string) (dialers []string) {
	for dialer, c := range e.answered {
		if c.Undialed[name] != "" {
			dialers = append(dialers, dialer)
		}
	}
	return dialers
}

// Count writes a number of things.
func Count(n int, thing string) string {
	switch {
	case n == 1:
		return "1 " + thing
	case strings.HasSuffix(thing, "s"):
		return fmt.Sprintf("%d %ses", n, thing)
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func list(names []string) string {
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
