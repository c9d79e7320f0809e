package sim

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

// ledger plays the services by the program's script, and notes every attempt. It checks at once
// what can be told from one attempt.
type ledger struct {
	*run
	entries int
	effects []*effect
	bySite  map[model.Site]*effect
	keys    map[string]purpose
	keyOf   map[purpose]string
}

// effect is what happened at one site.
type effect struct {
	model.Input
	instance string
	input    string // canonical
	do, undo []*attempt
	gathered bool
	haunted  bool // a primary that was replaced has called it
}

// purpose tells calls apart without their keys.
type purpose struct {
	site model.Site
	undo bool
	peer string // of a gather
}

func newLedger(r *run) *ledger {
	return &ledger{run: r, bySite: map[model.Site]*effect{}, keys: map[string]purpose{}, keyOf: map[purpose]string{}}
}

// undoInput is the input of every compensation.
type undoInput struct {
	Input  json.RawMessage
	Output json.RawMessage
}

func readUndo(raw []byte) (in undoInput) {
	if err := json.Unmarshal(raw, &in); err != nil {
		violated("a compensation has the input %s", raw)
	}
	return in
}

// effectOf returns the effect that a request makes or undoes.
func (l *ledger) effectOf(request call.Request) *effect {
	raw := request.Input
	if request.Undoes != "" {
		raw = readUndo(raw).Input
	}
	in, input := model.ReadInput(raw), model.Canonical(raw)
	e := l.bySite[in.Site]
	if e != nil && e.instance != request.Instance && l.repeatedByHelp(request.Instance) {
		l.helped[e.instance], l.helped[request.Instance], e = true, true, nil
	}
	if e == nil {
		e = &effect{Input: in, instance: request.Instance, input: input, gathered: request.Service == model.Census}
		l.effects, l.bySite[in.Site] = append(l.effects, e), e
	}
	if e.input != input || e.instance != request.Instance {
		violated("%s was called by %s with %.300s, and now by %s with %.300s", e.Site, e.instance, e.input, request.Instance, input)
	}
	return e
}

// repeatedByHelp reports whether an operator's retry may have had an ancestor call this child anew.
func (l *ledger) repeatedByHelp(id string) bool {
	child := l.lookup(id)
	return child != nil && child.Parent != "" && (l.helped[child.Parent] || l.repeatedByHelp(child.Parent))
}

func (l *ledger) begin(on *peer, a *attempt) {
	l.entries++
	a.from, a.takes = l.entries, l.delay(30*time.Millisecond, 5, time.Second)
	e := l.effectOf(a.Request)
	l.logf("%s begins %s %s of %s in seat %d, attempt %d, key %s", on.name, a.Service, a.Step, e.Site, a.seat, a.Attempt, a.Key)
	l.checkKey(e, a)
	l.checkProvider(on, e, a)
	l.checkStop(e, a)
	switch {
	case l.now.Before(on.brokenUntil) && !e.gathered:
		l.seen["unavailable"] = true
		a.outcome = call.Outcome{Kind: call.Unavailable, Code: call.CodeConnection, Message: "refused"}
	case a.ghost: // it comes at any time, so it takes no place in the order
		if a.outcome = success("{}"); a.Undoes == "" {
			l.checkRepeat(e)
			e.haunted = true
		}
	case a.Undoes != "":
		a.outcome, e.undo = l.program.Script.Compensation(e.Site, a.Attempt), append(e.undo, a)
	case e.gathered:
		var late bool
		if a.outcome, late = l.program.Script.Answer(e.input, on.name); late {
			a.takes += 2 * model.GatherTimeout
		}
		e.do = append(e.do, a)
	default:
		l.checkRepeat(e)
		a.outcome, e.do = l.program.Script.Step(e.input, a.Attempt), append(e.do, a)
	}
}

func (l *ledger) end(a *attempt) {
	l.entries++
	a.to = l.entries
	l.logf("%s ends %s: kind %d %s, unknown %t, lost %t", a.Peer, a.Key, a.outcome.Kind, a.outcome.Code, a.outcome.Unknown, a.lost)
}

