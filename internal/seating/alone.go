package seating

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// Alone returns the chart of a new cluster in which one member is left, with those of its seats that
// it has kept. All others are lost, and their numbers are not given out again.
func (c Chart) Alone(peer Peer, kept func(wire.Seat) bool) Chart {
	old, c := c, c.clone()
	for _, m := range old.Members {
		if m.Peer != peer {
			c.dismiss(m.Peer)
		}
	}
	c.Seats = nil
	for _, p := range old.Seats {
		if host, member := old.Member(p.Primary); p.Primary == peer && (kept(p.Seat) || p.Epoch == 0) {
			p.Standby = 0
			c.Seats = append(c.Seats, p)
		} else if p.Open() && member {
			c.Lost = append(c.Lost, Loss{Seat: p.Seat, Host: host.Name})
		} else if p.Open() {
			c.Lost = append(c.Lost, Loss{Seat: p.Seat, Host: p.OriginName})
		}
	}
	if !slices.ContainsFunc(c.Seats, func(p Placement) bool { return p.Seat.Mirrored() && !p.Adopted }) {
		c.addMirror(c.Members[0])
	}
	return c
}
