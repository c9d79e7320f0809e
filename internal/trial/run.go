package trial

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
)

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	// horizon keeps the clock within what a time.Duration and the engine's nanoseconds can hold.
	horizon = epoch.AddDate(200, 0, 0)
)

// run is one instance on a cluster of its own.
type run struct {
	*cluster
	test  *Test
	fault fault
	id    string
	now   time.Time

	attempts []*attempt
	pending  *btree.BTreeG[*attempt] // by when they end
	running  map[runKey]*attempt
	used     map[*reply]int
	begun    map[string]bool // the steps that have called their service
	events   []*event        // still to come
	points   []string        // at which a cancel could have come, in words
	refused  []string        // what the engine said to events that it did not take

	work, idle, turns int
	trouble           string // why it could not be followed to its end
}

type runKey struct {
	peer *peer
	id   uint64
}

func (t *Test) play(mocks []*mock, f fault) *run {
	r := &run{
		cluster: newCluster(t.reachable, mocks, epoch), test: t, fault: f, now: epoch,
		running: map[runKey]*attempt{}, used: map[*reply]int{}, begun: map[string]bool{}, events: slices.Clone(t.events),
		pending: btree.NewBTreeG(func(a, b *attempt) bool { return cmp.Or(a.due.Compare(b.due), a.order-b.order) < 0 }),
	}
	r.settle()
	r.id = r.home().Start(engine.Start{Plan: t.process, Version: 1, Input: t.input}).ID
	r.fire(func(e *event) bool { return e.time == nil && e.after == "" && e.during == "" && e.kind != "retry" })
	r.fireDue()
	r.point("at the start")
	for r.settle(); r.trouble == "" && r.turn(); r.settle() {
		if r.work > t.bounds.work {
			r.giveUp("The run was cut off after %d calls and %s of virtual time, and may never end.%s", len(r.attempts), r.clock(), r.whereabouts())
		}
	}
	return r
}

// settle does all that takes no time, short of ending an attempt.
func (r *run) settle() {
	for busy := true; busy; {
		busy = r.exchange()
		for _, p := range r.peers {
			effects := p.Effects()
			for _, started := range effects.Runs {
				r.launch(p, started)
			}
			for _, id := range effects.Interrupts {
				busy = r.interrupt(r.running[runKey{p, id}]) || busy
			}
		}
	}
	if r.unmocked != "" {
		r.giveUp("%q was called, and has no mock. Add one: mock %[1]q { output = ... }%s", r.unmocked, r.whereabouts())
	}
}

// turn lets the next thing happen, and reports whether there was one.
func (r *run) turn() bool {
	r.turns++
	if r.fire(r.inProgress) || r.fireDue() {
		return true
	}
	if deadline, timed := r.deadline(); timed && !deadline.After(r.now) {
		r.work += computation
		r.advance(r.now)
		return true
	}
	if first, ok := r.pending.Min(); ok && !first.due.After(r.now) {
		r.finish(first)
		return true
	}
	status := api.Running
	if r.pending.Len() == 0 {
		status = r.instance().Status
	}
	switch {
	case api.Final(status) && len(r.events) == 0:
		return false // what it has started may wait for ever, or start itself again
	case status == api.Stuck && r.fireFirst(func(e *event) bool { return e.kind == "retry" && e.time == nil }):
		return true
	case r.idle == 0 && r.pending.Len() == 0 && r.pause():
		return true
	}
	return r.wait(status == api.Stuck)
}

// wait moves the clock to the next moment at which something is due, if there is one.
func (r *run) wait(stuck bool) bool {
	deadline, timed := r.deadline()
	next, planned := r.planned()
	resting := r.idle >= r.test.bounds.idle || stuck && r.idle >= idleWhenStuck
	switch {
	case timed && !resting && (!planned || deadline.Before(next)):
		next = deadline
	case !planned:
		return false
	}
	if next.After(horizon) {
		r.giveUp("The run was cut off, since it goes on for more than 200 years of virtual time.%s", r.whereabouts())
		return false
	}
	r.advance(next)
	return true
}

