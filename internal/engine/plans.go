package engine

import (
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
)

// pin is a whole plan that a home stores with its instances, so that it moves with them. An ad hoc
// plan may exist nowhere else.
type pin struct {
	*plan.Process
	used  bool   // since the last Unpin, or in a batch that the store did not show by then
	batch uint64 // of its last use
}

func (e *Engine) resumePins() {
	for _, value := range kv.Prefixed(e.store, tablePlans) {
		p, err := plan.Decode(value)
		if err != nil {
			panic(damaged(err))
		}
		e.pins.Set(p.Hash, &pin{Process: p, used: true})
		e.effects.Plans = append(e.effects.Plans, p)
	}
}

func (e *Engine) pin(p *plan.Process) {
	if pinned, ok := e.pins.Get(p.Hash); ok {
		pinned.used, pinned.batch = true, e.cuts+1
		return
	}
	e.pins.Set(p.Hash, &pin{Process: p, used: true, batch: e.cuts + 1})
	e.put(tablePlans+p.Hash, p)
}

// plan returns what is held of a plan, or nil.
func (e *Engine) plan(hash string) *plan.Process {
	if pinned, ok := e.pins.Get(hash); ok {
		return pinned.Process
	}
	return e.world.Plan(hash)
}

// Unpin removes the stored plans that no instance needs. InUse is a result of PlansInUse from after
// the last call.
func (e *Engine) Unpin(inUse map[string]bool) {
	for _, pinned := range e.pins.Values() {
		if !pinned.used && !inUse[pinned.Hash] {
			e.pins.Delete(pinned.Hash)
			e.store.Delete(tablePlans + pinned.Hash)
		}
		pinned.used = pinned.batch > e.commits
	}
}
