package flow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// shape is what a join makes of its parts. The numbers are stored.
type shape uint8

const (
	shapeBranches shape = 1
	shapeList     shape = 2
	shapeMap      shape = 3
	shapeAnswers  shape = 4 // a gather
	shapeUndo     shape = 5 // no parts: it only undoes stored lists
)

// Join counts the branches of a fork. Its parts and their undo lists are stored beside it, so that
// its size does not depend on their number.
type Join struct {
	Shape       shape  `cbor:"1,keyasint"`
	Scope       string `cbor:"2,keyasint"`
	Stash       string `cbor:"3,keyasint"` // names the undo lists of the branches that won
	Template    *Token `cbor:"4,keyasint"`
	Total       int    `cbor:"5,keyasint,omitempty"`
	Need        int    `cbor:"6,keyasint,omitempty"`
	Concurrency int    `cbor:"7,keyasint,omitempty"`
	Deadline    int64  `cbor:"8,keyasint,omitempty"`

	Next    int `cbor:"9,keyasint,omitempty"`  // parts launched
	Running int `cbor:"10,keyasint,omitempty"` // tokens that are out, undoing ones too
	Forward int `cbor:"11,keyasint,omitempty"` // of those, the ones that have not reported
	Won     int `cbor:"12,keyasint,omitempty"`
	Lost    int `cbor:"13,keyasint,omitempty"`
	Undone  int `cbor:"14,keyasint,omitempty"` // stored lists launched

	Failure *Failure `cbor:"15,keyasint,omitempty"` // set once the block has failed or was stopped
	Forced  bool     `cbor:"16,keyasint,omitempty"`
	Bytes   int      `cbor:"17,keyasint,omitempty"` // of the results so far
	Weight  weight   `cbor:"18,keyasint,omitempty"` // of the stored lists

	Hop     uint64            `cbor:"19,keyasint,omitempty"`
	Keepers []wire.Seat       `cbor:"20,keyasint,omitempty"`
	Peers   map[string]string `cbor:"21,keyasint,omitempty"`
	Loss    *Failure          `cbor:"22,keyasint,omitempty"`
}

// Gathers reports whether the join is that of a gather, which never waits for a late branch.
func (j *Join) Gathers() bool { return j.Shape == shapeAnswers }

// Decided reports whether nothing that a branch reports can change the block's outcome.
func (j *Join) Decided() bool {
	if j.Gathers() {
		return j.Failure != nil || j.Won+j.Lost == j.Total
	}
	return j.Failure != nil || j.Won >= j.Need
}

// HasRoom reports whether another token may be launched.
func (j *Join) HasRoom() bool { return j.Running < j.Concurrency }

// Undoing reports whether the stored lists are to be undone.
func (j *Join) Undoing() bool { return j.Failure != nil && !j.Forced }

// Halt passes the stop of its waiting token on to the join.
func (j *Join) Halt(parent *Token) {
	if j.Failure == nil {
		j.Failure = parent.stopFailure()
	}
	j.Forced = parent.Stop.Force
}

// Stop returns the stop for the branches that are still out once the join is decided.
func (j *Join) Stop() Stop {
	return Stop{Scope: j.Scope, Force: j.Forced, Code: call.CodeCancelled, Message: "its block ended without it"}
}

// Report counts a branch that is Done, and fills in its part. If the part won, the branch's undo
// list is the join's to keep. If the token is Runnable afterwards, it is to go and undo that list.
func (j *Join) Report(t *Token, part *Part) {
	j.Hop, j.Keepers = max(j.Hop, t.Hop), addKeepers(j.Keepers, t.Keepers...)
	if t.Loss != nil { // no `need` makes up for it
		j.Loss, j.Failure = cmp.Or(j.Loss, t.Loss), cmp.Or(j.Failure, t.Loss)
	}
	if !t.Reported {
		j.Forward--
		j.count(t, part)
	}
	if part.Won || len(t.Undo) == 0 || j.Forced {
		j.Running--
		return
	}
	if t.Failure == nil {
		t.Failure = &Failure{Code: call.CodeCancelled}
	}
	t.abandon(t.Failure)
	t.Reported = true
}

