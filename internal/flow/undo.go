package flow

import (
	"errors"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// A token carries this many undo records and bytes. More stay on the seat that it is at.
const (
	maxUndoRecords = 16
	maxUndoBytes   = 1 << 20
)

// Undo is one record of what to undo: a compensation, older records that were left on a seat, or
// the lists of a fork's branches.
type Undo struct {
	Serial int   `cbor:"1,keyasint,omitempty"`
	Call   *Call `cbor:"2,keyasint,omitempty"`
	// Broken is why the compensation could not be evaluated. That matters only if it is needed.
	Broken *Failure `cbor:"3,keyasint,omitempty"`

	Stash       string    `cbor:"4,keyasint,omitempty"` // names the lists
	Keeper      wire.Seat `cbor:"5,keyasint,omitempty"` // stores them; 0 if they are in Lists
	Lists       [][]Undo  `cbor:"6,keyasint,omitempty"`
	Concurrency int       `cbor:"7,keyasint,omitempty"` // of a fork's lists; 0 for older records
}

// weight counts the records and bytes that carrying a list takes.
type weight struct {
	Records int `cbor:"1,keyasint,omitempty"`
	Bytes   int `cbor:"2,keyasint,omitempty"`
}

func (w *weight) add(list []Undo) {
	for _, u := range list {
		w.Records++
		if u.Call != nil {
			w.Bytes += len(u.Call.Input)
			for _, v := range u.Call.Placement.Values {
				w.Bytes += len(v)
			}
		}
		for _, inner := range u.Lists {
			w.add(inner)
		}
	}
}

func (w weight) portable() bool { return w.Records <= maxUndoRecords && w.Bytes <= maxUndoBytes }

// recordEffect notes where a call that took effect, or may have, ran and how to undo it. It reports
// false if that needs a withheld expression.
func (r *runner) recordEffect(b *plan.Block, c *Call) bool {
	peer := ""
	if len(c.Tried) > 0 {
		peer = c.Tried[len(c.Tried)-1]
		if b.Anchor {
			r.Peers = withPeer(r.Peers, b.Name, peer)
		}
	}
	if b.Compensate == nil {
		return true
	}
	undo, err := r.compensation(b, c, peer)
	if errors.Is(err, expr.ErrWithheld) {
		r.result.Withheld = true
		return false
	}
	if undo != nil {
		r.Serial++
		record := Undo{Serial: r.Serial, Call: undo}
		if err != nil {
			record.Broken = expressionFailure(err, b.Name)
		}
		r.Undo = append(r.Undo, record)
	}
	return true
}

// compensation evaluates a step's `compensate` now, while its values are at hand. It returns nil if
// its `when` is false.
func (r *runner) compensation(b *plan.Block, c *Call, peer string) (*Call, error) {
	own := "step." + b.Name
	r.set(own, r.Last)
	if r.Fault != nil {
		r.env.Blind = own
		defer func() { r.env.Blind = "" }()
	}
	a := &attributes{env: &r.env}
	if !a.bool(b.Compensate.When, true) {
		return nil, nil
	}
	if r.Fault != nil && !errors.Is(a.err, expr.ErrWithheld) {
		a.err = nil // without the result `when` cannot tell, and undoing is the safe side
	}
	undo := &Call{
		Step: c.Step, Path: c.Path, Service: b.Compensate.Service, Key: c.Key + "-undo", Undoes: c.Key,
		Backoff: c.Backoff, MaxBackoff: c.MaxBackoff, Placement: c.Placement,
	}
	undo.Placement.Near = peer
	if anchor := r.Peers[b.Compensate.SamePeerAs]; anchor != "" {
		undo.Placement.Peer = anchor
	}
	if b.Compensate.Input != nil {
		undo.Input = a.value(b.Compensate.Input, nil)
	} else {
		undo.Input = value.Object(value.Member{Key: "input", Value: c.Input}, value.Member{Key: "output", Value: orNull(r.Last)})
	}
	return undo, a.err
}

// unwind undoes the newest record, or goes on if none is left to undo. A branch that fails reports
// before it undoes, so that its siblings stop at once; its join then sends it back here.
func (r *runner) unwind() {
	n := len(r.Undo) - 1
	switch {
	case r.Catch != 0 && (n < 0 || r.Undo[n].Serial <= r.Scopes[len(r.Scopes)-1].Mark):
		r.catch()
	case n < 0 || r.Catch == 0 && r.Branch != "" && !r.Reported:
		r.Phase = Done
	case r.Undo[n].Call == nil:
		r.Phase = Recalling
	case r.Undo[n].Broken != nil:
		r.Phase, r.Resume, r.Fault = Stuck, unwinding, r.Undo[n].Broken
	default:
		r.Phase, r.Call, r.Undo = Calling, r.Undo[n].Call, r.Undo[:n]
	}
}

func (r *runner) compensated() {
	if r.Fault != nil {
		r.Phase = Stuck
		return
	}
	r.Phase, r.Call, r.Last = unwinding, nil, nil
}

// Spill takes the token's undo records if they are too much to carry, for the seat to store under
// the name that it returns.
func (t *Token) Spill(seat wire.Seat) (stash string, list []Undo) {
	var w weight
	if w.add(t.Undo); w.portable() || t.Failure != nil || t.Phase == Done {
		return "", nil
	}
	stash, list = t.Branch+t.nextSerial()+".", t.Undo
	t.Undo = []Undo{{Serial: list[len(list)-1].Serial, Stash: stash, Keeper: seat}}
	t.Keepers = addKeepers(t.Keepers, seat)
	return stash, list
}

// Stashed returns the record that a Recalling token is to open.
func (t *Token) Stashed() Undo { return t.Undo[len(t.Undo)-1] }

// Recall puts spilled records back in the place of the one that stood for them.
func (t *Token) Recall(list []Undo) {
	t.Phase, t.Undo = unwinding, append(t.Undo[:len(t.Undo)-1], list...)
}
