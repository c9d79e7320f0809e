package seats

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// seat is one that runs here.
type seat struct {
	*engine.Engine
	host       *Host
	id         wire.Seat
	dirtySince time.Time
	waiters    []func(error) // for the batch that is filling
	batch      *batch        // the one that has yet to land
	closed     bool
}

type batch struct {
	engine.Batch
	waiters []func(error)
}

// due returns when the seat's next batch is to be cut, if it can be.
func (s *seat) due(now time.Time) (time.Time, bool) {
	switch {
	case s.batch != nil || !s.host.keeper.Idle(s.id):
		return time.Time{}, false
	case s.Urgent() || len(s.waiters) > 0:
		return now, true
	case s.dirtySince.IsZero() && !s.Dirty():
		return time.Time{}, false
	case s.dirtySince.IsZero() || now.Before(s.dirtySince):
		s.dirtySince = now
	}
	return s.dirtySince.Add(lazyCommit), true
}

func (s *seat) cut() {
	s.batch, s.waiters, s.dirtySince = &batch{s.Cut(), s.waiters}, nil, time.Time{}
	s.host.keeper.Append(s.id, s.batch.Writes)
}

func (s *seat) land() {
	h, landed := s.host, s.batch
	s.batch = nil
	s.Hold(!h.keeper.Leased(s.id))
	s.Committed()
	for i := range landed.Frames {
		h.forward(&landed.Frames[i])
	}
	if landed.Retired {
		h.effects.Changes = append(h.effects.Changes, seating.Change{Retire: s.id})
	}
	if len(landed.Observations) > 0 || len(landed.Claims) > 0 || len(landed.Settled) > 0 || landed.Locks != nil {
		h.effects.Released = append(h.effects.Released, Released{s.id, landed.Batch})
	}
	for _, answer := range landed.waiters {
		answer(nil)
	}
}

func (s *seat) close() {
	if s.closed {
		return
	}
	s.closed = true
	s.Close()
	for _, other := range s.host.seats {
		if !other.closed {
			other.Disconnected(s.id)
		}
	}
}

func (s *seat) finished() bool { return s.closed && s.batch == nil && !s.Urgent() }

// keeperPeer is the host as its keeper sees it.
type keeperPeer struct{ *Host }

func (h keeperPeer) Start(id wire.Seat, volume kv.Volume) {
	if h.closing() {
		return
	}
	s := &seat{Engine: h.group.Open(id, h.config.Disk.Reader(volume)), host: h.Host, id: id}
	h.seats, h.effects.Hosted = append(h.seats, s), append(h.effects.Hosted, Hosted{id, volume})
	s.Hold(!h.keeper.Leased(id))
	if id == h.config.Self.Seat() {
		s.SetTriggers(h.config.Triggers)
	}
	for _, p := range h.config.Chart.Seats {
		if p.Seat != id && h.reaches(p) {
			s.Connected(p.Seat)
		}
	}
	for _, other := range h.seats {
		if other != s && !other.closed {
			other.Connected(id)
		}
	}
}

func (h keeperPeer) Stop(id wire.Seat) {
	s := h.seat(id)
	if s == nil {
		return
	}
	s.close()
	h.seats = slices.DeleteFunc(slices.Clone(h.seats), func(other *seat) bool { return other == s })
	h.effects.Hosted = append(h.effects.Hosted, Hosted{Seat: id})
	if s.batch != nil {
		s.waiters = append(s.batch.waiters, s.waiters...)
	}
	for _, answer := range s.waiters {
		answer(ErrMoved)
	}
}

func (h keeperPeer) Landed(id wire.Seat) { h.seat(id).land() }

func (h keeperPeer) Quit(id wire.Seat) bool {
	s := h.seat(id)
	if s != nil && h.Running() == 0 {
		s.close()
	}
	return s != nil && s.finished()
}

func (h keeperPeer) Send(to seating.Peer, p *mirror.Packet) { h.send(to, Envelope{Mirror: p}) }

func (h keeperPeer) Want(peer seating.Peer) { h.want(peer) }

func (h keeperPeer) Fresh(peer seating.Peer) bool {
	return h.sessions[peer] && h.config.World.Fresh(peer)
}

func (h keeperPeer) Consult() { h.effects.Consult = true }

func (h keeperPeer) Propose(change seating.Change) {
	h.effects.Changes = append(h.effects.Changes, change)
}

func (h keeperPeer) Warn(warning string) { h.warnings = append(h.warnings, warning) }
