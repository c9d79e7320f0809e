package trial

import (
	"fmt"
	"slices"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/source"
)

// fire sends, in file order, the events that are due. It reports whether there were any.
func (r *run) fire(due func(*event) bool) (fired bool) {
	for r.fireFirst(due) {
		fired = true
	}
	return fired
}

func (r *run) fireFirst(due func(*event) bool) bool {
	i := slices.IndexFunc(r.events, due)
	if i < 0 {
		return false
	}
	e := r.events[i]
	r.events = slices.Delete(r.events, i, i+1)
	r.send(e)
	return true
}

func (r *run) send(e *event) {
	r.idle = 0
	var err error
	switch e.kind {
	case "signal":
		_, err = r.home().Signal(r.id, e.name, "", e.payload)
	case "cancel":
		r.unmocked = "" // that call has not started, and asks again if the cancel does not stop it
		_, err = r.home().Cancel(r.id, e.force)
	default:
		_, err = r.home().Retry(r.id, e.skip, e.payload)
	}
	if err != nil {
		r.refused = append(r.refused, fmt.Sprintf("%s was refused at %s: %v.", e, r.clock(), err))
	}
}

func (r *run) fireDue() bool {
	return r.fire(func(e *event) bool { return e.time != nil && *e.time <= r.now.Sub(epoch) })
}

// inProgress reports whether the step that an event waits for is running or waiting.
func (r *run) inProgress(e *event) bool {
	if e.during == "" || r.idle > 0 {
		return false
	}
	if slices.Contains(r.test.steps, e.during) {
		return r.begun[e.during]
	}
	return slices.ContainsFunc(r.holdings(), func(h engine.Holding) bool { return h.Step == e.during })
}

func (e *event) String() string { return fmt.Sprintf("The %s at %s", e.kind, source.Position(e.at)) }

// missed says why an event was never sent.
func (e *event) missed() string {
	switch {
	case e.after != "":
		return fmt.Sprintf("%s was never sent, since no call of %s succeeded.", e, e.after)
	case e.during != "":
		return fmt.Sprintf("%s was never sent, since the instance never waited in %s.", e, e.during)
	}
	return fmt.Sprintf("%s was never sent, since the instance was not stuck.", e)
}