func (l *ledger) interrupt(a *attempt) {
	l.seen["interrupt"] = true
	e := l.effectOf(a.Request)
	if c := l.client(e.Site); (e.Undo || e.Pivot) && (c == nil || !c.forceSent) {
		violated("%s was interrupted, although it must finish first", a.Key)
	}
}

func (l *ledger) checkKey(e *effect, a *attempt) {
	p := purpose{site: e.Site, undo: a.Undoes != ""}
	if e.gathered {
		p.peer = a.Peer
	}
	if other, used := l.keys[a.Key]; used && other != p {
		violated("the key %s serves both %v and %v", a.Key, other, p)
	}
	if key := l.keyOf[p]; key != "" && key != a.Key && !l.helped[a.Instance] { // a retried block may begin anew
		violated("%v has both the keys %s and %s", p, key, a.Key)
	}
	l.keys[a.Key], l.keyOf[p] = p, a.Key
	if undone, ran := l.keys[a.Undoes]; ran && undone != (purpose{site: e.Site}) {
		violated("the compensation of %s is given the key of %v", e.Site, undone)
	}
}

func (l *ledger) checkProvider(on *peer, e *effect, a *attempt) {
	o, running := on.offer(a.Service), 0
	for _, other := range on.life.running {
		if other.Service == a.Service {
			running++
			l.seen["shared service"] = l.seen["shared service"] || other.seat != a.seat
		}
	}
	switch anchor := l.bySite[e.With]; {
	case o == nil || o.withdrawn:
		violated("%s runs %s, which it does not provide", on.name, a.Service)
	case running >= o.Concurrency:
		violated("%s runs more than %d calls of %s", on.name, o.Concurrency, a.Service)
	case e.Gold && o.Labels["tier"] != "gold":
		violated("%s runs %s against its `where`", on.name, a.Key)
	case anchor != nil && anchor.succeeded() && last(anchor.do).Peer != on.name && !l.helped[a.Instance]:
		violated("%s runs %s, which belongs with %s on %s", on.name, e.Site, e.With, last(anchor.do).Peer)
	}
	if gap := l.now.Sub(on.life.paced[a.Service]); gap < o.interval*9/10-time.Millisecond {
		violated("%s starts %s twice within %s, against its rate", on.name, a.Service, gap)
	}
	on.life.paced[a.Service] = l.now
}

// checkStop checks the one seat that a stop has surely reached: the home that acknowledged it.
func (l *ledger) checkStop(e *effect, a *attempt) {
	c := l.client(e.Site)
	if c == nil || c.id != a.Instance || a.seat != ident.Home(c.id) || a.ghost {
		return
	}
	if c.forced || c.cancelled && a.Undoes == "" && !l.helped[c.id] && !l.reachedPivot(c.id) {
		violated("%s begins %s after it has acknowledged a cancel", a.Peer, a.Key)
	}
}

func (l *ledger) reachedPivot(id string) bool {
	return slices.ContainsFunc(l.effects, func(e *effect) bool { return e.instance == id && e.Pivot }) ||
		slices.ContainsFunc(l.instances(), func(child *engine.Instance) bool { return child.Parent == id && model.ReadInput(child.Input).Pivot })
}

func (l *ledger) checkRepeat(e *effect) {
	if e.Once && e.doubted() && !l.helped[e.instance] {
		violated("%s is at_most_once, and runs again after an unknown outcome", e.Site)
	}
}

func last(attempts []*attempt) *attempt { return attempts[len(attempts)-1] }

func (e *effect) succeeded() bool {
	return len(e.do) > 0 && !last(e.do).lost && last(e.do).outcome.Kind == call.Succeeded
}

// doubted reports whether an attempt may have taken effect, for all that a seat can know.
func (e *effect) doubted() bool {
	return e.haunted || slices.ContainsFunc(e.do, func(a *attempt) bool { return a.lost || a.outcome.Unknown || a.outcome.Kind == call.Succeeded })
}

func (e *effect) refused() bool {
	return slices.ContainsFunc(e.undo, func(a *attempt) bool { return a.outcome.Kind == call.Permanent })
}

// undone counts a refusal too, since only an operator's skip gets past one.
func (e *effect) undone() bool {
	return len(e.undo) > 0 && last(e.undo).outcome.Kind != call.Transient
}
