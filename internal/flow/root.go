package flow

import (
	"encoding/json"
	"time"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
)

// New returns the root token of an instance, which first takes the process's names and writes. It
// also returns the process's time-out, or 0.
func New(instance string, p *plan.Process, input json.RawMessage, writes []string) (*Token, time.Duration) {
	t := &Token{
		Instance: instance, Plan: p.Hash, Root: p.Body.At, Phase: beginning, At: p.Body.At,
		Values: map[string]json.RawMessage{"input": input},
	}
	a := &attributes{env: &expr.Env{Lookup: t.lookup}}
	timeout, names := a.limit(p.Timeout, 0), a.names(p.Reads, p.Writes)
	if a.err != nil {
		t.Phase, t.Failure, t.Values = Done, expressionFailure(a.err, ""), nil
		return t, 0
	}
	names.Writes = append(names.Writes, writes...)
	t.lock(names)
	return t, timeout
}

// Succeed makes a new root token begin again where an earlier one was undone. Its serials go on from
// there, so its keys and scopes are fresh.
func (t *Token) Succeed(undone *Token) {
	t.Restarts, t.Serial, t.Hop, t.Keepers = undone.Restarts+1, undone.Serial, undone.Hop, undone.Keepers
}

// ChildLineage returns the lineage of a child that the token calls. It also says in whose name the
// token itself holds names.
func (t *Token) ChildLineage() Lineage {
	if t.Lineage.Root == "" {
		return Lineage{Depth: 1, Root: t.Instance, Pivoted: t.Pivot != 0}
	}
	return Lineage{Depth: t.Lineage.Depth + 1, Root: t.Lineage.Root, Pivoted: t.Lineage.Pivoted}
}
