package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Pending is an event that has its instance's id, and has not started it yet: it waits for earlier
// ones of its lane, or for its trigger or process to be mended.
type Pending struct {
	Event json.RawMessage `cbor:"1,keyasint"`
	Error string          `cbor:"2,keyasint,omitempty"`
	Entry string          `cbor:"3,keyasint,omitempty"` // with an Error, its key in the trigger's backlog
}

// errBehind holds a new event back while earlier ones, which may belong in its lane, are tried again.
var errBehind = errors.New("earlier events of the trigger are being tried again")

// Failed reports whether there is an event, and it cannot start.
func (p *Pending) Failed() bool { return p != nil && p.Error != "" }

// admit starts an event's instance, or keeps the event. It evaluates the trigger as that is now, so
// registering a mended one frees the events that it failed on. It returns the id that stands for the
// event, if any does.
func (e *Engine) admit(inst *Instance) string {
	entry := inst.Pending.Entry
	e.clearError(inst)
	var err error
	if trigger, registered := e.triggers.Get(inst.Trigger); registered {
		var id string
		if id, err = e.evaluateEvent(trigger, inst, entry == ""); id != inst.ID {
			e.discard(inst)
			return id
		}
	} else if inst.Input == nil {
		err = fmt.Errorf("the trigger %q is not registered", inst.Trigger)
	}
	if err == nil && e.leads(inst) {
		if err = e.startEvent(inst); err == nil {
			return inst.ID
		}
	}
	if err != nil {
		e.keepEvent(inst, entry, err)
	}
	e.saveInstance(inst)
	return inst.ID
}

// keepEvent puts an event in its trigger's backlog, at the entry that it had before if there is one.
func (e *Engine) keepEvent(inst *Instance, entry string, cause error) {
	b, last := e.backlogEntry(topicTrigger + inst.Trigger)
	inst.Pending.Entry, inst.Pending.Error = cmp.Or(entry, last), cause.Error()
	e.store.Put(inst.Pending.Entry, []byte(tableInstances+inst.ID))
	behind := errors.Is(cause, errBehind)
	if behind {
		b.until = last + "\x00"
	}
	e.tally(inst.Trigger, func(s *TriggerState) {
		if s.Failed++; !behind || s.Error == "" {
			s.Error, s.Culprit = cause.Error(), inst.ID
		}
	})
}

// evaluateEvent gives an event its process, its place in a lane and its input, as far as it can. It
// returns another id than the instance's if the event repeats an earlier one, or is not wanted.
// Fresh says that it does not come from the backlog.
func (e *Engine) evaluateEvent(trigger *Trigger, inst *Instance, fresh bool) (string, error) {
	inst.Process, inst.Input, inst.Starter = trigger.Process, nil, trigger.By
	env := &expr.Env{Lookup: func(name string) (json.RawMessage, bool) { return inst.Pending.Event, name == "event" }}
	id, err := e.identify(trigger, inst, env)
	if id != inst.ID {
		return id, nil
	}
	if trigger.When != nil {
		wanted, failure := trigger.When.Bool(env)
		if failure == nil && !wanted {
			return "", nil
		}
		err = cmp.Or(err, failure)
	}
	// It takes its place even if it has failed so far, or later events would overtake it.
	if err = cmp.Or(e.joinLane(trigger, inst, env, fresh), err); err != nil {
		return inst.ID, err
	}
	input := inst.Pending.Event
	if trigger.Input != nil {
		input, err = trigger.Input.Eval(env)
	}
	if err == nil {
		err = value.Check(input)
	}
	if err == nil {
		inst.Input = input
	}
	return inst.ID, err
}

// identify returns the instance of the first event with this one's `id`.
func (e *Engine) identify(trigger *Trigger, inst *Instance, env *expr.Env) (string, error) {
	if trigger.ID == nil || inst.EventID != "" {
		return inst.ID, nil
	}
	id, err := trigger.ID.Eval(env)
	if err != nil || value.IsNull(id) {
		return inst.ID, err
	}
	key := listPrefix(tableEventIDs, trigger.Name) + value.Digest(id)
	if first := e.store.Get(key); first != nil {
		return string(first), nil
	}
	inst.EventID = key
	e.store.Put(key, []byte(inst.ID))
	return inst.ID, nil
}

