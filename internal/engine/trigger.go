package engine

import (
	"encoding/json"
	"iter"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Trigger turns events into instances. Its expressions see `event`, and may be nil.
type Trigger struct {
	Name    string
	Process string
	When    *expr.Expr
	Input   *expr.Expr
	OrderBy *expr.Expr
	ID      *expr.Expr // events with an equal id give one instance, for as long as that is kept
	// Service makes each successful call of that service on this peer an event. Such a source has no
	// position: its event, or from a mirrored seat a message, is part of the commit that records the call.
	Service string
	// By is who registered it, and so starts its instances. That takes an admin, whom every process admits.
	By *access.Caller
}

// TriggerState is what a seat stores about a trigger.
type TriggerState struct {
	Events  uint64 `cbor:"1,keyasint,omitempty"` // observed so far
	Latest  int64  `cbor:"2,keyasint,omitempty"` // when the last one was
	Backlog int    `cbor:"3,keyasint,omitempty"` // events that have not started their instance
	Failed  int    `cbor:"4,keyasint,omitempty"` // of those, the ones that cannot
	Error   string `cbor:"5,keyasint,omitempty"` // why, for the one that failed last
	Culprit string `cbor:"6,keyasint,omitempty"` // the id of that one
}

// SetTriggers replaces the seat's triggers, and gives the events that could not start another try.
// It forgets the positions of all others, also if a crash came between their removal and this call.
// A driver calls it on its peer's own plain seat only, before Provide.
func (e *Engine) SetTriggers(triggers []Trigger) {
	e.triggers.Clear()
	e.watched = map[string]bool{}
	for _, trigger := range triggers {
		e.triggers.Set(trigger.Name, &trigger)
		e.watched[trigger.Service] = true
		e.world.Current(trigger.Process) // asking subscribes to it, ahead of the first event
		e.wake(topicTrigger + trigger.Name)
	}
	for _, name := range e.positioned() {
		if _, registered := e.triggers.Get(name); !registered {
			e.ForgetTrigger(name)
		}
	}
}

// positioned returns the triggers that have a position or a count of events.
func (e *Engine) positioned() (names []string) {
	for name, state := range TriggerStates(e.store) {
		if state.Events > 0 {
			names = append(names, name)
		}
	}
	return append(names, lists(e.store, tablePositions)...)
}

// Observe takes a source's events, and the changes to its position, into one commit. It returns the
// id of each event's instance, which is empty where `when` is false.
func (e *Engine) Observe(trigger string, events []json.RawMessage, position []kv.Write, traceparent string) []string {
	for _, w := range position {
		e.store.Put(listPrefix(tablePositions, trigger)+w.Key, w.Value)
	}
	ids := make([]string, len(events))
	for i, event := range events {
		ids[i] = e.observeEvent(trigger, event, traceparent)
		e.settle()
	}
	e.urgent = true
	return ids
}

// ForgetTrigger removes the position of a trigger's source. Its events that wait are kept.
func (e *Engine) ForgetTrigger(trigger string) {
	e.deleteAll(listPrefix(tablePositions, trigger))
	e.tally(trigger, func(s *TriggerState) { s.Events, s.Latest = 0, 0 })
	e.urgent = true
}

// called is a successful call that a trigger watches.
type called struct {
	Service string          `cbor:"1,keyasint"`
	Input   json.RawMessage `cbor:"2,keyasint"`
	Output  json.RawMessage `cbor:"3,keyasint"`
}

func (e *Engine) observeCall(c *called) {
	e.triggers.Scan(func(name string, trigger *Trigger) bool {
		if trigger.Service == c.Service {
			e.observeEvent(name, value.Object(value.Member{Key: "input", Value: c.Input}, value.Member{Key: "output", Value: c.Output}), "")
		}
		return true
	})
}

func (e *Engine) observeEvent(trigger string, event json.RawMessage, traceparent string) string {
	e.tally(trigger, func(s *TriggerState) { s.Events, s.Latest, s.Backlog = s.Events+1, e.now.UnixNano(), s.Backlog+1 })
	home := e.seat
	if t, registered := e.triggers.Get(trigger); registered {
		p, _, _ := e.world.Current(t.Process)
		home = e.homeFor(p)
	}
	return e.admit(&Instance{ID: e.newID(home), Status: api.Running, Trigger: trigger, Pending: &Pending{Event: event}, Traceparent: traceparent})
}

func (e *Engine) tally(trigger string, change func(*TriggerState)) {
	state := StateOf(e.store, trigger)
	if change(&state); state == (TriggerState{}) {
		e.store.Delete(tableTriggers + trigger)
	} else {
		e.put(tableTriggers+trigger, &state)
	}
}

// StateOf returns what a view of a seat's store has on a trigger.
func StateOf(store kv.Reader, trigger string) (state TriggerState) {
	if stored := decode[TriggerState](store.Get(tableTriggers + trigger)); stored != nil {
		state = *stored
	}
	return state
}

// TriggerStates yields what a view of a seat's store has on each trigger, by name.
func TriggerStates(store kv.Reader) iter.Seq2[string, TriggerState] {
	return func(yield func(string, TriggerState) bool) {
		for key, value := range kv.Prefixed(store, tableTriggers) {
			if !yield(key[1:], *decode[TriggerState](value)) {
				return
			}
		}
	}
}

// Position yields, from a view of a seat's store, what a trigger's source has stored under keys that
// begin with prefix.
func Position(store kv.Reader, trigger, prefix string) iter.Seq2[string, []byte] {
	own := listPrefix(tablePositions, trigger)
	return func(yield func(string, []byte) bool) {
		for key, value := range kv.Prefixed(store, own+prefix) {
			if !yield(key[len(own):], value) {
				return
			}
		}
	}
}
