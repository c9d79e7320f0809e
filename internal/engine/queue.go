package engine

import (
	"cmp"
	"slices"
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
	// The first calls of a queue stay in memory too, unless they carry much.
	maxFront      = 1024
	maxFrontBytes = 8 << 10
)

// queue is a seat's calls of one service.
type queue struct {
	*service
	engine   *Engine
	waiting  int
	deferred int     // calls that are not in it, and wait for a provider or for their next attempt
	front    []*work // the first of those that are waiting
	cursor   uint64  // the serial of the last queued call that was started

	// Which of its alarms are set.
	publishing, pacing, shedding, sharing bool
}

func (e *Engine) queue(name string) *queue {
	q, ok := e.queues.Get(name)
	if !ok {
		q = &queue{service: e.service(name), engine: e}
		q.queues = append(q.queues, q)
		e.queues.Set(name, q)
	}
	return q
}

// run is a call that holds one of its service's places. It stays in the queue on disk meanwhile.
type run struct {
	*work
	queue *queue
	began time.Time
	batch uint64 // for a guarded call, the one that marks it started
	id    uint64 // once it is launched
}

func (e *Engine) resumeQueues() {
	for key := range kv.Prefixed(e.store, tableQueue) {
		e.queue(listName(key)).waiting++
	}
}

func (e *Engine) enqueue(w *work, q *queue) {
	w.Boot, w.vouched, w.bound = e.meta.Boot, w.bound == w.Token.Call, nil
	index := tableQueue + q.Name + "\x00" + e.nextSerial()
	if len(q.front) == q.waiting && (q.waiting == 0 && e.hasPlace(q) || q.waiting < maxFront && w.Token.Carried() <= maxFrontBytes) {
		w.Index, q.front, e.resident[w.key()] = index, append(q.front, w), w
		e.store.writeLater(w)
	} else {
		e.park(w, index, 0)
	}
	q.waiting++
	e.dispatch(q)
}

// dequeue takes a call that is not running out of the count, and notes if a crash left it in doubt.
func (e *Engine) dequeue(w *work) {
	q := e.queue(listName(w.Index))
	q.waiting--
	e.leaveFront(w, q)
	delete(e.resident, w.key())
	e.review(q)
	if !q.resting { // it has had a working provider, so any wait for another begins anew
		w.Token.Call.GiveUp = 0
	}
	e.noteCrash(w)
}

func (e *Engine) leaveFront(w *work, q *queue) {
	if i := slices.Index(q.front, w); i == 0 {
		q.front[0], q.front = nil, q.front[1:]
	} else if i > 0 {
		q.front = slices.Delete(q.front, i, i+1)
	}
}

func (e *Engine) noteCrash(w *work) {
	if w.Boot != e.meta.Boot && (w.Started || !w.Token.Call.Guarded()) {
		w.Token.Crashed(e.runner)
	}
	w.Boot, w.Started = e.meta.Boot, false
}

// waitingKeys returns the work keys of up to limit calls that have not started.
func (e *Engine) waitingKeys(q *queue, limit int) (keys []string) {
	prefix := listPrefix(tableQueue, q.Name)
	for _, key := range e.store.Ascend(prefix+number(q.cursor+1), kv.End(prefix)) {
		if keys = append(keys, string(key)); len(keys) == limit {
			break
		}
	}
	return keys
}

// first returns the call that is next to start. It reads ahead, since a scan costs more than a record.
func (e *Engine) first(q *queue) *work {
	if len(q.front) == 0 {
		for _, key := range e.waitingKeys(q, min(q.Concurrency, turnEntries)) {
			w := e.load(key)
			if q.front, e.resident[key] = append(q.front, w), w; w.Token.Carried() > maxFrontBytes {
				break
			}
		}
	}
	return q.front[0]
}

func (e *Engine) hasPlace(q *queue) bool {
	return !e.held && q.vacant() && !e.steady.Before(q.nextStart)
}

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
func (e *Engine) dispatch(q *queue) {
	defer e.review(q)
	if q.waiting > 0 && !e.serves(q) {
		e.shed(q)
		return
	}
	for q.waiting > 0 && e.hasPlace(q) {
		w := e.first(q)
		if serial := lastNumber(w.Index); serial > e.durable && (!w.vouched || e.commits == 0) { // no call runs before the commit that created it
			e.urgent = e.urgent || serial > e.saved.Serial
			return
		}
		e.start(w, q)
	}
	if q.waiting == 0 {
		return
	}
	switch {
	case !q.vacant():
	case e.steady.Before(q.nextStart):
		e.once(&q.pacing, q.nextStart.Sub(e.steady), func() { e.dispatch(q) })
	default: // it is held
		e.urgent = true
	}
	e.once(&q.sharing, shareEvery, func() { e.share(q) })
}

