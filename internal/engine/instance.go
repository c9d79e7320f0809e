package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Instance is what the home keeps of an instance.
type Instance struct {
	ID      string          `cbor:"1,keyasint"`
	Process string          `cbor:"2,keyasint"`
	Version int             `cbor:"3,keyasint,omitempty"`
	Plan    string          `cbor:"4,keyasint,omitempty"`
	Input   json.RawMessage `cbor:"5,keyasint,omitempty"`
	Key     string          `cbor:"6,keyasint,omitempty"`
	Digest  string          `cbor:"7,keyasint,omitempty"` // of the input, if it has a key

	Status   string          `cbor:"8,keyasint"` // never api.Stuck in the store: see tableStuck
	Output   json.RawMessage `cbor:"9,keyasint,omitempty"`
	Failure  *flow.Failure   `cbor:"10,keyasint,omitempty"`
	Finished int64           `cbor:"11,keyasint,omitempty"`

	Parent  string       `cbor:"12,keyasint,omitempty"`
	Caller  string       `cbor:"13,keyasint,omitempty"` // the key of the work that awaits it
	Lineage flow.Lineage `cbor:"14,keyasint,omitzero"`

	Claiming bool          `cbor:"15,keyasint,omitempty"` // it does not run, or show, until its key is its own
	Pivoted  bool          `cbor:"16,keyasint,omitempty"`
	Stop     *flow.Stop    `cbor:"17,keyasint,omitempty"`
	Deadline int64         `cbor:"18,keyasint,omitempty"`
	HasMail  bool          `cbor:"19,keyasint,omitempty"`
	Timeout  time.Duration `cbor:"20,keyasint,omitempty"`

	Writes     []string `cbor:"22,keyasint,omitempty"` // names that it takes beside its process's
	Restarting bool     `cbor:"24,keyasint,omitempty"` // it is being undone to break a deadlock
	Restarts   int      `cbor:"25,keyasint,omitempty"`

	Trigger string   `cbor:"26,keyasint,omitempty"`
	Pending *Pending `cbor:"27,keyasint,omitempty"` // until its event has started it
	Lane    string   `cbor:"28,keyasint,omitempty"` // its key in tableLanes
	EventID string   `cbor:"29,keyasint,omitempty"` // its key in tableEventIDs
	Proxy   bool     `cbor:"30,keyasint,omitempty"` // it stands for one that this seat sponsors, and does not show

	Occurrence int64 `cbor:"40,keyasint,omitempty"` // of the schedule that fired it

	Traceparent string `cbor:"41,keyasint,omitempty"` // of whoever started it, or its first ancestor

	Starter *access.Caller `cbor:"42,keyasint,omitempty"`
	Allow   access.Allow   `cbor:"43,keyasint,omitempty"` // who may signal, cancel and retry it
}

// Owner returns the id in whose name the instance holds names.
func (inst *Instance) Owner() string { return cmp.Or(inst.Lineage.Root, inst.ID) }

// brand tells a root token what it is part of.
func (inst *Instance) brand(t *flow.Token) {
	if t.Lineage, t.Traceparent, t.Starter = inst.Lineage, inst.Traceparent, inst.Starter; inst.Version == 0 {
		t.Undeployed = inst.Process
	}
}

// Start is a request for a new instance. Its input has passed the plan's CheckInput.
type Start struct {
	Plan    *plan.Process
	Version int
	Input   json.RawMessage
	Key     string
	Digest  string
	Writes  []string // names to take before the first step, beside the process's

	Occurrence  int64 // of a schedule, for the claim of Key
	Traceparent string
	Starter     *access.Caller // whom the plan admits
}

// notice tells the home of a turn in an instance's course. Nothing waits for it.
type notice struct {
	Instance string        `cbor:"1,keyasint"`
	Pivoted  bool          `cbor:"2,keyasint,omitempty"`
	Failure  *flow.Failure `cbor:"3,keyasint,omitempty"` // for which all of it is being undone
	Restarts int           `cbor:"4,keyasint,omitempty"`
}

// Start makes an instance whose home is this seat. One with a key waits for Claimed.
func (e *Engine) Start(s Start) Instance {
	inst := e.newInstance(s, e.seat)
	if s.Key != "" {
		inst.Claiming = true
		e.saveInstance(inst)
		e.store.Put(tableClaiming+inst.ID, mark)
		e.batch.Claims = append(e.batch.Claims, inst)
	} else {
		e.begin(inst, s.Plan)
	}
	e.urgent = true
	e.settle()
	return *inst
}

