package engine

import (
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// work is a token that this seat owns. Between events it is parked: stored, with the index entry or
// the timer that will take it up again.
type work struct {
	Token   *flow.Token `cbor:"1,keyasint"`
	Index   string      `cbor:"2,keyasint,omitempty"` // its key in a queue, backlog, mailbox or tableStuck
	Timer   int64       `cbor:"3,keyasint,omitempty"`
	Boot    uint64      `cbor:"4,keyasint,omitempty"` // in which its call was queued
	Started bool        `cbor:"5,keyasint,omitempty"` // its guarded call may be running

	storedAs  string
	stored    bool
	unwritten bool       // it is queued, and the store has yet to show that
	bound     *flow.Call // the call that another seat has just handed to this one
	vouched   bool       // that seat has it on disk, so it need not wait for the commit here
	run       *run
	entry     *Entry    // of its last attempt, kept for a moment in case a hand-off can share it
	from      wire.Seat // that has just handed it over
}

func (w *work) key() string {
	if w.storedAs == "" {
		w.storedAs = scoped(tableWork, w.Token.Instance, w.Token.Branch)
	}
	return w.storedAs
}

func (w *work) queued() bool { return w.Index != "" && w.Index[:1] == tableQueue }

// load returns parked work, or nil.
func (e *Engine) load(key string) *work {
	if w := e.resident[key]; w != nil {
		return w
	}
	w := decode[work](e.store.Overlay.Get(key)) // all that is unwritten is resident
	if w != nil {
		w.stored, w.storedAs = true, key
	}
	return w
}

func (e *Engine) save(w *work) { e.store.save(w) }

// park stores work under an index key, which may be empty, and with a timer, which may be 0.
func (e *Engine) park(w *work, index string, timer int64) {
	w.Index, w.Timer = index, timer
	if index != "" {
		e.store.Put(index, []byte(w.key()))
		e.countDeferred(index, 1)
	}
	if timer != 0 {
		e.setTimer(timer, w.key())
	}
	e.save(w)
}

// unpark takes work that is not running out of its index and off its timer.
func (e *Engine) unpark(w *work) {
	if w.queued() {
		e.dequeue(w)
	}
	if w.locking() {
		e.withdraw(w)
	}
	e.unindex(w)
}

func (e *Engine) unindex(w *work) {
	if w.Index != "" && !w.unwritten {
		e.store.Delete(w.Index)
		e.countDeferred(w.Index, -1)
		if w.Index[:1] == tableStuck {
			e.countStuck(w.Token.Instance, -1)
		}
	}
	if w.Timer != 0 {
		e.store.Delete(timerKey(w.Timer, w.key()))
	}
	w.Index, w.Timer, w.Started, w.unwritten = "", 0, false, false
}

// resume puts parked work on the agenda. Its record goes, so that nothing else finds it meanwhile.
func (e *Engine) resume(w *work) {
	e.unpark(w)
	e.drop(w)
	e.schedule(w)
}

func (e *Engine) drop(w *work) {
	if w.stored {
		e.store.Delete(w.key())
		w.stored = false
	}
}

// advance moves a token as far as it can go here, and parks it or hands it on.
func (e *Engine) advance(w *work) {
	t := w.Token
	if w.from != 0 && (e.resident[w.key()] != nil || e.store.Overlay.Get(w.key()) != nil) {
		e.stray(w, strayTwin)
		return
	}
	e.heedTombstones(t)
	e.heedLosses(t)
	if e.fuel <= 0 && t.Runnable() {
		e.yield(w)
		return
	}
	pivot := t.Pivot
	result := flow.Run(t, flow.Setting{Plan: e.plan(t.Plan), Seat: e.seat, Now: e.now, Fuel: e.fuel})
	e.fuel -= result.Spent
	if stash, list := t.Spill(e.seat); list != nil {
		e.put(scopedList(tableStashes, t.Instance, stash)+number(0), list)
	}
	if t.Phase != flow.Done {
		e.tellHome(t, pivot == 0 && t.Pivot != 0, t.Doomed())
	}
	switch {
	case result.Withheld:
		e.effects.Fetches = append(e.effects.Fetches, Fetch{Hash: t.Plan, From: ident.Home(t.Instance)})
		e.block(w, topicPlan+t.Plan, 0)
	case result.Fork != nil:
		e.fork(w, result.Fork)
	case t.Runnable():
		e.yield(w)
	default:
		switch seat := e.destination(t); {
		case seat == e.seat:
			e.serve(w)
		case e.link(seat).closed():
			e.maroon(w, e.loss(seat))
		default:
			e.handOff(w, seat)
		}
	}
}

// yield parks a token for which the fuel did not last. An expression cannot be broken off, so one
// that overdrew by much is followed by a pause of about its length, which others have to themselves.
func (e *Engine) yield(w *work) {
	overdraft := max(0, -e.fuel-turnFuel)
	e.park(w, "", flow.After(e.now, time.Duration(overdraft)*2*fuelTime))
}

// destination returns the seat that can give a token what it waits for.
func (e *Engine) destination(t *flow.Token) wire.Seat {
	switch {
	case t.Phase == flow.Done && t.Branch != "":
		return t.Join
	case t.Phase == flow.Done, t.Phase == flow.Listening, t.Phase == flow.Spawning, t.Phase == flow.Stuck, t.Phase == flow.Locking:
		return ident.Home(t.Instance)
	case t.Phase == flow.Recalling && t.Stashed().Keeper != 0:
		return t.Stashed().Keeper
	}
	return e.seat
}

func (e *Engine) serve(w *work) {
	switch t := w.Token; {
	case t.Phase == flow.Calling:
		e.route(w)
	case e.homeless(t):
		e.stray(w, strayInstance)
	case t.Phase == flow.Gathering:
		e.gather(w)
	case t.Phase == flow.Sleeping:
		e.park(w, "", t.Until)
	case t.Phase == flow.Listening:
		e.listen(w)
	case t.Phase == flow.Spawning:
		e.spawn(w)
	case t.Phase == flow.Locking:
		e.acquire(w)
	case t.Phase == flow.Recalling:
		e.recall(w)
	case t.Phase == flow.Stuck:
		e.strand(w)
	case t.Phase == flow.Done && t.Branch != "":
		e.report(w)
	case t.Phase == flow.Done:
		e.conclude(w)
	default:
		panic(damaged(fmt.Errorf("token %s/%s is loose in phase %d", t.Instance, t.Branch, t.Phase)))
	}
}

// handOff gives a token to another seat. The commit of this batch is the one commit of the hop.
func (e *Engine) handOff(w *work, to wire.Seat) {
	t := w.Token
	handoff := &Handoff{To: to, Step: t.Step}
	if t.Phase == flow.Calling {
		handoff.Step, handoff.Service = t.Call.Step, t.Call.Service
	}
	if t.Branch != "" && !t.Gathered() {
		t.Travelled, handoff.Join, handoff.Reported = true, t.Join, t.Reported
	}
	if w.entry != nil {
		w.entry.Handoff = handoff
	} else {
		e.journal(t, Entry{Handoff: handoff})
	}
	e.note(Observation{Of: HandedOff, To: to})
	e.send(to, &message{Token: t}, handoff.Service)
}

// arrive takes over a token from another seat. Doubt says that it may have been here before a crash.
func (e *Engine) arrive(t *flow.Token, from wire.Seat, doubt bool) {
	w := &work{Token: t, from: from}
	if t.Phase == flow.Calling {
		w.bound = t.Call
		if doubt && !t.Call.Guarded() {
			t.Crashed(e.runner)
		}
	}
	e.schedule(w)
}
