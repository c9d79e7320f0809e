package capture

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/data"
)

// Finding is something about a source's log that its operator should know.
type Finding struct {
	Code   string `cbor:"1,keyasint"`
	Cause  string `cbor:"2,keyasint"`
	Remedy string `cbor:"3,keyasint"`
}

// Report is what Examine has found out about a source.
type Report struct {
	Source   string    `cbor:"1,keyasint"`
	Logs     int       `cbor:"2,keyasint,omitempty"`
	Settings string    `cbor:"3,keyasint,omitempty"` // what keeps the server from giving its changes, with the remedy
	Findings []Finding `cbor:"4,keyasint,omitempty"`
}

// Examine looks at the server of a source, if it is of a kind that has a log.
func (k *Keeper) Examine(ctx context.Context, s *data.Source) Report {
	t, err := trackerOf(s.Name, s)
	if err != nil {
		return Report{}
	}
	logs := slices.DeleteFunc(slices.Collect(maps.Values(k.current().Owned)), func(e entry) bool { return e.Source != s.Name })
	r := Report{Source: s.Name, Logs: len(logs)}
	if r.Settings, r.Findings, err = t.examine(ctx, logs); err != nil && len(logs) > 0 {
		r.Findings = append(r.Findings, Finding{
			Code: "log_unchecked", Cause: fmt.Sprintf("its log cannot be examined: %v", s.Explain(err)), Remedy: "See that the database runs and lets the source in.",
		})
	}
	return r
}

// Undropped reports on the logs that were given up, and that their databases may still keep.
func (k *Keeper) Undropped() (reports []Report) {
	for _, e := range k.current().Retired {
		reports = append(reports, Report{Source: e.Source, Findings: []Finding{{
			Code:   "slot_not_dropped",
			Cause:  fmt.Sprintf("its replication slot %s is no longer needed, and holds back the log until it can be dropped", e.Name),
			Remedy: "Bring the database back in reach of the peer, which then drops the slot.",
		}}})
	}
	return reports
}
