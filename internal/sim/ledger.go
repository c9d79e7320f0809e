package sim

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/sim/model"
	"github.com/osiris-hdb/osiris/internal/wire"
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
	paced   map[*offer]pace
}

// effect is what happened at one site.
type effect struct {
	model.Input
	instance string
	input    string // canonical
	do, undo []*attempt
	gathered bool
}

// purpose tells calls apart without their keys.
type purpose struct {
	site model.Site
	undo bool
	peer string // of a gather
}

type pace struct {
	life *life
	last time.Time
}

func newLedger(r *run) *ledger {
	return &ledger{run: r, bySite: map[model.Site]*effect{}, keys: map[string]purpose{}, keyOf: map[purpose]string{}, paced: map[*offer]pace{}}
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
	if e == nil {
		e = &effect{Input: in, instance: request.Instance, input: input, gathered: request.Service == model.Census}
		l.effects, l.bySite[in.Site] = append(l.effects, e), e
	}
	if e.input != input || e.instance != request.Instance {
		violated("%s was called by %s with %.300s, and now by %s with %.300s", e.Site, e.instance, e.input, request.Instance, input)
	}
	return e
}

func (l *ledger) begin(on *seat, request call.Request) *attempt {
	l.entries++
	a := &attempt{Request: request, began: l.now, from: l.entries, takes: l.delay(30*time.Millisecond, 5, time.Second)}
	e := l.effectOf(request)
	l.checkKey(e, a)
	l.checkProvider(on, e, a)
	l.checkCommitted(on, a)
	l.checkStop(on, e, a)
	switch {
	case l.now.Before(on.brokenUntil) && !e.gathered:
		l.seen["unavailable"] = true
		a.outcome = call.Outcome{Kind: call.Unavailable, Code: call.CodeConnection, Message: "refused"}
	case a.Undoes != "":
		a.outcome, e.undo = l.program.Script.Compensation(e.Site, a.Attempt), append(e.undo, a)
	case e.gathered:
		var late bool
		if a.outcome, late = l.program.Script.Answer(e.input, on.name); late {
			a.takes += model.GatherTimeout
		}
		e.do = append(e.do, a)
	default:
		l.checkRepeat(e)
		a.outcome, e.do = l.program.Script.Step(e.input, a.Attempt), append(e.do, a)
	}
	l.logf("%s begins %s %s of %s, attempt %d, key %s", on.name, a.Service, a.Step, e.Site, a.Attempt, a.Key)
	return a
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

func (l *ledger) checkProvider(on *seat, e *effect, a *attempt) {
	o, running := on.offer(a.Service), 0
	for _, other := range on.life.running {
		if other.Service == a.Service {
			running++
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
	if p := l.paced[o]; p.life == on.life && l.now.Sub(p.last) < o.interval*9/10-time.Millisecond {
		violated("%s starts %s twice within %s, against its rate", on.name, a.Service, l.now.Sub(p.last))
	}
	l.paced[o] = pace{on.life, l.now}
}

// checkCommitted looks for the call's key in the live state on some disk.
func (l *ledger) checkCommitted(on *seat, a *attempt) {
	encoded := wire.Encode(a.Key)
	for _, s := range append([]*seat{on}, l.seats...) { // the likeliest first
		for key := range engine.Live(&s.store) {
			if bytes.Contains(s.store.Get(key), encoded) {
				return
			}
		}
	}
	violated("%s runs before the commit that created it", a.Key)
}

// checkStop checks the one seat that a stop has surely reached: the home that acknowledged it.
func (l *ledger) checkStop(on *seat, e *effect, a *attempt) {
	c := l.client(e.Site)
	if c == nil || c.home != on || c.id != a.Instance {
		return
	}
	if c.forced || c.cancelled && a.Undoes == "" && !l.helped[c.id] && !l.reachedPivot(c.id) {
		violated("%s begins %s after it has acknowledged a cancel", on.name, a.Key)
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
	return slices.ContainsFunc(e.do, func(a *attempt) bool { return a.lost || a.outcome.Unknown || a.outcome.Kind == call.Succeeded })
}

// undone counts a refusal too, since only an operator's skip gets past one.
func (e *effect) undone() bool {
	return len(e.undo) > 0 && last(e.undo).outcome.Kind != call.Transient
}
