package engine

import (
	"fmt"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/flow"
)

// maxHoldings is how many of an instance's tokens a seat describes.
const maxHoldings = 32

// Holding is a token that a seat owns, and what it waits for in words.
type Holding struct {
	Branch string `cbor:"1,keyasint,omitempty"`
	Hop    uint64 `cbor:"2,keyasint,omitempty"`
	Step   string `cbor:"3,keyasint,omitempty"`
	Reason string `cbor:"4,keyasint"`
	Join   bool   `cbor:"5,keyasint,omitempty"` // it only waits for other tokens
	Stuck  bool   `cbor:"6,keyasint,omitempty"`
	Ticket uint64 `cbor:"7,keyasint,omitempty"` // of the request for names that it waits on
}

// Holdings describes the tokens of an instance that are here, the stuck ones first, and the
// attempts that are under way. More says that there are further tokens.
func (e *Engine) Holdings(id string) (holdings []Holding, running []Entry, more bool) {
	keys, seen := e.keys(scoped(tableStuck, id, ""), maxHoldings), map[string]bool{}
	prefix := scoped(tableWork, id, "")
	for _, key := range append(keys, e.keys(prefix, maxHoldings+1)...) {
		key = tableWork + key[1:]
		if seen[key] {
			continue
		}
		if seen[key] = true; len(holdings) == maxHoldings {
			more = true
			break
		}
		w := e.load(key)
		t := w.Token
		holding := Holding{Branch: t.Branch, Hop: t.Hop, Step: t.Step, Reason: e.reason(w), Join: t.Phase == flow.Joining}
		if t.Call != nil {
			holding.Step = t.Call.Step
		}
		if t.Phase == flow.Stuck {
			holding.Step, holding.Stuck = t.Fault.Step, true
		}
		if w.locking() {
			holding.Ticket = lastNumber(w.Index)
		}
		holdings = append(holdings, holding)
		if t.Phase == flow.Awaiting {
			running = append(running, Entry{Hop: t.Hop + 1, Branch: t.Branch, Restarts: t.Restarts, Attempt: childAttempt(t.Call, e.peer)})
		}
	}
	for _, r := range e.launchedRuns(func(r *run) bool { return r.Token.Instance == id }) {
		running = append(running, Entry{Hop: r.Token.Hop + 1, Branch: r.Token.Branch, Restarts: r.Token.Restarts, Attempt: r.attempt(e.peer)})
	}
	if len(holdings) == 0 {
		holdings = e.eventHoldings(id)
	}
	return holdings, running, more
}

func (e *Engine) reason(w *work) string {
	switch t := w.Token; {
	case t.Runnable() && w.Index != "":
		return e.peer + " is fetching the definition of the process"
	case t.Runnable():
		return "being evaluated on " + e.peer
	case t.Phase == flow.Calling:
		return e.callReason(w)
	case t.Phase == flow.Gathering:
		return e.lack(t)
	case t.Phase == flow.Spawning:
		return e.lackProcess(t.Call.Process) + givingUp(t.Call)
	case t.Phase == flow.Locking:
		return lockReason(t.Names)
	case t.Phase == flow.Awaiting:
		return childReason(Lookup(e.store, t.Call.Child))
	case t.Phase == flow.Sleeping:
		return "sleeping until " + moment(t.Until)
	case t.Phase == flow.Listening && t.Until != 0:
		return fmt.Sprintf("waiting for the signal %q, until %s", t.Signal, moment(t.Until))
	case t.Phase == flow.Listening:
		return fmt.Sprintf("waiting for the signal %q", t.Signal)
	case t.Phase == flow.Joining:
		return joinReason(e.loadJoin(t.Instance, t.Branch))
	default:
		return stuckReason(t)
	}
}

func (e *Engine) callReason(w *work) string {
	c := w.Token.Call
	what := fmt.Sprintf("%q", c.Service)
	if c.Undoes != "" {
		what = "the compensation " + what
	}
	if w.run != nil {
		return fmt.Sprintf("%s is running on %s", what, e.peer)
	}
	switch s := e.queue(c.Service); {
	case w.queued() && s.running < s.Concurrency && s.Interval > 0:
		return fmt.Sprintf("%s is queued on %s, held back by its rate", what, e.peer)
	case w.queued():
		return fmt.Sprintf("%s is queued on %s, where %d of its %d places are taken", what, e.peer, s.running, s.Concurrency)
	case strings.HasPrefix(w.Index, tableBlocked):
		return e.lack(w.Token) + givingUp(c)
	case c.Setback != nil:
		return fmt.Sprintf("%s is tried again at %s, after %s: %s", what, moment(w.Timer), c.Setback.Code, c.Setback.Message)
	}
	return what + " is about to go to another provider"
}

func childReason(child *Instance) string {
	reason := fmt.Sprintf("its child %s (%s) is %s", child.ID, child.Process, child.Status)
	if child.Status == api.Stuck {
		reason += fmt.Sprintf(" at %q (%s); `osiris retry %s` tries that again", child.Failure.Step, child.Failure.Code, child.ID)
	}
	return reason
}

func givingUp(c *flow.Call) string {
	if c.GiveUp == 0 {
		return ""
	}
	return "; it gives up at " + moment(c.GiveUp)
}

func joinReason(j *flow.Join) string {
	if j.Decided() {
		return fmt.Sprintf("waiting for %d of its branches to stop or be undone", j.Running)
	}
	return fmt.Sprintf("%d of %d done, %d under way", j.Won+j.Lost, j.Total, j.Running)
}

func stuckReason(t *flow.Token) string {
	what := "it failed past a pivot"
	switch {
	case t.Failure != nil:
		what = "its compensation failed"
	case t.Call != nil && t.Call.Pivot && t.Call.Doubt:
		what = "it is a pivot that may or may not have happened"
	}
	return fmt.Sprintf("%s: %s (%s: %s); `osiris retry %s` tries it again, and `osiris retry %[5]s --skip` goes on as if it had succeeded",
		api.Stuck, what, t.Fault.Code, t.Fault.Message, t.Instance)
}

func moment(at int64) string { return time.Unix(0, at).UTC().Format(time.RFC3339) }
