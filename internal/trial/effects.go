package trial

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/plan"
)

// effects lists the steps of which a call succeeded, or may have, and was not undone.
func (r *run) effects() []Effect {
	undone, succeeded, doubtful := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, a := range r.attempts {
		switch {
		case a.status == engine.AttemptCompleted:
			undone[a.Undoes], succeeded[a.Key] = true, true
		case a.status != engine.AttemptFailed:
			doubtful[a.Key] = true
		case a.outcome.Kind == call.Permanent && r.step(a).Pivot: // the service has settled the doubt
			doubtful[a.Key] = false
		}
	}
	effects, children := []Effect{}, map[string]bool{}
	r.markUndoneChildren(r.id, false, undone, children)
	for _, a := range r.attempts {
		effect := Effect{Step: a.Step, Service: a.Service, Certain: succeeded[a.Key]}
		left := a.Undoes == "" && (succeeded[a.Key] || doubtful[a.Key]) && !undone[a.Key] && !children[a.Instance]
		if left && !r.step(a).ReadOnly && !slices.Contains(effects, effect) {
			effects = append(effects, effect)
		}
	}
	return effects
}

func (r *run) step(a *attempt) *plan.Block {
	for b := range r.plans[engine.Lookup(&r.home().store, a.Instance).Plan].Body.All {
		if b.Name == a.Step {
			return b
		}
	}
	return &plan.Block{}
}

// markUndoneChildren finds the instances below one that a calling step's compensation has undone.
func (r *run) markUndoneChildren(id string, within bool, undone, children map[string]bool) {
	children[id] = within
	for entry := range engine.Journal(&r.home().store, id) {
		if a := entry.Attempt; a != nil && a.Child != "" {
			r.markUndoneChildren(a.Child, within || undone[a.Key], undone, children)
		}
	}
}
