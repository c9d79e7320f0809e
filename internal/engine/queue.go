package engine

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

const (
	// shareEvery is how often a queue that is not moving looks for idle providers.
	shareEvery = 100 * time.Millisecond
	// maxShares keeps a call from wandering between providers whose `rate` holds them back.
	maxShares = 2
)

// run is a call that holds one of its service's places. It stays in the queue on disk meanwhile.
type run struct {
	*work
	service  *service
	began    time.Time
	batch    uint64 // for a guarded call, the one that marks it started
	launched bool
}

func (e *Engine) resumeQueues() {
	for key := range kv.Prefixed(e.store, tableQueue) {
		e.service(listName(key)).waiting++
	}
}

func (e *Engine) enqueue(w *work, s *service) {
	handedOver := w.bound == w.Token.Call
	w.Boot, w.bound = e.meta.Boot, nil
	e.park(w, listPrefix(tableQueue, s.Name)+e.nextSerial(), 0)
	s.waiting++
	// Its sender has the call on disk, so it need not wait for the commit here.
	if handedOver && s.waiting == 1 && e.commits > 0 && e.hasPlace(s) {
		e.start(w, s)
	}
	e.dispatch(s)
}

// dequeue takes a call that is not running out of the count, and notes if a crash left it in doubt.
func (e *Engine) dequeue(w *work) {
	s := e.service(listName(w.Index))
	s.waiting--
	e.review(s)
	if !s.resting { // it has had a working provider, so any wait for another begins anew
		w.Token.Call.GiveUp = 0
	}
	e.noteCrash(w)
}

func (e *Engine) noteCrash(w *work) {
	if w.Boot != e.meta.Boot && (w.Started || !w.Token.Call.Guarded()) {
		w.Token.Crashed(e.peer)
	}
	w.Boot, w.Started = e.meta.Boot, false
}

// waitingKeys returns the work keys of up to limit calls that have not started, and the serial of the first.
func (e *Engine) waitingKeys(s *service, limit int) (keys []string, first uint64) {
	prefix := listPrefix(tableQueue, s.Name)
	for entry, key := range e.store.Ascend(prefix+number(s.cursor+1), kv.End(prefix)) {
		if keys = append(keys, string(key)); len(keys) == 1 {
			first = lastNumber(entry)
		}
		if len(keys) == limit {
			break
		}
	}
	return keys, first
}

func (e *Engine) hasPlace(s *service) bool { return s.vacant() && !e.now.Before(s.nextStart) }

// vacant reports whether only time keeps another call from starting. A rate counts from a launch,
// and nobody knows when that of a guarded call will be until its commit has landed.
func (s *service) vacant() bool {
	return s.running < s.Concurrency && (s.Interval == 0 || s.marking == 0)
}

// pace notes a launch. Counting from when it was due keeps a late alarm from lowering the rate.
func (s *service) pace(now time.Time) {
	if s.Interval == 0 {
		return
	}
	if now.Sub(s.nextStart) > max(s.Interval/10, time.Millisecond) {
		s.nextStart = now
	}
	s.nextStart = s.nextStart.Add(s.Interval)
}

// dispatch starts the queued calls that may start, or passes them on if the service cannot run.
func (e *Engine) dispatch(s *service) {
	defer e.review(s)
	if s.waiting > 0 && !e.serves(s) {
		e.shed(s)
		return
	}
	for s.waiting > 0 && e.hasPlace(s) {
		keys, serial := e.waitingKeys(s, 1)
		if serial > e.durable { // no call runs before the commit that created it
			e.urgent = e.urgent || serial > e.saved.Serial
			return
		}
		e.start(e.load(keys[0]), s)
	}
	if s.waiting == 0 {
		return
	}
	if s.vacant() {
		e.once(&s.pacing, s.nextStart.Sub(e.now), func() { e.dispatch(s) })
	}
	e.once(&s.sharing, shareEvery, func() { e.share(s) })
}

