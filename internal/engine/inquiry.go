package engine

import (
	"cmp"
	"math"
	"slices"

	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// inquiryBatch is how many instances one round of an inquiry takes up.
const inquiryBatch = 64

// held is the Hop of a Trace whose token is at its seat.
const held = math.MaxUint64

// Trace is the last that one seat saw of a branch.
type Trace struct {
	Instance string   `cbor:"1,keyasint"`
	Branch   string   `cbor:"2,keyasint,omitempty"`
	Hop      uint64   `cbor:"3,keyasint"`
	Restarts int      `cbor:"4,keyasint,omitempty"`
	Handoff  *Handoff `cbor:"5,keyasint,omitempty"` // if that was the last
}

// Traces returns, from a view of a seat's store, a Trace of each branch of an instance that it has seen.
func Traces(store kv.Reader, id string) (traces []Trace) {
	seen := map[string]bool{}
	for key := range kv.Prefixed(store, scoped(tableWork, id, "")) {
		_, branch := unscope(key)
		traces, seen[branch] = append(traces, Trace{Instance: id, Branch: branch, Hop: held}), true
	}
	from, to := tokenEntries(id)
	for key, value := range store.Descend(from, to) {
		if branch := key[len(from):]; !seen[branch] {
			entry := decode[Entry](value)
			traces = append(traces, Trace{Instance: id, Branch: branch, Hop: entry.Hop, Restarts: entry.Restarts, Handoff: entry.Handoff})
			seen[branch] = true
		}
	}
	return traces
}

// Stranded picks, from the traces of all other seats, those of the branches that last went to a lost one.
// A branch of a gather is not among them, since its join does not depend on it.
func Stranded(traces []Trace, lost func(wire.Seat) bool) []Trace {
	slices.SortFunc(traces, func(a, b Trace) int {
		return cmp.Or(cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Branch, b.Branch), cmp.Compare(b.Hop, a.Hop))
	})
	latest := slices.CompactFunc(traces, func(a, b Trace) bool { return a.Instance == b.Instance && a.Branch == b.Branch })
	return slices.DeleteFunc(latest, func(t Trace) bool {
		return t.Handoff == nil || !lost(t.Handoff.To) || t.Branch != "" && t.Handoff.Join == 0
	})
}

// Abroad reports, from a view of a home's store, whether a live instance may have tokens on other seats.
func Abroad(store kv.Reader, id string) bool {
	if root := decode[work](store.Get(scoped(tableWork, id, ""))); root != nil {
		return root.Token.Phase == flow.Joining
	}
	inst := decode[Instance](store.Get(tableInstances + id))
	return inst != nil && !inst.Claiming && !inst.Proxy && inst.Pending == nil
}

// inquire finds the lost tokens that this seat waits for, as their home or their join. Its first round
// only has every seat close its links, so that from then on no token goes to a lost seat or comes from one.
func (e *Engine) inquire() {
	e.canvass(question{Losses: slices.Clone(e.losses)}, func([]*answer) {
		e.inquireInto(tableJoins, e.afterLast(tableJoins), func() {
			e.inquireInto(tableInstances, e.afterLast(tableInstances), func() {
				e.round, e.meta.Mourned, e.urgent = nil, len(e.losses), true
			})
		})
	})
}

// afterLast returns a key just above all that a table has now.
func (e *Engine) afterLast(table string) string {
	for key := range e.store.Descend(table, kv.End(table)) {
		return key + "\x00"
	}
	return table
}

func (e *Engine) inquireInto(from, until string, done func()) {
	r := &round{}
	e.round = r
	e.after(0, func() {
		if e.round != r {
			return
		}
		keys := e.keysBetween(from, until, inquiryBatch)
		if len(keys) == 0 {
			done()
			return
		}
		var ids []string
		for _, key := range keys {
			if id, _ := unscope(key); key[:1] == tableJoins || Abroad(e.store, id) {
				ids = append(ids, id)
			}
		}
		next := func(answers []*answer) {
			e.replaceLost(answers)
			e.inquireInto(keys[len(keys)-1]+"\x00", until, done)
		}
		if len(ids) == 0 {
			next(nil)
		} else {
			e.canvass(question{Instances: slices.Compact(ids)}, next)
		}
	})
}

// replaceLost makes a stand-in for each lost token that would have reported here. It leaves a later
// trace, so that another inquiry does not find the branch lost again.
func (e *Engine) replaceLost(answers []*answer) {
	var traces []Trace
	for _, a := range answers {
		traces = append(traces, a.Traces...)
	}
	for _, lost := range Stranded(traces, func(seat wire.Seat) bool { return e.link(seat).Lost != "" }) {
		if plan, handoff := e.awaitedPlan(lost), lost.Handoff; plan != "" {
			loss := e.loss(handoff.To)
			loss.Step = handoff.Step
			t := &flow.Token{
				Instance: lost.Instance, Plan: plan, Branch: lost.Branch, Join: handoff.Join, Reported: handoff.Reported,
				Hop: lost.Hop, Restarts: lost.Restarts, Travelled: true, Phase: flow.Done, Failure: loss,
			}
			t.Lose(loss)
			e.scheduleNew(t)
		}
	}
}

// awaitedPlan returns the plan of a branch if this seat waits for it, and else "".
func (e *Engine) awaitedPlan(t Trace) string {
	if t.Branch == "" {
		if inst := e.liveInstance(t.Instance); inst != nil {
			return inst.Plan
		}
		return ""
	}
	parent, scope, _ := flow.Origin(t.Branch)
	if j := e.loadJoin(t.Instance, parent); j != nil && j.Scope == scope {
		return j.Template.Plan
	}
	return ""
}
