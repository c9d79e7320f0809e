// Package locks is the table of the names that instances read and write, and the protocol by which
// homes use it. The table is part of the backbone's state, so it has no I/O, clock or randomness.
//
// A home numbers its requests, and the table numbers its verdicts for each home. Both ends keep the
// last number that they took, so either may repeat itself and none overtakes another.
package locks

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// Kind says what a request asks. The numbers are stored.
type Kind uint8

// The kinds of request.
const (
	Acquire  Kind = 1 // all of Names at once
	Withdraw Kind = 2 // the Acquire numbered Ticket, if it still waits
	Restart  Kind = 3 // release everything, but keep the owner's age
	Release  Kind = 4
	Restate  Kind = 5 // withdraw every Acquire of the home, and release the owners that it no longer has
)

// Request is one message from a home.
type Request struct {
	Number    uint64     `cbor:"1,keyasint"`
	Kind      Kind       `cbor:"2,keyasint"`
	Owner     string     `cbor:"3,keyasint"` // the id of an instance that is nobody's child
	Names     Names      `cbor:"4,keyasint,omitzero"`
	Pivoted   bool       `cbor:"5,keyasint,omitempty"` // the owner cannot be undone
	Ticket    uint64     `cbor:"6,keyasint,omitempty"`
	Statement *Statement `cbor:"7,keyasint,omitempty"` // of a Restate
}

// Statement is where a home stands. It stands in for all its earlier requests, and is followed by a
// new Acquire for each that still waits.
type Statement struct {
	Era    uint64   `cbor:"1,keyasint,omitempty"` // of the Reply that asked for it
	Heard  uint64   `cbor:"2,keyasint,omitempty"`
	Owners []string `cbor:"3,keyasint,omitempty"`
}

// Size returns about how many bytes the request takes.
func (r Request) Size() int {
	const framing = 32
	size := framing + len(r.Owner)
	for _, name := range slices.Concat(r.Names.Reads, r.Names.Writes) {
		size += len(name) + 2
	}
	return size
}

// Verdict answers Acquire requests of one owner.
type Verdict struct {
	Number  uint64   `cbor:"1,keyasint"`
	Owner   string   `cbor:"2,keyasint"`
	Tickets []uint64 `cbor:"3,keyasint"`           // the numbers of those requests
	Victim  bool     `cbor:"4,keyasint,omitempty"` // they are refused, to break a deadlock; else granted
}

// Exchange is what a home sends. Repeating it is harmless.
type Exchange struct {
	Seat     wire.Seat `cbor:"1,keyasint"`
	Requests []Request `cbor:"2,keyasint,omitempty"` // in order, from no later than the first that is not taken
	Heard    uint64    `cbor:"3,keyasint,omitempty"` // the last verdict that is durable at the home
}

// Reply is what the table has for a home.
type Reply struct {
	Mark     uint64    `cbor:"1,keyasint,omitempty"` // the last request taken
	Verdicts []Verdict `cbor:"2,keyasint,omitempty"` // in order, from the first that was not heard
	More     bool      `cbor:"3,keyasint,omitempty"` // further verdicts are there, or will come unasked
	Era      uint64    `cbor:"4,keyasint,omitempty"` // grows when the table is recovered from a log that may be behind
	Restate  bool      `cbor:"5,keyasint,omitempty"` // the table passes over the home's requests until it has a Statement
}
