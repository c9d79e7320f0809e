package sim

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

// judge checks a run in which all instances have ended.
func (r *run) judge() {
	ev := r.evidence()
	for _, c := range r.clients {
		if inst := ev.bySite[c.site]; c.id != "" && !r.homeLost(c.id) && (inst == nil || inst.ID != c.id) {
			violated("the acknowledged start of %s is lost", c.site)
		}
	}
	lost := map[string]bool{}
	for _, inst := range ev.all {
		lost[inst.ID] = r.isLost(inst.ID, inst)
	}
	for _, e := range r.ledger.effects {
		if !lost[e.instance] && !r.homeLost(e.instance) {
			ev.checkRecords(e.do)
			ev.checkRecords(e.undo)
		}
	}
	for _, inst := range ev.all {
		r.seen[inst.Status] = true
		if inst.Failure != nil {
			r.seen["error "+inst.Failure.Code] = true
		}
		if ident.Sponsored(inst.ID) {
			r.seen["sponsored"] = true
		}
		if lost[inst.ID] {
			ev.judgeLost(inst)
		} else if !r.helped[inst.ID] {
			ev.judgeEnding(inst)
		}
	}
	// A removed peer may go on with a lost instance while the others undo it.
	ev.checkOrder(func(id string) bool { return r.helped[id] || lost[id] || r.homeLost(id) })
}

// judgeStuck checks the reason for which an instance is stuck, before anybody helps it.
func (r *run) judgeStuck(inst *engine.Instance) {
	f := inst.Failure
	if f.Code == model.CodeRefused {
		r.seen["stuck undoing"] = true
		return
	}
	if strings.Contains(f.Message, "no longer a member") && len(r.chart().Former) > 0 {
		r.seen["stuck for a peer that has gone"] = true
		return
	}
	if r.helped[inst.ID] {
		return
	}
	r.seen["stuck with "+f.Code] = true
	if r.program.Script.Gentle && !slices.Contains([]string{call.CodeUnknown, call.CodeLoopLimit, call.CodeExpression, call.CodeLost}, f.Code) {
		violated("%s passed the termination check, and yet is stuck at %+v", inst.ID, *f)
	}
	verdict := r.program.Allow(inst.Process, inst.Input, r.evidence())
	expect(inst, model.Ending{Status: api.Stuck, Code: f.Code, Step: f.Step}, verdict)
}

func (ev *evidence) judgeEnding(inst *engine.Instance) {
	verdict := ev.program.Allow(inst.Process, inst.Input, ev)
	for feature, reached := range verdict.Features {
		ev.seen[feature] = ev.seen[feature] || reached
	}
	ev.seen["undecided"] = ev.seen["undecided"] || verdict.Undecided && !verdict.Features["gap"]
	ending, pivoted := model.Ending{Status: inst.Status}, false
	for _, e := range ev.effectsOf(inst) {
		if !verdict.Reached[e.Site] && !verdict.Undecided && ev.ran(e) {
			violated("%s must not call %s with %.500s", inst.ID, e.Site, e.input)
		}
		ev.checkUndo(e)
		pivoted = pivoted || e.Pivot && ev.happened(e)
		if e.Undo && ev.happened(e) && !e.undone() {
			ending.Kept = append(ending.Kept, e.Site)
		}
	}
	slices.Sort(ending.Kept)
	if inst.Status == api.Completed {
		ending.Output = model.Canonical(inst.Output)
	} else {
		ending.Code, ending.Step = inst.Failure.Code, inst.Failure.Step
	}
	switch stopped := ev.stopped(inst, pivoted); {
	case inst.Status == api.Terminated && stopped:
	case stopped && (pivoted || len(ending.Kept) > 0):
		violated("%s ended as %s, past a pivot (%t) or leaving %v in place", inst.ID, inst.Status, pivoted, ending.Kept)
	case !stopped:
		expect(inst, ending, verdict)
	}
}

// stopped reports whether an instance ended by a stop that it had a reason for, and checks that it
// did if it had to.
func (ev *evidence) stopped(inst *engine.Instance, pivoted bool) bool {
	site := siteOf(inst)
	c, child := ev.client(site), site != site.Root()
	if c == nil {
		c = &client{}
	}
	timeout := time.Duration(ev.program.Process(inst.Process).Timeout) * time.Second
	switch {
	case inst.Status == api.Terminated:
		return c.forceSent
	case !child && (c.forced || c.cancelled && !pivoted && inst.Status != api.Cancelled):
		violated("an acknowledged cancel of %s is lost: it is %s", inst.ID, inst.Status)
	case inst.Status == api.Cancelled:
		return (child || c.cancelSent) && inst.Failure.Code == call.CodeCancelled
	case inst.Stop != nil && inst.Status == api.Failed:
		ev.seen["process timed out"] = true
		return timeout > 0 && inst.Failure.Code == call.CodeTimeout &&
			(ev.skewed || inst.Finished >= ident.Started(inst.ID).Add(timeout).UnixNano())
	}
	return false
}

func expect(inst *engine.Instance, ending model.Ending, verdict model.Verdict) {
	if !verdict.Undecided && !slices.ContainsFunc(verdict.Endings, func(allowed model.Ending) bool { return reflect.DeepEqual(allowed, ending) }) {
		violated("%s ended in a way that the reference does not allow:\n%.600v\nIt allows only\n%.600v", inst.ID, ending, verdict.Endings[:min(len(verdict.Endings), 5)])
	}
}