func (j *Join) count(t *Token, part *Part) {
	part.Value = nil
	switch {
	case j.Decided():
	case t.Failure != nil:
		j.Lost++
		part.Failure = t.Failure
		if !j.Gathers() && j.Total-j.Lost < j.Need {
			j.Failure = t.Failure
		}
	default:
		j.Won++
		part.Won, part.Value = true, t.Last
		j.Weight.add(t.Undo)
		if j.Shape == shapeBranches {
			j.notePeers(t)
		}
		j.checkSize(part)
	}
}

// notePeers keeps the peers that a branch has added or changed. What it only inherited may be from
// an earlier round of a loop, and must not replace the news of its sibling.
func (j *Join) notePeers(t *Token) {
	for step, peer := range t.Peers {
		if peer != j.Template.Peers[step] {
			j.Peers = withPeer(j.Peers, step, peer)
		}
	}
}

// checkSize fails the block as soon as its result cannot fit, while its branches can still be undone.
func (j *Join) checkSize(part *Part) {
	if j.Bytes += len(part.Name) + len(orNull(part.Value)) + 1; j.Bytes > value.MaxSize {
		j.Failure = &Failure{Code: call.CodeTooLarge, Step: j.Template.Step, Message: fmt.Sprintf(
			"the block's result would be larger than %d MiB; give its body a smaller `output`", value.MaxSize>>20)}
	}
}

// Portable reports whether the waiting token can carry the stored lists along.
func (j *Join) Portable() bool { return j.Weight.portable() }

// Close hands the join's outcome to its waiting token. Lists are the stored lists, if it is Portable.
func (j *Join) Close(t *Token, parts iter.Seq[Part], lists [][]Undo) {
	t.Hop, t.Keepers, t.Step = max(t.Hop, j.Hop), addKeepers(t.Keepers, j.Keepers...), j.Template.Step
	if j.Loss != nil {
		t.Lose(j.Loss)
	}
	switch {
	case j.Shape == shapeUndo:
		t.Phase = unwinding
		return
	case j.Failure != nil:
		t.Return(nil)
		t.Fault = j.Failure
		return
	case j.Gathers() && j.Won < j.Need:
		t.Fail(call.CodeTooFew, j.tooFew(parts))
		return
	}
	if j.Weight.Records > 0 {
		t.Serial++
		record := Undo{Serial: t.Serial, Stash: j.Stash, Lists: lists, Concurrency: j.Concurrency}
		if !j.Portable() {
			record.Keeper, t.Keepers = j.Template.Join, addKeepers(t.Keepers, j.Template.Join)
		}
		t.Undo = append(t.Undo, record)
	}
	for step, peer := range j.Peers {
		t.Peers = withPeer(t.Peers, step, peer)
	}
	result := j.result(parts)
	if err := value.Check(result); err != nil {
		t.Fail(call.CodeTooLarge, err.Error())
		return
	}
	t.Return(result)
}

func (j *Join) result(parts iter.Seq[Part]) json.RawMessage {
	if j.Gathers() {
		return answers(parts)
	}
	if j.Shape == shapeList {
		elements := make([]json.RawMessage, 0, j.Total)
		for part := range parts {
			elements = append(elements, orNull(part.Value))
		}
		return value.List(elements...)
	}
	members := make([]value.Member, 0, j.Total)
	for part := range parts {
		members = append(members, value.Member{Key: part.Name, Value: orNull(part.Value)})
	}
	return value.Object(members...)
}

func answers(parts iter.Seq[Part]) json.RawMessage {
	var results, missing []json.RawMessage
	for part := range parts {
		peer := value.Member{Key: "peer", Value: value.String(part.Name)}
		if part.Won {
			results = append(results, value.Object(peer, value.Member{Key: "output", Value: orNull(part.Value)}))
		} else {
			missing = append(missing, value.Object(peer, value.Member{Key: "error", Value: part.missed().json(false)}))
		}
	}
	return value.Object(value.Member{Key: "results", Value: value.List(results...)}, value.Member{Key: "missing", Value: value.List(missing...)})
}

func (p Part) missed() *Failure {
	if p.Failure != nil {
		return p.Failure
	}
	return &Failure{Code: call.CodeTimeout, Message: "no answer in time"}
}

func (j *Join) tooFew(parts iter.Seq[Part]) string {
	message := fmt.Sprintf("%d of %d providers answered, and %d must", j.Won, j.Total, j.Need)
	for part := range parts {
		if !part.Won && len(message) < 1000 {
			message += fmt.Sprintf("; %s: %s", part.Name, part.missed().Code)
		}
	}
	return message
}