func (e *Engine) shed(q *queue) {
	for _, key := range e.waitingKeys(q, turnEntries) {
		e.resume(e.load(key))
	}
	if q.waiting > 0 {
		e.once(&q.shedding, 0, func() { e.dispatch(q) })
	}
}

// share moves calls that have not started to providers that are idle.
func (e *Engine) share(q *queue) {
	if providers, _ := e.providers(q.Name); e.serves(q) && e.anyIdle(providers) {
		for _, key := range e.waitingKeys(q, turnEntries) {
			if !e.anyIdle(providers) {
				break
			}
			e.shareCall(e.load(key))
		}
	}
	e.dispatch(q)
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
	best := e.choose(w.Token)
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
func (e *Engine) start(w *work, q *queue) {
	t := w.Token
	stopped := t.Stop != nil && w.Boot != e.meta.Boot // while it ran, before a crash
	e.noteCrash(w)
	if stopped || t.Phase != flow.Calling || t.Call.Deadline != 0 && e.now.UnixNano() >= t.Call.Deadline ||
		!q.Allow.Admits(t.Authority()) { // the service was registered anew while the call waited
		e.resume(w)
		return
	}
	q.waiting, q.running, q.cursor = q.waiting-1, q.running+1, lastNumber(w.Index)
	r := &run{work: w, queue: q}
	w.run = r
	e.leaveFront(w, q)
	if !t.Call.Guarded() {
		e.launch(r)
		return
	}
	w.Started, r.batch, e.urgent = true, e.cuts+1, true
	e.save(w)
	e.marked, q.marking = append(e.marked, r), q.marking+1
}

func (e *Engine) launchMarked() {
	for len(e.marked) > 0 && e.marked[0].batch <= e.commits {
		if e.held {
			e.urgent = true
			return
		}
		r := e.marked[0]
		e.marked = e.marked[1:]
		r.queue.marking--
		if t := r.Token; t.Stop != nil && (t.Stop.Force || !t.Call.Doubt) {
			e.vacate(r) // it was stopped just in time
		} else {
			e.launch(r)
		}
	}
}

func (e *Engine) launch(r *run) {
	e.launches++
	r.began, r.id, e.launched[e.launches] = e.now, e.launches, r
	r.queue.pace(e.steady)
	c := r.Token.Call
	e.effects.Runs = append(e.effects.Runs, Run{ID: r.id, Request: call.Request{
		Service: c.Service, Key: c.Key, Undoes: c.Undoes, Instance: r.Token.Instance, Step: c.Step,
		Peer: e.peer, Attempt: c.Made + 1, Input: c.Input, Timeout: c.Timeout,
		By: r.Token.Authority(), Root: r.Token.Lineage.Root, Traceparent: r.Token.Traceparent,
	}})
}

// launchedRuns returns those of the seat's running calls that are wanted, oldest first.
func (e *Engine) launchedRuns(wanted func(*run) bool) (runs []*run) {
	for _, r := range e.launched {
		if r.queue.engine == e && wanted(r) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b *run) int { return cmp.Compare(a.id, b.id) })
	return runs
}

// Finished takes the outcome of a Run.
func (g *Group) Finished(id uint64, outcome call.Outcome) {
	r := g.launched[id]
	delete(g.launched, id)
	if e := r.queue.engine; !e.closed {
		e.finish(r, outcome)
	} else {
		r.queue.running--
		g.each((*Engine).reviewServices)
	}
}

func (e *Engine) finish(r *run, outcome call.Outcome) {
	e.observe(r.queue.service, outcome, max(0, e.now.Sub(r.began)))
	if outcome.Kind != call.Unavailable {
		attempt := r.attempt(e.peer)
		attempt.end(e.now, outcome, r.Token.Interrupts())
		e.note(Observation{Of: Attempted, Attempt: attempt, Token: r.Token})
		r.entry = stamp(r.Token, &Entry{Attempt: attempt})
	}
	if c := r.Token.Call; outcome.Kind == call.Succeeded && e.watched[c.Service] {
		e.send(e.origin.Seat(), &message{Called: &called{Service: c.Service, Input: c.Input, Output: outcome.Output}}, "")
	}
	r.Token.Attempted(outcome, e.peer, e.now)
	e.vacate(r)
	e.settle()
}

// vacate frees a run's place, and lets its token go on. The peer's other seats get the first go at
// the place, so that they take turns.
func (e *Engine) vacate(r *run) {
	delete(e.resident, r.key())
	r.run = nil
	r.queue.running--
	e.unindex(r.work)
	e.drop(r.work)
	e.schedule(r.work)
	for _, other := range r.queue.queues {
		if other != r.queue && other.waiting > 0 {
			other.engine.dispatch(other)
			other.engine.settle()
		}
	}
	e.dispatch(r.queue)
}