// deadline returns when an engine next needs a tick.
func (r *run) deadline() (first time.Time, found bool) {
	for _, p := range r.peers {
		if at, ok := p.Deadline(); ok && (!found || at.Before(first)) {
			first, found = at, true
		}
	}
	return first, found
}

// planned returns when the next attempt ends or the next event is due.
func (r *run) planned() (first time.Time, found bool) {
	if a, ok := r.pending.Min(); ok {
		first, found = a.due, true
	}
	for _, e := range r.events {
		if e.time != nil && (!found || epoch.Add(*e.time).Before(first)) {
			first, found = epoch.Add(*e.time), true
		}
	}
	return first, found
}

func (r *run) advance(to time.Time) {
	commits := r.commits
	r.now = to
	for _, p := range r.peers {
		p.Tick(to)
	}
	if r.settle(); r.commits == commits {
		r.idle++
	} else {
		r.idle, r.work = 0, r.work+1
	}
}

func (r *run) launch(p *peer, started engine.Run) {
	a := &attempt{Run: started, peer: p, order: len(r.attempts), started: r.now.Sub(epoch), status: engine.AttemptRunning}
	var took time.Duration
	var err error
	if p.mocks[a.Service] == nil { // a built-in service, whose providers nobody asks for
		r.unmocked = cmp.Or(r.unmocked, a.Service)
		return
	}
	if a.outcome = r.fault.outcome(a.Request); a.outcome.Kind == 0 {
		a.outcome, took, err = p.mocks[a.Service].answer(a.Request, r.used)
	}
	if err != nil {
		r.giveUp("The mock of %q cannot answer %s, whose input is %s:\n%v", a.Service, a.label(), brief(a.Input), err)
	}
	if most := r.test.bounds.attempts; a.Attempt > most {
		r.giveUp("The run was cut off after %d attempts at %s, whose mock keeps failing.", most, a.label())
	}
	a.due, r.attempts = r.now.Add(took), append(r.attempts, a)
	r.running[runKey{p, a.ID}], r.begun[a.Step] = a, true
	r.pending.Set(a)
}

func (r *run) finish(a *attempt) {
	if r.point("during " + a.label()) {
		return // a cancel came, which may yet interrupt it
	}
	r.end(a, statusOf(a.outcome))
	if a.Undoes == "" && a.outcome.Kind == call.Succeeded {
		r.fire(func(e *event) bool { return e.after == a.Step })
	}
	r.point("after " + a.label())
}

func (r *run) interrupt(a *attempt) bool {
	if a != nil {
		a.outcome = call.Outcome{Kind: call.Transient, Code: call.CodeCancelled, Message: "the call was interrupted", Unknown: true}
		r.end(a, engine.AttemptInterrupted)
	}
	return a != nil
}

func (r *run) end(a *attempt, status string) {
	r.pending.Delete(a)
	delete(r.running, runKey{a.peer, a.ID})
	a.status, r.idle, r.work = status, 0, r.work+1
	a.peer.Finished(a.ID, a.outcome)
}

// giveUp ends the run, for the first reason that it is given.
func (r *run) giveUp(format string, args ...any) {
	r.trouble = cmp.Or(r.trouble, fmt.Sprintf(format, args...))
}

func (r *run) instance() *engine.Instance { return engine.Lookup(&r.home().store, r.id) }

// elapsed is how long the instance took, or has been followed.
func (r *run) elapsed() time.Duration {
	if finished := r.instance().Finished; finished != 0 {
		return time.Unix(0, finished).Sub(epoch)
	}
	return r.now.Sub(epoch)
}

func (r *run) clock() string { return span(r.now.Sub(epoch)) }

// holdings says where the instance is, leaving out the blocks that only wait for their branches.
func (r *run) holdings() (all []engine.Holding) {
	for _, p := range r.peers {
		holdings, _, _ := p.Holdings(r.id)
		all = append(all, slices.DeleteFunc(holdings, func(h engine.Holding) bool { return h.Join })...)
	}
	return all
}

// span writes a duration as files do.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	rest := (d % day).Round(time.Millisecond).String()
	if d < day {
		return rest
	}
	if rest == "0s" {
		rest = ""
	}
	return fmt.Sprintf("%dd%s", d/day, rest)
}
