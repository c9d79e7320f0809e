package engine

import (
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Frame is what seats exchange. It holds one of Data, Receipt and Stop. A Stop should overtake
// large frames; the others keep their order.
type Frame struct {
	From    wire.Seat  `cbor:"1,keyasint"`
	To      wire.Seat  `cbor:"2,keyasint"`
	Data    *Data      `cbor:"3,keyasint,omitempty"`
	Receipt *Receipt   `cbor:"4,keyasint,omitempty"`
	Stop    *Tombstone `cbor:"5,keyasint,omitempty"`
}

// Data is a numbered bundle of messages, one after the other, which the link delivers exactly once.
type Data struct {
	Number  uint64 `cbor:"1,keyasint"`
	Resent  bool   `cbor:"2,keyasint,omitempty"` // it may have been sent before
	Message []byte `cbor:"3,keyasint"`
}

// Receipt acknowledges what is durable at its sender.
type Receipt struct {
	Mark    uint64        `cbor:"1,keyasint,omitempty"`
	Loads   []ServiceLoad `cbor:"2,keyasint,omitempty"` // exact, the calls up to Mark included
	Hello   bool          `cbor:"3,keyasint,omitempty"` // it opens a session
	Highest uint64        `cbor:"4,keyasint,omitempty"` // in a Hello, the last number that its sender gave out
	Answer  bool          `cbor:"5,keyasint,omitempty"` // the Hello answers one, which may have come before its sender was there
}

// message holds one of its fields.
type message struct {
	Token  *flow.Token `cbor:"1,keyasint,omitempty"`
	Notice *notice     `cbor:"2,keyasint,omitempty"`
	Forget string      `cbor:"3,keyasint,omitempty"` // an instance that has ended, whose stashes can go

	Delegation *delegation `cbor:"4,keyasint,omitempty"`
	Ended      string      `cbor:"5,keyasint,omitempty"` // an instance that the receiver sponsors
	Called     *called     `cbor:"6,keyasint,omitempty"`
	Question   *question   `cbor:"7,keyasint,omitempty"`
	Answer     *answer     `cbor:"8,keyasint,omitempty"`
}