// Claimed says whether an instance has won its key. If not, it is as if it had never been.
func (e *Engine) Claimed(id string, won bool) {
	inst := e.liveInstance(id)
	if inst == nil || !inst.Claiming {
		return
	}
	e.store.Delete(tableClaiming + id)
	if won {
		inst.Claiming = false
		e.begin(inst, e.plan(inst.Plan))
	} else {
		e.dropInstance(id)
	}
	e.urgent = true
	e.settle()
}

func (e *Engine) resumeClaims() {
	for key := range kv.Prefixed(e.store, tableClaiming) {
		e.batch.Claims = append(e.batch.Claims, e.liveInstance(key[1:]))
	}
}

func (e *Engine) newInstance(s Start, home wire.Seat) *Instance {
	e.pin(s.Plan)
	return &Instance{
		ID: e.newID(home), Process: s.Plan.Name, Version: s.Version, Plan: s.Plan.Hash,
		Input: s.Input, Key: s.Key, Digest: s.Digest, Writes: s.Writes, Occurrence: s.Occurrence, Status: api.Running,
		Traceparent: s.Traceparent, Starter: s.Starter, Allow: s.Plan.Allow,
	}
}

func (e *Engine) newID(home wire.Seat) string {
	e.meta.Stamp = e.meta.Stamp.Next(e.now).For(home != e.seat)
	return ident.New(e.meta.Stamp, home)
}

func (e *Engine) begin(inst *Instance, p *plan.Process) {
	if e.pin(p); ident.Home(inst.ID) != e.seat {
		e.delegate(inst)
		return
	}
	t, timeout := flow.New(inst.ID, p, inst.Input, inst.Writes)
	inst.brand(t)
	e.note(Observation{Of: Began, Instance: inst})
	if len(inst.Writes) > 0 {
		e.store.Put(tableOwners+inst.ID, mark) // the backbone expects to hear from it, even if it fails before it asks
	}
	if timeout > 0 && (inst.Timeout == 0 || timeout < inst.Timeout) {
		inst.Timeout = timeout
	}
	if inst.Timeout > 0 {
		inst.Deadline = flow.After(e.now, inst.Timeout)
		e.setTimer(inst.Deadline, tableInstances+inst.ID)
	}
	e.saveInstance(inst)
	e.scheduleNew(t)
}

// liveInstance returns nil once the instance's root token has come home.
func (e *Engine) liveInstance(id string) *Instance {
	return decode[Instance](e.store.Get(tableInstances + id))
}

// tellHome sends the notices that a token owes.
func (e *Engine) tellHome(t *flow.Token, pivoted bool, failure *flow.Failure) {
	if t.Told {
		failure = nil
	}
	if pivoted || failure != nil {
		t.Told = failure != nil
		n := &notice{Instance: t.Instance, Pivoted: pivoted, Failure: failure, Restarts: t.Restarts}
		e.send(ident.Home(t.Instance), &message{Notice: n}, "")
	}
}

func (e *Engine) noticed(n *notice) {
	inst := e.liveInstance(n.Instance)
	switch {
	case inst == nil || api.Final(inst.Status):
		return
	case n.Pivoted:
		inst.Pivoted, inst.Status, inst.Stop, inst.Failure, inst.Restarting = true, api.Running, nil, nil, false
		e.retract(inst.ID, "")
	case n.Restarts != inst.Restarts: // it was overtaken by its token, and by the restart
		return
	case inst.Stop == nil && !inst.Restarting:
		inst.Status, inst.Failure = api.Compensating, n.Failure
	default: // the root token is undoing, which is all that the stop asks
		e.retract(inst.ID, "")
	}
	e.saveInstance(inst)
}

// conclude takes a root token that is Done.
func (e *Engine) conclude(w *work) {
	t := w.Token
	inst := e.liveInstance(t.Instance)
	if !inst.begun() {
		e.stray(w, strayInstance)
		return
	}
	if t.Loss != nil {
		e.concludeLost(inst, t.Loss)
		return
	}
	if stop := inst.Stop; stop != nil && t.Failure == nil && t.Halt(*stop) {
		e.schedule(w) // the result outran the stop
		return
	}
	e.retract(inst.ID, "")
	if inst.Restarting && inst.Stop == nil && t.Failure != nil && t.Failure.Code == call.CodeDeadlock {
		e.restart(inst, t)
		return
	}
	e.dropInstance(inst.ID)
	for _, keeper := range t.Keepers {
		e.send(keeper, &message{Forget: inst.ID}, "")
	}
	switch {
	case api.Final(inst.Status):
	case t.Failure == nil:
		inst.Output = t.Last
		e.end(inst, api.Completed, nil)
	case inst.Stop == nil:
		e.end(inst, api.Failed, t.Failure)
	default:
		status := api.Cancelled
		if inst.Stop.Code == call.CodeTimeout {
			status = api.Failed
		}
		e.end(inst, status, &flow.Failure{Code: inst.Stop.Code, Message: inst.Stop.Message, Step: t.Failure.Step})
	}
}

