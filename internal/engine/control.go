package engine

import (
	"encoding/json"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Signal gives a signal to an instance whose home is this seat. A key that it has seen is dropped.
func (e *Engine) Signal(id, name, key string, payload json.RawMessage) (api.Receipt, error) {
	inst := Lookup(e.store, id)
	if inst == nil {
		return api.Receipt{}, NotFound(id)
	}
	if api.Final(inst.Status) {
		return api.Receipt{}, api.Errorf(api.CodeConflict, "instance %s has ended as %s, so it takes no signals", id, inst.Status)
	}
	e.urgent = true
	if key != "" {
		if e.store.Get(signalKeyKey(id, name, key)) != nil {
			return api.Receipt{ID: id, Message: fmt.Sprintf("a signal %q with the key %q was taken before", name, key)}, nil
		}
		e.store.Put(signalKeyKey(id, name, key), mark)
	}
	if inst = e.liveInstance(id); !inst.HasMail {
		inst.HasMail = true
		e.saveInstance(inst)
	}
	if len(payload) == 0 {
		payload = value.Null
	}
	receipt := api.Receipt{ID: id, Changed: true, Message: fmt.Sprintf("the signal %q was delivered", name)}
	if _, listener := kv.First(e.store, scopedList(tableMail, id, mailListener+name)); listener != nil {
		w := e.load(string(listener))
		e.consume(w.Token, name, e.nextSerial(), payload)
		w.Token.Return(payload)
		e.resume(w)
		e.settle()
	} else {
		e.store.Put(scopedList(tableMail, id, mailSignal+name)+e.nextSerial(), payload)
		receipt.Message = fmt.Sprintf("the signal %q is kept until the instance waits for it", name)
	}
	return receipt, nil
}

// listen gives a token the oldest signal of its name, or parks it until one comes.
func (e *Engine) listen(w *work) {
	t, name := w.Token, w.Token.Signal
	key, payload := kv.First(e.store, scopedList(tableMail, t.Instance, mailSignal+name))
	if payload == nil {
		e.park(w, scopedList(tableMail, t.Instance, mailListener+name)+e.nextSerial(), t.Until)
		return
	}
	t.Return(append(json.RawMessage(nil), payload...))
	e.store.Delete(key)
	e.consume(t, name, number(lastNumber(key)), t.Last)
	e.schedule(w)
}

// Cancel stops an instance whose home is this seat, and undoes it unless force is set.
func (e *Engine) Cancel(id string, force bool) (api.Receipt, error) {
	inst := Lookup(e.store, id)
	if inst == nil {
		return api.Receipt{}, NotFound(id)
	}
	if !api.Final(inst.Status) {
		inst = e.liveInstance(id)
	}
	stop := flow.Stop{Code: call.CodeCancelled, Message: "the instance was cancelled"}
	receipt := api.Receipt{ID: id, Changed: true, Message: "the instance is being stopped and undone"}
	if force {
		stop.Force, stop.Message = true, "the instance was cancelled by force, and nothing was undone"
		receipt.Message = "the instance is terminated; nothing is undone"
	}
	refusal := e.stopInstance(inst, stop)
	e.urgent = true
	e.settle()
	if refusal != "" {
		receipt.Changed, receipt.Message = false, "nothing changed: "+refusal
	} else if Lookup(e.store, id).Status == api.Stuck {
		receipt.Message = "the cancel is recorded, but the instance stays stuck until `osiris retry` frees it"
	}
	return receipt, nil
}

// CancelIf is Cancel for an instance that still has a status. The empty one stands for any.
func (e *Engine) CancelIf(id, status string, force bool) (api.Receipt, error) {
	if status != "" {
		if inst := Lookup(e.store, id); inst != nil && inst.Status != status {
			return api.Receipt{ID: id, Message: fmt.Sprintf("nothing changed: it is %s, not %s", inst.Status, status)}, nil
		}
	}
	return e.Cancel(id, force)
}

// Retry frees the stuck branches of an instance whose home is this seat. With skip, they go on as if
// what blocked them had given output.
func (e *Engine) Retry(id string, skip bool, output json.RawMessage) (api.Receipt, error) {
	inst := Lookup(e.store, id)
	if inst == nil {
		return api.Receipt{}, NotFound(id)
	}
	if inst.Status != api.Stuck {
		return api.Receipt{}, api.Errorf(api.CodeConflict, "instance %s is %s; only a stuck one can be retried", id, inst.Status)
	}
	keys := e.keys(scoped(tableStuck, id, ""), -1)
	for _, key := range keys {
		w := e.load(tableWork + key[1:])
		w.Token.Retry(skip, output)
		e.resume(w)
	}
	e.urgent = true
	e.settle()
	verb := "trying again"
	if skip {
		verb = "skipping"
	}
	message := fmt.Sprintf("%s %q", verb, inst.Failure.Step)
	if len(keys) > 1 {
		message += fmt.Sprintf(" and %d more", len(keys)-1)
	}
	return api.Receipt{ID: id, Changed: true, Message: message}, nil
}

// NotFound is the refusal of an id that names no instance.
func NotFound(id string) error {
	return api.Errorf(api.CodeNotFound, "there is no instance %s; `osiris ps --all` lists those that are still kept", id)
}
