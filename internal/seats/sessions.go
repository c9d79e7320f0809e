package seats

import (
	"errors"
	"slices"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Sessions join peers, and links join seats. A link is connected while the chart puts its other seat
// on this peer, or on one that it has a session with.

var errEmpty = errors.New("an envelope is empty")

// Connected says that a session with a peer has begun.
func (h *Host) Connected(peer seating.Peer) {
	h.sessions[peer] = true
	h.keeper.SessionChanged(peer)
	h.tellOf(peer, (*engine.Engine).Connected)
	waking := h.waking
	h.waking = nil
	for _, seat := range waking {
		h.wake(seat)
	}
}

// Disconnected says that the session with a peer has ended.
func (h *Host) Disconnected(peer seating.Peer) {
	delete(h.sessions, peer)
	h.keeper.SessionChanged(peer)
	h.tellOf(peer, (*engine.Engine).Disconnected)
}

// Unreachable says that a try to open a session has failed.
func (h *Host) Unreachable(peer seating.Peer) {
	for _, p := range h.config.Chart.Seats {
		if p.Primary == peer {
			h.group.Unreachable(p.Seat)
		}
	}
}

// Heard says that a connected peer, which had fallen silent, is fresh again.
func (h *Host) Heard() { h.group.Heard() }

func (h *Host) tellOf(peer seating.Peer, event func(*engine.Engine, wire.Seat)) {
	for _, p := range h.config.Chart.Seats {
		if p.Primary == peer && p.Open() {
			h.tell(p.Seat, event)
		}
	}
}

func (h *Host) tell(about wire.Seat, event func(*engine.Engine, wire.Seat)) {
	for _, s := range h.seats {
		if !s.closed && s.id != about {
			event(s.Engine, about)
		}
	}
}

func (h *Host) reaches(p seating.Placement) bool {
	return p.Open() && (h.sessions[p.Primary] || p.Primary == h.config.Self && h.Engine(p.Seat) != nil)
}

// Reseat takes a newer chart.
func (h *Host) Reseat(chart seating.Chart) {
	before := h.config.Chart
	if before.Equal(chart) {
		return
	}
	h.config.Chart = chart
	h.group.Reseat(chart)
	h.keeper.Reseat(chart)
	h.pause()
	for _, p := range chart.Seats {
		if was, _ := before.Placement(p.Seat); was.Primary != p.Primary || was.Open() != p.Open() {
			if h.tell(p.Seat, (*engine.Engine).Disconnected); h.reaches(p) {
				h.tell(p.Seat, (*engine.Engine).Connected)
			}
		}
	}
}

// Receive takes an envelope from a member. An error means that it is malformed.
func (h *Host) Receive(from seating.Peer, envelope Envelope) error {
	switch frame := envelope.Frame; {
	case envelope.Mirror != nil:
		return h.keeper.Receive(from, envelope.Mirror)
	case frame == nil:
		return errEmpty
	default:
		// What is dropped here is sent again after the Hello that follows a change of either end.
		p, _ := h.config.Chart.Placement(frame.From)
		if e := h.Engine(frame.To); e != nil && p.Primary == from && p.Open() && frame.From != frame.To {
			return e.Receive(*frame)
		}
		return nil
	}
}

func (h *Host) forward(frame *engine.Frame) {
	p, _ := h.config.Chart.Placement(frame.To)
	if p.Primary != h.config.Self {
		h.send(p.Primary, Envelope{Frame: frame})
	} else if err := h.Receive(p.Primary, Envelope{Frame: frame}); err != nil {
		h.warnings = append(h.warnings, "a seat refuses a frame of another on this peer: "+err.Error())
	}
}

func (h *Host) send(to seating.Peer, envelope Envelope) {
	if h.sessions[to] {
		h.effects.Sends = append(h.effects.Sends, Send{to, envelope})
	}
}

func (h *Host) want(peer seating.Peer) {
	if _, member := h.config.Chart.Member(peer); member && peer != h.config.Self && !slices.Contains(h.effects.Wants, peer) {
		h.effects.Wants = append(h.effects.Wants, peer)
	}
}

func (h *Host) probe(seat wire.Seat) {
	p, _ := h.config.Chart.Placement(seat)
	h.want(p.Primary)
	h.wake(seat)
}

func (h *Host) wake(seat wire.Seat) {
	switch p, placed := h.config.Chart.Placement(seat); {
	case !placed || p.Open() || h.closing():
	case p.Primary == h.config.Self || h.sessions[p.Primary]:
		h.keeper.Wake(seat)
	case !slices.Contains(h.waking, seat):
		h.waking = append(h.waking, seat)
	}
}
