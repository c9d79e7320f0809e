package engine

import (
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

func (p *Pending) failed() bool { return p != nil && p.Error != "" }

// admit starts an event's instance, or keeps the event. It evaluates the trigger as that is now, so
// registering a mended one frees the events that it failed on. It returns the id that stands for the
// event, if any does.
func (e *Engine) admit(inst *Instance) string {
	e.clearError(inst)
	var err error
	if trigger, registered := e.triggers.Get(inst.Trigger); registered {
		var id string
		if id, err = e.evaluateEvent(trigger, inst); id != inst.ID {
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
		_, inst.Pending.Entry = e.backlogEntry(topicTrigger + inst.Trigger)
		inst.Pending.Error = err.Error()
		e.store.Put(inst.Pending.Entry, []byte(tableInstances+inst.ID))
		e.tally(inst.Trigger, func(s *TriggerState) { s.Failed, s.Error, s.Culprit = s.Failed+1, err.Error(), inst.ID })
	}
	e.saveInstance(inst)
	return inst.ID
}

// evaluateEvent gives an event its process, its place in a lane and its input, as far as it can. It
// returns another id than the instance's if the event repeats an earlier one, or is not wanted.
func (e *Engine) evaluateEvent(trigger *Trigger, inst *Instance) (string, error) {
	inst.Process, inst.Input = trigger.Process, nil
	env := &expr.Env{Lookup: func(name string) (json.RawMessage, bool) { return inst.Pending.Event, name == "event" }}
	if trigger.ID != nil && inst.EventID == "" {
		id, err := trigger.ID.Eval(env)
		if err != nil {
			return inst.ID, err
		}
		if !value.IsNull(id) {
			key := listPrefix(tableEventIDs, trigger.Name) + value.Digest(id)
			if first := e.store.Get(key); first != nil {
				return string(first), nil
			}
			inst.EventID = key
			e.store.Put(key, []byte(inst.ID))
		}
	}
	if trigger.When != nil {
		if wanted, err := trigger.When.Bool(env); err != nil {
			return inst.ID, err
		} else if !wanted {
			return "", nil
		}
	}
	if trigger.OrderBy != nil && inst.Lane == "" {
		order, err := trigger.OrderBy.Eval(env)
		if err != nil {
			return inst.ID, err
		}
		inst.Lane = listPrefix(tableLanes, trigger.Name+"/"+value.Digest(order)) + e.nextSerial()
		e.store.Put(inst.Lane, []byte(inst.ID))
	}
	input, err := inst.Pending.Event, error(nil)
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
	inst.Pending, inst.Input, inst.Version, inst.Plan = nil, input, version, p.Hash
	e.begin(inst, p)
	return nil
}

func (e *Engine) clearError(inst *Instance) {
	if inst.Pending.failed() {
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
	e.store.Delete(tableInstances + inst.ID)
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
	case inst.Pending.failed():
		return []Holding{{Reason: fmt.Sprintf(
			"its event cannot start it: %s; it is tried again when the trigger %q is registered or its process is deployed",
			inst.Pending.Error, inst.Trigger)}}
	default:
		return []Holding{{Reason: fmt.Sprintf(
			"waiting for %s and any other earlier events of the trigger %q with the same order_by", e.laneLeader(inst), inst.Trigger)}}
	}
}
