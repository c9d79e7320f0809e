package engine

import (
	"fmt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/value"
)

const maxChildDepth = 64

// spawn starts the process that a token calls. A child shares its parent's home, so starting it,
// cancelling it and taking its result are each part of one commit.
func (e *Engine) spawn(w *work) {
	t, c := w.Token, w.Token.Call
	p, version, known := e.world.Current(c.Process)
	if p == nil {
		if known && c.Hasty {
			t.Fail(call.CodeNoProvider, e.lackProcess(c.Process))
		} else if t.Unprovided(e.now, e.lackProcess(c.Process)); !t.Runnable() {
			e.block(w, topicProcess+c.Process, c.GiveUp)
			return
		}
		e.schedule(w)
		return
	}
	lineage, home := flow.Lineage{}, e.homeFor(p)
	if !c.Detached {
		lineage, home = t.ChildLineage(), e.seat
	}
	input, err := p.CheckInput(c.Input)
	switch {
	case !p.Allow.Admits(t.Starter):
		t.Fail(call.CodeDenied, fmt.Sprintf("the process %q %s", c.Process, p.Allow.Refusal(t.Starter)))
	case err != nil:
		t.Fail(call.CodeExpression, fmt.Sprintf("the input does not suit the process %q: %v", c.Process, err))
	case lineage.Depth > maxChildDepth:
		t.Fail(call.CodeTooLarge, fmt.Sprintf("child processes nest more than %d deep", maxChildDepth))
	default:
		child := e.newInstance(Start{Plan: p, Version: version, Input: input, Starter: t.Starter}, home)
		child.Parent, child.Lineage, c.Child = t.Instance, lineage, child.ID
		if !c.Detached {
			child.Caller, child.Timeout, child.Traceparent = w.key(), c.Timeout, t.Traceparent
			if child.Allow == nil {
				child.Allow = e.parentAllow(t)
			}
			t.Phase = flow.Awaiting
			e.save(w)
			e.begin(child, p)
			return
		}
		e.begin(child, p)
		t.Return(value.Object(value.Member{Key: "id", Value: value.String(child.ID)}))
	}
	e.schedule(w)
}

func (e *Engine) lackProcess(process string) string {
	if _, _, known := e.world.Current(process); !known {
		return fmt.Sprintf("%s has found no peer yet that holds the process %q", e.peer, process)
	}
	return fmt.Sprintf("the process %q is not deployed", process)
}

func (e *Engine) cancelChild(parent *flow.Token) {
	e.stopInstance(e.liveInstance(parent.Call.Child), flow.Stop{
		Force: parent.Stop.Force, Code: call.CodeCancelled, Message: "its parent, " + parent.Instance + ", was stopped",
	})
}

func (e *Engine) childEnded(child *Instance) {
	w := e.load(child.Caller)
	t := w.Token
	outcome := call.Outcome{Kind: call.Succeeded, Output: child.Output}
	if child.Status == api.Completed {
		t.Return(child.Output)
	} else {
		// A child that was terminated or lost has left effects in place.
		t.Call.Doubt = child.Status == api.Terminated || child.Status == api.Lost
		t.Fail(child.Failure.Code, child.Failure.Message)
		outcome = call.Outcome{Kind: call.Permanent, Code: child.Failure.Code, Message: child.Failure.Message, Unknown: t.Call.Doubt}
	}
	attempt := childAttempt(t.Call, e.peer)
	attempt.end(e.now, outcome, false)
	e.note(Observation{Of: Attempted, Attempt: attempt, Token: t})
	e.journal(t, Entry{Attempt: attempt})
	e.resume(w)
}

func childAttempt(c *flow.Call, peer string) *Attempt {
	return newAttempt(c, peer, ident.Started(c.Child))
}
