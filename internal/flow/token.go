// Package flow is the meaning of the process language: it moves a token from one wait to the next.
//
// It is pure. Run evaluates blocks until the token needs the outside world, and the token's Phase
// then says for what. The engine provides that, hands the result back through one of the token's
// methods, and calls Run again, on whichever seat the token has reached by then.
package flow

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Phase is what a token does next. The numbers are stored.
type Phase uint8

// Phases that Run moves on from by itself.
const (
	beginning Phase = 1 // the sequence at At
	entering  Phase = 2 // the block at At
	testing   Phase = 3 // the `while` of the loop at At, with its state in Last
	returned  Phase = 4 // the block at At, or a compensation, has ended with Last or Fault
	closing   Phase = 5 // the sequence at At has run its blocks
	unwinding Phase = 6 // undoing, back to Catch
	skipping  Phase = 7 // going on with Last from where it was stuck
)

// Phases in which a token waits for the engine.
const (
	Calling   Phase = 10 // a provider is to run Call
	Spawning  Phase = 11 // the home is to start Call.Process
	Awaiting  Phase = 12 // Call.Child is running
	Gathering Phase = 13 // Call is to go to every provider
	Sleeping  Phase = 14 // until Until
	Listening Phase = 15 // at the home, for Signal, at most until Until
	Joining   Phase = 16 // its branches are running
	Recalling Phase = 17 // its newest undo record is to be opened
	Stuck     Phase = 18 // at the home, because of Fault, until a person decides
	Done      Phase = 19 // Last or Failure is to go to its join, or to the home
	Locking   Phase = 20 // at the home, until it holds Names
)

// Token carries one branch of an instance. Its size follows what later blocks can still read, and
// not the steps behind it or the items beside it.
type Token struct {
	Instance string `cbor:"1,keyasint"`
	Plan     string `cbor:"2,keyasint"`
	// Branch is empty for the root. A fork's scope is its parent's Branch, a serial and a dot; a
	// branch's is that scope, a number and a slash. So a prefix names a subtree.
	Branch string    `cbor:"3,keyasint,omitempty"`
	Join   wire.Seat `cbor:"4,keyasint,omitempty"` // where a branch reports
	Root   int       `cbor:"5,keyasint,omitempty"` // the sequence that it runs; 0 if it only calls or undoes
	Path   []string  `cbor:"6,keyasint,omitempty"` // the blocks around Root, for people
	Hop    uint64    `cbor:"7,keyasint,omitempty"` // a Lamport clock over the instance's history
	Serial int       `cbor:"8,keyasint,omitempty"` // numbers the branch's calls, forks and undo records

	Phase  Phase                      `cbor:"9,keyasint"`
	At     int                        `cbor:"10,keyasint,omitempty"`
	Step   string                     `cbor:"11,keyasint,omitempty"` // the name of the block last entered
	Scopes []Scope                    `cbor:"12,keyasint,omitempty"`
	Values map[string]json.RawMessage `cbor:"13,keyasint,omitempty"`
	Last   json.RawMessage            `cbor:"14,keyasint,omitempty"`
	Peers  map[string]string          `cbor:"15,keyasint,omitempty"` // who ran the steps that same_peer_as names
	Pivot  int                        `cbor:"16,keyasint,omitempty"` // the place of the last pivot passed

	Call   *Call  `cbor:"17,keyasint,omitempty"`
	Until  int64  `cbor:"18,keyasint,omitempty"` // Unix nanoseconds
	Signal string `cbor:"19,keyasint,omitempty"`

	Undo    []Undo      `cbor:"20,keyasint,omitempty"` // oldest first
	Keepers []wire.Seat `cbor:"21,keyasint,omitempty"` // seats that store undo lists of the instance

	Fault    *Failure `cbor:"22,keyasint,omitempty"` // of the current block, not acted on yet
	Failure  *Failure `cbor:"23,keyasint,omitempty"` // why it is undoing
	Catch    int      `cbor:"24,keyasint,omitempty"` // the option that takes Failure; 0 for none
	Stop     *Stop    `cbor:"25,keyasint,omitempty"`
	Resume   Phase    `cbor:"26,keyasint,omitempty"` // what a retry repeats, or what follows Locking
	Reported bool     `cbor:"27,keyasint,omitempty"` // its join has counted it, and it only undoes
	Told     bool     `cbor:"28,keyasint,omitempty"` // the home was told that the instance is being undone

	Names    locks.Names `cbor:"29,keyasint,omitzero"`
	Restarts int         `cbor:"30,keyasint,omitempty"` // of the instance, before this token
	Lineage  Lineage     `cbor:"31,keyasint,omitzero"`

	Loss      *Failure `cbor:"32,keyasint,omitempty"` // why the instance is to end as lost
	Travelled bool     `cbor:"33,keyasint,omitempty"` // a branch that has been on another seat than its join

	Traceparent string         `cbor:"34,keyasint,omitempty"` // of whoever started the instance, or its first ancestor
	Undeployed  string         `cbor:"35,keyasint,omitempty"` // the name of its process, if providers hold no plan that tells it
	Starter     *access.Caller `cbor:"36,keyasint,omitempty"`
}

