package engine

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

func (e *Engine) loadJoin(instance, parent string) *flow.Join {
	return decode[flow.Join](e.store.Get(scoped(tableJoins, instance, parent)))
}

func partKey(instance, scope string, index int) string {
	return scopedList(tableParts, instance, scope) + number(uint64(index))
}

// fork parks a token at a new join, and launches its first branches.
func (e *Engine) fork(w *work, fork *flow.Fork) {
	t, j := w.Token, fork.Join
	for i := range fork.Parts {
		e.put(partKey(t.Instance, j.Scope, i), &fork.Parts[i])
	}
	e.park(w, "", j.Deadline)
	if t.Stop != nil {
		j.Halt(t)
	}
	e.steer(t.Instance, t.Branch, j)
}

func (e *Engine) gather(w *work) {
	t := w.Token
	providers, known := e.world.Providers(t.Call.Service)
	switch denial := e.denial(t); {
	case denial != "" && (t.Call.Need == nil || *t.Call.Need > 0):
		t.Deny(denial)
	case known:
		if fork := t.Gather(e.seat, e.willing(t, providers)); fork != nil {
			e.fork(w, fork)
			return
		}
	case e.now.UnixNano() < t.Call.Deadline:
		e.block(w, topicService+t.Call.Service, t.Call.Deadline)
		return
	default:
		t.Fail(call.CodeNoProvider, e.lack(t))
	}
	e.schedule(w)
}

// recall opens the newest undo record of a token, whose lists are here or in the record.
func (e *Engine) recall(w *work) {
	t, record := w.Token, w.Token.Stashed()
	prefix := scopedList(tableStashes, t.Instance, record.Stash)
	if record.Concurrency == 0 {
		t.Recall(e.takeList(prefix))
		e.schedule(w)
		return
	}
	for i, list := range record.Lists {
		e.put(prefix+number(uint64(i)), list)
	}
	e.fork(w, &flow.Fork{Join: t.UndoFork(e.seat)})
}

// takeList removes and returns the last of a stash's lists, or nil.
func (e *Engine) takeList(prefix string) (list []flow.Undo) {
	found := ""
	for key, value := range e.store.Descend(prefix, kv.End(prefix)) {
		found, list = key, *decode[[]flow.Undo](value)
		break
	}
	if found != "" {
		e.store.Delete(found)
	}
	return list
}

// report takes a branch that is Done to its join.
func (e *Engine) report(w *work) {
	t := w.Token
	parent, scope, index := flow.Origin(t.Branch)
	j := e.loadJoin(t.Instance, parent)
	if j == nil || j.Scope != scope {
		return // its gather has closed
	}
	if t.Stop != nil && len(t.Stop.Scope) < len(scope) && (j.Failure == nil || t.Stop.Force && !j.Forced) {
		// The stop of an outer scope reached the branch before it reached this seat.
		e.entomb(&Tombstone{Instance: t.Instance, Stop: *t.Stop})
		if j = e.loadJoin(t.Instance, parent); j == nil {
			return
		}
	}
	if t.Travelled && w.entry == nil {
		e.journal(t, Entry{})
	}
	t.Travelled = false
	failed, part := j.Failure != nil, &flow.Part{}
	if t.Reported {
		j.Report(t, part)
	} else {
		key := partKey(t.Instance, scope, index)
		if part = decode[flow.Part](e.store.Get(key)); part == nil {
			e.stray(w, strayBranch)
			return
		}
		j.Report(t, part)
		e.put(key, part)
	}
	if part.Won && len(t.Undo) > 0 {
		e.put(scopedList(tableStashes, t.Instance, j.Stash)+number(uint64(index)), t.Undo)
	}
	if t.Runnable() {
		e.schedule(w)
	}
	if !failed && j.Failure != nil && parent == "" {
		e.tellHomeOfFailedJoin(t.Instance, j.Failure)
	}
	e.steer(t.Instance, parent, j)
}

func (e *Engine) tellHomeOfFailedJoin(instance string, failure *flow.Failure) {
	root := e.load(scoped(tableWork, instance, ""))
	if root.Token.Dooms(e.plan(root.Token.Plan), failure) {
		e.tellHome(root.Token, false, failure)
		e.save(root)
	}
}

func (e *Engine) haltJoin(parent *flow.Token) {
	j := e.loadJoin(parent.Instance, parent.Branch)
	j.Halt(parent)
	e.steer(parent.Instance, parent.Branch, j)
}

// steer launches what a join may launch, stops what it no longer needs, and closes it when all its
// branches are back.
func (e *Engine) steer(instance, parent string, j *flow.Join) {
	for !j.Decided() && j.Next < j.Total && j.HasRoom() {
		e.scheduleNew(j.Launch(*decode[flow.Part](e.store.Get(partKey(instance, j.Scope, j.Next)))))
	}
	for j.Undoing() && j.HasRoom() {
		list := e.takeList(scopedList(tableStashes, instance, j.Stash))
		if list == nil {
			break
		}
		e.scheduleNew(j.LaunchUndo(list))
	}
	if j.Decided() && (j.Running == 0 || j.Gathers()) {
		e.closeJoin(instance, parent, j)
		return
	}
	e.put(scoped(tableJoins, instance, parent), j)
	if j.Decided() && (j.Forward > 0 || j.Forced) {
		e.issue(instance, j.Stop())
	} else {
		e.retract(instance, j.Scope)
	}
}

func (e *Engine) closeJoin(instance, parent string, j *flow.Join) {
	w := e.load(scoped(tableWork, instance, parent))
	stash, parts := scopedList(tableStashes, instance, j.Stash), scopedList(tableParts, instance, j.Scope)
	var lists [][]flow.Undo
	if j.Failure != nil || j.Portable() {
		for _, value := range kv.Prefixed(e.store, stash) {
			lists = append(lists, *decode[[]flow.Undo](value))
		}
		e.deleteAll(stash)
	}
	j.Close(w.Token, func(yield func(flow.Part) bool) {
		for _, value := range kv.Prefixed(e.store, parts) {
			if !yield(*decode[flow.Part](value)) {
				return
			}
		}
	}, lists)
	e.deleteAll(parts)
	e.store.Delete(scoped(tableJoins, instance, parent))
	e.retract(instance, j.Scope)
	e.resume(w)
	if j.Running > 0 { // a gather's late calls
		e.announce(&Tombstone{Instance: instance, Stop: j.Stop()})
	}
}
