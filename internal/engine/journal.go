package engine

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// The statuses of an Attempt.
const (
	AttemptRunning     = "running"
	AttemptCompleted   = "completed"
	AttemptFailed      = "failed"
	AttemptUnknown     = "unknown"
	AttemptInterrupted = "interrupted"
)

// Entry is one thing that a seat did for an instance: an Attempt, a Handoff, the one and then the other, or
// with neither the end of a branch that had travelled. Of two entries, the one that led to the other has the lower Hop.
type Entry struct {
	Hop      uint64   `cbor:"1,keyasint"`
	Branch   string   `cbor:"2,keyasint,omitempty"`
	Attempt  *Attempt `cbor:"3,keyasint,omitempty"`
	Handoff  *Handoff `cbor:"4,keyasint,omitempty"`
	Restarts int      `cbor:"5,keyasint,omitempty"` // of the instance, before it
	Action   *Action  `cbor:"6,keyasint,omitempty"` // alone, in an entry that is no token's; see actionsPrefix
}

// Attempt is one attempt at a service, or the call of a child process.
type Attempt struct {
	Step     string          `cbor:"1,keyasint"`
	Path     []string        `cbor:"2,keyasint,omitempty"`
	Undo     bool            `cbor:"3,keyasint,omitempty"`
	Service  string          `cbor:"4,keyasint"`
	Child    string          `cbor:"5,keyasint,omitempty"`
	Peer     string          `cbor:"6,keyasint"`
	Key      string          `cbor:"7,keyasint"`
	Number   int             `cbor:"8,keyasint"`
	Status   string          `cbor:"9,keyasint"`
	Started  int64           `cbor:"10,keyasint"`
	Finished int64           `cbor:"11,keyasint,omitempty"`
	Input    json.RawMessage `cbor:"12,keyasint,omitempty"`
	Output   json.RawMessage `cbor:"13,keyasint,omitempty"`
	Failure  *flow.Failure   `cbor:"14,keyasint,omitempty"`
}

// Handoff says where a token went, so that it can be named even if that seat does not answer.
type Handoff struct {
	To      wire.Seat `cbor:"1,keyasint"`
	Step    string    `cbor:"2,keyasint,omitempty"`
	Service string    `cbor:"3,keyasint,omitempty"` // if it went there to be run
	// What a stand-in for the branch needs, if To is lost.
	Join     wire.Seat `cbor:"4,keyasint,omitempty"`
	Reported bool      `cbor:"5,keyasint,omitempty"`
}

func (e *Engine) journal(t *flow.Token, entry Entry) { e.putEntry(t, stamp(t, &entry)) }

func stamp(t *flow.Token, entry *Entry) *Entry {
	t.Hop++
	entry.Hop, entry.Branch, entry.Restarts = t.Hop, t.Branch, t.Restarts
	return entry
}

func (e *Engine) putEntry(t *flow.Token, entry *Entry) {
	e.put(tableJournal+t.Instance+"/"+number(entry.Hop)+t.Branch, entry)
}

func (e *Engine) writeEntry(w *work) {
	if w.entry != nil {
		e.putEntry(w.Token, w.entry)
		w.entry = nil
	}
}

func newAttempt(c *flow.Call, peer string, started time.Time) *Attempt {
	return &Attempt{
		Step: c.Step, Path: c.Path, Undo: c.Undoes != "", Service: cmp.Or(c.Service, c.Process), Child: c.Child,
		Peer: peer, Key: c.Key, Number: c.Made + 1, Status: AttemptRunning, Started: started.UnixNano(), Input: c.Input,
	}
}

func (r *run) attempt(peer string) *Attempt { return newAttempt(r.Token.Call, peer, r.began) }

func (a *Attempt) end(now time.Time, outcome call.Outcome, interrupted bool) {
	a.Finished = now.UnixNano()
	switch {
	case outcome.Kind == call.Succeeded:
		a.Status, a.Output = AttemptCompleted, outcome.Output
		return
	case interrupted && outcome.Code == call.CodeCancelled:
		a.Status = AttemptInterrupted
	case outcome.Unknown:
		a.Status = AttemptUnknown
	default:
		a.Status = AttemptFailed
	}
	a.Failure = &flow.Failure{Code: outcome.Code, Message: outcome.Message}
}
