package sim

import (
	"encoding/json"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

// effectsOf returns the sites at which an instance has called a service or a process.
func (ev *evidence) effectsOf(inst *engine.Instance) (effects []*effect) {
	for _, e := range ev.effects {
		if e.instance == inst.ID {
			effects = append(effects, e)
		}
	}
	for _, child := range ev.all {
		if in := model.ReadInput(child.Input); child.Parent == inst.ID && ev.ledger.bySite[in.Site] == nil {
			effects = append(effects, &effect{Input: in, instance: inst.ID, input: model.Canonical(child.Input)})
		}
	}
	return effects
}

func (ev *evidence) ran(e *effect) bool { return len(e.do) > 0 || ev.bySite[e.Site] != nil }

// happened reports whether an effect must be taken to be there. A pivot's last answer settles that.
func (ev *evidence) happened(e *effect) bool {
	if child := ev.bySite[e.Site]; child != nil {
		return child.Status == api.Completed
	}
	if e.Pivot && len(e.do) > 0 && !last(e.do).lost && last(e.do).outcome.Kind == call.Permanent {
		return false
	}
	return e.doubted()
}

// checkUndo checks that a compensation had a reason to run, and saw its step's result if there was one.
func (ev *evidence) checkUndo(e *effect) {
	if len(e.undo) == 0 {
		return
	}
	if !e.Undo || !ev.happened(e) && !ev.crashed {
		violated("%s is undone, although there is nothing to undo", e.Site)
	}
	if ev.bySite[e.Site] != nil {
		return
	}
	var want json.RawMessage
	if len(e.do) > 0 {
		for _, record := range ev.recorded[last(e.do).Key] {
			if record.Status == engine.AttemptCompleted {
				want = record.Output
			}
		}
	}
	ev.seen["undo of an unknown outcome"] = ev.seen["undo of an unknown outcome"] || want == nil
	if got := readUndo(e.undo[0].Input).Output; number(got) != number(want) {
		violated("the compensation of %s sees the result %.100s, not %.100s", e.Site, got, want)
	}
}

// number returns the "n" of a result as text, which is empty for null.
func number(result json.RawMessage) json.Number {
	var object struct{ N json.Number }
	_ = json.Unmarshal(result, &object)
	return object.N
}

// checkOrder checks every two effects that the language orders: the first ends before the second
// begins, and is undone either before that too, or after the second is.
func (ev *evidence) checkOrder(spared func(instance string) bool) {
	undone := map[string]int{}
	for _, a := range ev.effects {
		if len(a.undo) > 0 {
			undone[a.instance]++
			ev.seen["long undo"] = ev.seen["long undo"] || undone[a.instance] > 16
		}
		for _, b := range ev.effects {
			if !a.gathered && !b.gathered && a.Site.Before(b.Site) && !spared(a.instance) && !spared(b.instance) {
				ev.checkPair(a, b)
			}
		}
	}
}

func (ev *evidence) checkPair(a, b *effect) {
	if len(b.do) > 0 && len(a.do) > 0 && last(a.do).to > b.do[0].from {
		violated("%s begins before %s has ended", b.Site, a.Site)
	}
	if len(a.undo) == 0 || len(b.do) == 0 || last(a.undo).to < b.do[0].from {
		return
	}
	switch from, own := a.undo[0].from, a.instance == b.instance; {
	case from < last(b.do).to || len(b.undo) > 0 && from < last(b.undo).to:
		violated("%s is undone before %s is done with", a.Site, b.Site)
	case own && b.Pivot && ev.happened(b):
		violated("%s is undone across the pivot %s", a.Site, b.Site)
	case own && b.Undo && ev.happened(b) && !b.undone():
		violated("%s is undone, but %s after it is not", a.Site, b.Site)
	}
}