// Lineage is what the tokens of a child know of the instances that await it. It is zero for others.
type Lineage struct {
	Depth   int    `cbor:"1,keyasint,omitempty"`
	Root    string `cbor:"2,keyasint,omitempty"` // the first ancestor, in whose name it holds names
	Pivoted bool   `cbor:"3,keyasint,omitempty"` // that one is past a pivot
}

// Scope is an open try or loop.
type Scope struct {
	Block int             `cbor:"1,keyasint"`
	Mark  int             `cbor:"2,keyasint,omitempty"` // of a try: the Serial at which it began
	Round int             `cbor:"3,keyasint,omitempty"`
	Max   int             `cbor:"4,keyasint,omitempty"`
	Outer json.RawMessage `cbor:"5,keyasint,omitempty"` // the `error` or `loop` that it hides
}

// Failure is why a block failed.
type Failure struct {
	Code    string `cbor:"1,keyasint,omitempty"`
	Message string `cbor:"2,keyasint,omitempty"`
	Step    string `cbor:"3,keyasint,omitempty"`
}

// Gathered reports whether the token is one call of a gather.
func (t *Token) Gathered() bool { return t.Root == 0 && !t.Reported && t.Loss == nil }

// Runnable reports whether Run can take the token further.
func (t *Token) Runnable() bool { return t.Phase < Calling }

// Return ends the block that the token waits in.
func (t *Token) Return(result json.RawMessage) {
	t.Phase, t.Last, t.Fault, t.Until, t.Signal = returned, result, nil, 0, ""
}

// Fail fails the block that the token waits in.
func (t *Token) Fail(code, message string) {
	t.Return(nil)
	t.Fault = &Failure{Code: code, Message: message, Step: t.Step}
}

// TimeUp ends a wait whose Until has come.
func (t *Token) TimeUp() {
	if t.Phase == Listening {
		t.Fail(call.CodeTimeout, "the signal "+strconv.Quote(t.Signal)+" did not come in time")
	} else {
		t.Return(nil)
	}
}

// Retry frees a stuck token to try the same again, or to go on as if that had given output.
func (t *Token) Retry(skip bool, output json.RawMessage) {
	switch {
	case t.Call != nil && skip:
		t.Return(output)
	case t.Call != nil:
		t.Call.renew()
		t.Phase, t.Fault = Calling, nil
	case skip && t.Resume == unwinding:
		t.Phase, t.Fault, t.Undo = unwinding, nil, t.Undo[:len(t.Undo)-1]
	case skip:
		t.Phase, t.Last, t.Fault = skipping, output, nil
	default:
		t.Phase, t.Fault = t.Resume, nil
	}
}

func (t *Token) nextSerial() string {
	t.Serial++
	return strconv.Itoa(t.Serial)
}

func (t *Token) set(name string, value json.RawMessage) {
	if t.Values == nil {
		t.Values = map[string]json.RawMessage{}
	}
	t.Values[name] = value
}

func withPeer(peers map[string]string, step, peer string) map[string]string {
	if peers == nil {
		peers = map[string]string{}
	}
	peers[step] = peer
	return peers
}

func addKeepers(keepers []wire.Seat, more ...wire.Seat) []wire.Seat {
	for _, seat := range more {
		if !slices.Contains(keepers, seat) {
			keepers = append(keepers, seat)
		}
	}
	return keepers
}