func (e *Engine) joinLane(trigger *Trigger, inst *Instance, env *expr.Env, fresh bool) error {
	if trigger.OrderBy == nil || inst.Lane != "" {
		return nil
	}
	if b, ok := e.backlogs.Get(topicTrigger + trigger.Name); ok && fresh && b.until != "" {
		return errBehind
	}
	order, err := trigger.OrderBy.Eval(env)
	if err == nil {
		inst.Lane = listPrefix(tableLanes, trigger.Name+"/"+value.Digest(order)) + e.nextSerial()
		e.store.Put(inst.Lane, []byte(inst.ID))
	}
	return err
}

func (e *Engine) startEvent(inst *Instance) error {
	p, version, _ := e.world.Current(inst.Process)
	if p == nil {
		return errors.New(e.lackProcess(inst.Process))
	}
	input, err := p.CheckInput(inst.Input)
	if err != nil {
		return fmt.Errorf("the input does not suit the process %q: %w", inst.Process, err)
	}
	e.tally(inst.Trigger, func(s *TriggerState) { s.Backlog-- })
	inst.Pending, inst.Input, inst.Version, inst.Plan, inst.Allow = nil, input, version, p.Hash, p.Allow
	e.begin(inst, p)
	return nil
}

// clearError takes an event out of the failed ones. If the trigger showed its error, it shows another.
func (e *Engine) clearError(inst *Instance) {
	if inst.Pending.Failed() {
		e.store.Delete(inst.Pending.Entry)
		inst.Pending.Entry, inst.Pending.Error = "", ""
		e.tally(inst.Trigger, func(s *TriggerState) {
			if s.Failed--; s.Culprit == inst.ID {
				s.Error, s.Culprit = e.lastFailure(inst.Trigger)
			}
		})
	}
}

// lastFailure returns the error and the id of a trigger's newest failed event, if it has one.
func (e *Engine) lastFailure(trigger string) (message, id string) {
	prefix := listPrefix(tableBlocked, topicTrigger+trigger)
	for _, key := range e.store.Descend(prefix, kv.End(prefix)) {
		inst := decode[Instance](e.store.Get(string(key)))
		return inst.Pending.Error, inst.ID
	}
	return "", ""
}

// dismiss takes an event out of the trigger's backlog and the live instances.
func (e *Engine) dismiss(inst *Instance) {
	e.clearError(inst)
	e.tally(inst.Trigger, func(s *TriggerState) { s.Backlog-- })
	e.dropInstance(inst.ID)
	inst.Pending = nil
}

// discard removes all trace of an event that is to have no instance of its own.
func (e *Engine) discard(inst *Instance) {
	e.dismiss(inst)
	if inst.EventID != "" {
		e.store.Delete(inst.EventID)
	}
	if inst.HasMail {
		e.deleteAll(scoped(tableMail, inst.ID, ""))
	}
	e.leaveLane(inst)
}

// laneLeader returns the id of the oldest instance in an instance's lane.
func (e *Engine) laneLeader(inst *Instance) string {
	_, id := kv.First(e.store, listPrefix(tableLanes, listName(inst.Lane)))
	return string(id)
}

func (e *Engine) leads(inst *Instance) bool { return inst.Lane == "" || e.laneLeader(inst) == inst.ID }

// leaveLane lets the next event with the same `order_by` start.
func (e *Engine) leaveLane(inst *Instance) {
	if inst.Lane == "" {
		return
	}
	led := e.leads(inst)
	e.store.Delete(inst.Lane)
	if next := e.laneLeader(inst); led && next != "" {
		e.admit(e.liveInstance(next))
	}
}

// eventHoldings says why an event has not started its instance, if the id is that of one.
func (e *Engine) eventHoldings(id string) []Holding {
	switch inst := e.liveInstance(id); {
	case inst == nil || inst.Pending == nil:
		return nil
	case inst.Pending.Failed():
		return []Holding{{Reason: fmt.Sprintf(
			"its event cannot start it: %s; it is tried again when the trigger %q is registered or its process is deployed",
			inst.Pending.Error, inst.Trigger)}}
	default:
		return []Holding{{Reason: fmt.Sprintf(
			"waiting for %s and any other earlier events of the trigger %q with the same order_by", e.laneLeader(inst), inst.Trigger)}}
	}
}
