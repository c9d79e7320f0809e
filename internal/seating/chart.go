// Package seating says which peer hosts each seat, and which keeps a copy of it. The chart is part of
// the backbone's state, so it has no I/O, clock or randomness.
package seating

import (
	"cmp"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// FailoverPeers is how many members it takes to survive the loss of any one.
const FailoverPeers = 3

// Peer numbers a member for life; 0 is none.
type Peer uint32

// Seat returns the plain seat that the peer was admitted with.
func (p Peer) Seat() wire.Seat { return wire.Seat(p) }

// Member is a peer that has been admitted, and has not gone.
type Member struct {
	Peer      Peer   `cbor:"1,keyasint"`
	Name      string `cbor:"2,keyasint"`
	AwayUntil int64  `cbor:"3,keyasint,omitempty"` // Unix nanoseconds
	Leaving   bool   `cbor:"4,keyasint,omitempty"`
}

// Away reports whether the member has said that it would be absent.
func (m Member) Away(now time.Time) bool { return now.UnixNano() < m.AwayUntil }

// Placement is where a seat is. Its primary or its standby may have been removed since.
type Placement struct {
	Seat       wire.Seat `cbor:"1,keyasint"`
	Origin     Peer      `cbor:"2,keyasint"` // the peer that it was made for; no other runs its calls
	OriginName string    `cbor:"3,keyasint"`
	Epoch      uint64    `cbor:"4,keyasint,omitempty"` // grows with each swap
	Primary    Peer      `cbor:"5,keyasint"`
	Standby    Peer      `cbor:"6,keyasint,omitempty"`
	Adopted    bool      `cbor:"7,keyasint,omitempty"` // it has left its origin, and takes no new work
}

// Open reports whether the seat may run. A mirrored one opens by its first swap, when it is first needed.
func (p Placement) Open() bool { return p.Epoch > 0 || !p.Seat.Mirrored() }

// Involves reports whether a peer is the seat's primary or standby.
func (p Placement) Involves(peer Peer) bool { return p.Primary == peer || p.Standby == peer }

// Loss is a seat whose every copy was removed.
type Loss struct {
	Seat wire.Seat `cbor:"1,keyasint"`
	Host string    `cbor:"2,keyasint"` // the name of a removed peer that had it
}

// Chart is never changed in place.
type Chart struct {
	Members      []Member    `cbor:"1,keyasint,omitempty"` // by number
	Seats        []Placement `cbor:"2,keyasint,omitempty"` // by number
	Lost         []Loss      `cbor:"3,keyasint,omitempty"` // oldest first
	LastPlain    wire.Seat   `cbor:"4,keyasint,omitempty"`
	LastMirrored wire.Seat   `cbor:"5,keyasint,omitempty"`
	Former       []string    `cbor:"6,keyasint,omitempty"` // the names of members that have gone, until another takes one
}

// Member returns the member with a number.
func (c Chart) Member(peer Peer) (Member, bool) {
	if i, found := c.memberIndex(peer); found {
		return c.Members[i], true
	}
	return Member{}, false
}

// Placement returns where a seat is, unless it is lost, retired or newer than the chart.
func (c Chart) Placement(seat wire.Seat) (Placement, bool) {
	if i, found := c.seatIndex(seat); found {
		return c.Seats[i], true
	}
	return Placement{}, false
}

// Mirror returns the newest mirrored seat that was made for a peer, or 0. Only that of a peer which
// is leaving or has gone can be an adopted one.
func (c Chart) Mirror(peer Peer) wire.Seat {
	for _, p := range slices.Backward(c.Seats) {
		if p.Origin == peer && p.Seat.Mirrored() {
			return p.Seat
		}
	}
	return 0
}

// Loss tells whether a seat was lost.
func (c Chart) Loss(seat wire.Seat) (Loss, bool) {
	if i := slices.IndexFunc(c.Lost, func(l Loss) bool { return l.Seat == seat }); i >= 0 {
		return c.Lost[i], true
	}
	return Loss{}, false
}

// Gone reports whether a seat was lost or has retired.
func (c Chart) Gone(seat wire.Seat) bool {
	last := c.LastPlain
	if seat.Mirrored() {
		last = c.LastMirrored
	}
	_, placed := c.seatIndex(seat)
	return seat != 0 && seat <= last && !placed
}

// Staying returns the members that are not leaving.
func (c Chart) Staying() []Member {
	return slices.DeleteFunc(slices.Clone(c.Members), func(m Member) bool { return m.Leaving })
}

func (c Chart) memberIndex(peer Peer) (int, bool) {
	return slices.BinarySearchFunc(c.Members, peer, func(m Member, peer Peer) int { return cmp.Compare(m.Peer, peer) })
}

func (c Chart) seatIndex(seat wire.Seat) (int, bool) {
	return slices.BinarySearchFunc(c.Seats, seat, func(p Placement, seat wire.Seat) int { return cmp.Compare(p.Seat, seat) })
}