// concludeLost leaves the instance's stashes to the retention, since tokens that lost their join may
// still be undoing.
func (e *Engine) concludeLost(inst *Instance, loss *flow.Failure) {
	e.retract(inst.ID, "")
	e.dropInstance(inst.ID)
	if !api.Final(inst.Status) {
		e.end(inst, api.Lost, loss)
	}
	for _, key := range e.keys(scoped(tableStuck, inst.ID, ""), -1) {
		e.resume(e.load(tableWork + key[1:]))
	}
}

// end records an instance's final status.
func (e *Engine) end(inst *Instance, status string, failure *flow.Failure) {
	inst.Status, inst.Failure, inst.Finished = status, failure, e.now.UnixNano()
	if inst.Deadline != 0 {
		e.store.Delete(timerKey(inst.Deadline, tableInstances+inst.ID))
	}
	if inst.HasMail {
		e.deleteAll(scoped(tableMail, inst.ID, mailSignal))
		e.deleteAll(scoped(tableMail, inst.ID, mailKey))
		e.deleteAll(scoped(tableMail, inst.ID, mailUsed))
	}
	e.releaseNames(inst.ID)
	e.saveEnded(inst)
	e.note(Observation{Of: Finished, Instance: inst})
	e.batch.Settled, e.urgent = append(e.batch.Settled, inst), true
	if inst.Caller != "" {
		e.childEnded(inst)
	}
	if ident.Sponsored(inst.ID) && e.seat.Mirrored() {
		e.send(e.origin.Seat(), &message{Ended: inst.ID}, "")
	}
	e.leaveLane(inst)
}

// strand parks a stuck token at its home, where `retry` finds it.
func (e *Engine) strand(w *work) {
	t := w.Token
	if e.outlived(w, t.Instance) {
		return
	}
	if Lookup(e.store, t.Instance) == nil {
		e.stray(w, strayInstance)
		return
	}
	if t.Pivot != 0 { // it may have overtaken its own notice
		e.noticed(&notice{Instance: t.Instance, Pivoted: true})
	}
	e.countStuck(t.Instance, 1)
	w.Index = scoped(tableStuck, t.Instance, t.Branch)
	e.put(w.Index, t.Fault)
	e.save(w)
	inst := Lookup(e.store, t.Instance)
	e.note(Observation{Of: GotStuck, Instance: inst})
	e.batch.Settled, e.urgent = append(e.batch.Settled, inst), true
}

func (e *Engine) timeOut(id string) {
	inst := e.liveInstance(id)
	e.stopInstance(inst, flow.Stop{Code: call.CodeTimeout, Message: fmt.Sprintf(
		"the process did not end within %s", inst.Timeout)})
}

// stopInstance commits a stop of a whole instance. If that changes nothing, it says why.
func (e *Engine) stopInstance(inst *Instance, stop flow.Stop) (refusal string) {
	stop.Restarts = inst.Restarts
	switch {
	case api.Final(inst.Status):
		return "it has already ended as " + inst.Status
	case inst.Pending != nil:
		e.dismiss(inst)
		e.end(inst, api.Cancelled, &flow.Failure{Code: stop.Code, Message: "the instance was cancelled before it began"})
		return ""
	case stop.Force:
		inst.Stop = &stop
		e.end(inst, api.Terminated, &flow.Failure{Code: stop.Code, Message: stop.Message})
	case inst.Pivoted:
		return "it is past a pivot, so it only goes forward"
	case inst.Status == api.Compensating:
		return "it is already being undone"
	default:
		inst.Stop, inst.Status, inst.Failure = &stop, api.Compensating, &flow.Failure{Code: stop.Code, Message: stop.Message}
	}
	e.saveInstance(inst)
	e.issue(inst.ID, stop)
	return ""
}
