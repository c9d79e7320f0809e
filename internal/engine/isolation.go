package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/locks"
)

// shownNames is how many names a reason spells out.
const shownNames = 5

func (w *work) locking() bool { return strings.HasPrefix(w.Index, tableLocking) }

// resumeLocks repeats the requests that the backbone may lack. A seat that never asked for a name
// has nothing to say to it.
func (e *Engine) resumeLocks() {
	if e.meta.Asked == 0 {
		return
	}
	exchange := e.exchange()
	for _, value := range kv.Prefixed(e.store, tableRequests) {
		exchange.Requests = append(exchange.Requests, *decode[locks.Request](value))
	}
}

// exchange returns what the filling batch tells the backbone.
func (e *Engine) exchange() *locks.Exchange {
	if e.batch.Locks == nil {
		e.batch.Locks = &locks.Exchange{Seat: e.seat}
	}
	e.batch.Locks.Heard = e.meta.Heard
	return e.batch.Locks
}

func (e *Engine) ask(request locks.Request) uint64 {
	e.meta.Asked++
	request.Number, e.urgent = e.meta.Asked, true
	e.put(tableRequests+number(request.Number), &request)
	exchange := e.exchange()
	exchange.Requests = append(exchange.Requests, request)
	return request.Number
}

// acquire parks a token at its home until it holds its names.
func (e *Engine) acquire(w *work) {
	owner := w.Token.ChildLineage()
	if e.outlived(w, owner.Root) {
		return
	}
	e.store.Put(tableOwners+owner.Root, mark)
	ticket := e.ask(locks.Request{Kind: locks.Acquire, Owner: owner.Root, Names: w.Token.Names, Pivoted: owner.Pivoted})
	e.park(w, tableLocking+number(ticket), 0)
}

func (e *Engine) withdraw(w *work) {
	e.ask(locks.Request{Kind: locks.Withdraw, Owner: w.Token.ChildLineage().Root, Ticket: lastNumber(w.Index)})
}

func (e *Engine) releaseNames(id string) {
	if HasNames(e.store, id) {
		e.store.Delete(tableOwners + id)
		e.ask(locks.Request{Kind: locks.Release, Owner: id})
	}
}

// HasNames reports, from a view of a home's store, whether an owner has asked for names and not ended.
func HasNames(store kv.Reader, owner string) bool { return store.Get(tableOwners+owner) != nil }

// Arbitrated takes a reply of the backbone's table of names. Replies may be repeated, or come late.
func (e *Engine) Arbitrated(reply locks.Reply) {
	var taken []string
	for key := range e.store.Ascend(tableRequests, tableRequests+number(reply.Mark+1)) {
		taken = append(taken, key)
	}
	for _, key := range taken {
		e.store.Delete(key)
	}
	if reply.Restate {
		e.restate(reply.Era)
	}
	for _, verdict := range reply.Verdicts {
		if verdict.Number != e.meta.Heard+1 {
			continue
		}
		e.meta.Heard++
		e.exchange()
		if verdict.Victim {
			e.giveWay(verdict)
		} else {
			e.answerLocking(verdict.Tickets, (*flow.Token).Grant)
		}
		e.settle()
	}
}

// answerLocking resumes those of the tickets' tokens that still wait.
func (e *Engine) answerLocking(tickets []uint64, answer func(*flow.Token)) {
	for _, ticket := range tickets {
		if key := e.store.Get(tableLocking + number(ticket)); key != nil {
			w := e.load(string(key))
			e.unindex(w)
			answer(w.Token)
			e.resume(w)
		}
	}
}

// giveWay undoes an instance that is in a deadlock, so that it can begin again.
func (e *Engine) giveWay(verdict locks.Verdict) {
	waits := func(ticket uint64) bool { return e.store.Get(tableLocking+number(ticket)) != nil }
	if !slices.ContainsFunc(verdict.Tickets, waits) {
		return // they were withdrawn meanwhile
	}
	if inst := e.liveInstance(verdict.Owner); inst != nil && !inst.Pivoted && inst.Status == api.Running {
		inst.Restarting = true
		e.saveInstance(inst)
		e.issue(inst.ID, flow.Stop{Code: call.CodeDeadlock, Message: "it gave way in a deadlock", Restarts: inst.Restarts})
	}
	e.answerLocking(verdict.Tickets, (*flow.Token).Refuse) // those that no stop turns round
}

// restart begins an instance again, with the signals that it had consumed.
func (e *Engine) restart(inst *Instance, undone *flow.Token) {
	e.ask(locks.Request{Kind: locks.Restart, Owner: inst.ID})
	used := scoped(tableMail, inst.ID, mailUsed)
	for _, key := range e.keys(used, -1) {
		e.store.Put(scoped(tableMail, inst.ID, mailSignal+key[len(used):]), slices.Clone(e.store.Get(key)))
		e.store.Delete(key)
	}
	t, _ := flow.New(inst.ID, e.plan(inst.Plan), inst.Input, inst.Writes)
	inst.brand(t)
	t.Succeed(undone)
	inst.Restarting, inst.Restarts = false, t.Restarts
	e.saveInstance(inst)
	e.scheduleNew(t)
}

// consume keeps a signal that a token has taken, if its instance could yet be restarted.
func (e *Engine) consume(t *flow.Token, signal, serial string, payload json.RawMessage) {
	p := e.plan(t.Plan)
	if p == nil { // a home has the plans of its instances, so the token is not of this one
		return
	}
	for b := range p.Body.All {
		if t.Pivot == 0 && (b.Reads != nil || b.Writes != nil || b.Process != "") {
			e.store.Put(scopedList(tableMail, t.Instance, mailUsed+signal)+serial, payload)
			return
		}
	}
}

func lockReason(names locks.Names) string {
	var wants []string
	for _, part := range []struct {
		verb  string
		names []string
	}{{"write", names.Writes}, {"read", names.Reads}} {
		if len(part.names) == 0 {
			continue
		}
		list := strings.Trim(fmt.Sprintf("%q", part.names[:min(len(part.names), shownNames)]), "[]")
		if more := len(part.names) - shownNames; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		wants = append(wants, part.verb+" "+list)
	}
	return "waiting for its turn to " + strings.Join(wants, ", and to ")
}