func (e *Engine) shed(s *service) {
	keys, _ := e.waitingKeys(s, turnEntries)
	for _, key := range keys {
		e.resume(e.load(key))
	}
	if s.waiting > 0 {
		e.once(&s.shedding, 0, func() { e.dispatch(s) })
	}
}

// share moves calls that have not started to providers that are idle.
func (e *Engine) share(s *service) {
	if providers, _ := e.world.Providers(s.Name); len(providers) > 1 && e.serves(s) {
		keys, _ := e.waitingKeys(s, turnEntries)
		for _, key := range keys {
			if !e.anyIdle(providers) {
				break
			}
			e.shareCall(e.load(key))
		}
	}
	e.dispatch(s)
}

func (e *Engine) anyIdle(providers []call.Provider) bool {
	for _, p := range providers {
		if load, standing := e.assess(p); p.Seat != e.seat && standing <= unprobed && load.Calls < p.Concurrency {
			return true
		}
	}
	return false
}

func (e *Engine) shareCall(w *work) {
	c := w.Token.Call
	best := e.choose(c)
	if best.seat == 0 || best.seat == e.seat || best.standing != available || !best.idle || c.Bounces >= maxShares {
		return
	}
	c.Bounces++
	e.unpark(w)
	e.drop(w)
	if w.Token.Phase == flow.Calling {
		e.handOff(w, best.seat)
	} else {
		e.schedule(w)
	}
}

// start gives the first waiting call a place, unless it turns out not to be run after all.
func (e *Engine) start(w *work, s *service) {
	t := w.Token
	stopped := t.Stop != nil && w.Boot != e.meta.Boot // while it ran, before a crash
	e.noteCrash(w)
	if stopped || t.Phase != flow.Calling || t.Call.Deadline != 0 && e.now.UnixNano() >= t.Call.Deadline {
		e.resume(w)
		return
	}
	s.waiting, s.running, s.cursor = s.waiting-1, s.running+1, lastNumber(w.Index)
	r := &run{work: w, service: s}
	e.runs.Set(w.key(), r)
	if !t.Call.Guarded() {
		e.launch(r)
		return
	}
	w.Started, r.batch, e.urgent = true, e.cuts+1, true
	e.save(w)
	e.marked, s.marking = append(e.marked, r), s.marking+1
}

func (e *Engine) launchMarked() {
	for len(e.marked) > 0 && e.marked[0].batch <= e.commits {
		r := e.marked[0]
		e.marked = e.marked[1:]
		r.service.marking--
		if t := r.Token; t.Stop != nil && (t.Stop.Force || !t.Call.Doubt) {
			e.vacate(r) // it was stopped just in time
		} else {
			e.launch(r)
		}
	}
}

func (e *Engine) launch(r *run) {
	r.began, r.launched = e.now, true
	r.service.pace(e.now)
	c := r.Token.Call
	e.effects.Runs = append(e.effects.Runs, Run{ID: r.key(), Request: call.Request{
		Service: c.Service, Key: c.Key, Undoes: c.Undoes, Instance: r.Token.Instance, Step: c.Step,
		Peer: e.peer, Attempt: c.Made + 1, Input: c.Input, Timeout: c.Timeout,
	}})
}

// Finished takes the outcome of a Run.
func (e *Engine) Finished(id string, outcome call.Outcome) {
	r, _ := e.runs.Get(id)
	e.observe(r.service, outcome, e.now.Sub(r.began))
	if outcome.Kind != call.Unavailable {
		attempt := r.attempt(e.peer)
		attempt.end(e.now, outcome, r.Token.Interrupts())
		e.journal(r.Token, Entry{Attempt: attempt})
	}
	if outcome.Kind == call.Succeeded {
		e.observeCall(r.Token.Call, outcome.Output)
	}
	r.Token.Attempted(outcome, e.peer, e.now)
	e.vacate(r)
	e.settle()
}

// vacate frees a run's place, and lets its token go on.
func (e *Engine) vacate(r *run) {
	e.runs.Delete(r.key())
	r.service.running--
	e.unindex(r.work)
	e.drop(r.work)
	e.schedule(r.work)
	e.dispatch(r.service)
}
