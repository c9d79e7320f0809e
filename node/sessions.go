package node

import (
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// startGrace is how long a peer that has not been met yet may take to come up, as after its admission.
const startGrace = 3 * time.Second

// sessions passes on to the seats what the transport says of members.
type sessions struct {
	p      *peer
	missed sync.Map // of the peers that were last found out of reach, so that each change is logged once
	quiet  sync.Map // by peer, the time until which missing it is no news

	complaints complaints
}

func (s *sessions) post(id transport.PeerID, event func(*seats.Host, seating.Peer)) {
	if member, ok := s.p.repo.MemberByID(id); ok {
		s.p.driver.Post(func(h *seats.Host) { event(h, member.Peer) })
	}
}

func (s *sessions) Connected(id transport.PeerID) {
	s.quiet.Store(id, time.Time{})
	if name, missed := s.missed.LoadAndDelete(id); missed {
		s.p.log.Info("a peer is back in reach", "peer", name)
	}
	s.post(id, (*seats.Host).Connected)
}

func (s *sessions) Unreachable(id transport.PeerID) {
	member, _ := s.p.repo.MemberByID(id)
	now := time.Now()
	quiet, _ := s.quiet.LoadOrStore(id, now.Add(startGrace))
	if now.After(quiet.(time.Time)) && expectedUp(s.p.repo.Chart(), member.Peer, now) {
		if _, missed := s.missed.Swap(id, member.Name); !missed {
			s.p.log.Warn("a peer is out of reach", "peer", member.Name)
		}
	}
	s.post(id, (*seats.Host).Unreachable)
}

// expectedUp is false for a peer that is away, or has handed over all its seats to leave.
func expectedUp(chart seating.Chart, peer seating.Peer, now time.Time) bool {
	member, ok := chart.Member(peer)
	return ok && !member.Away(now) && (!member.Leaving || slices.ContainsFunc(chart.Seats, func(p seating.Placement) bool { return p.Involves(peer) }))
}

func (s *sessions) Disconnected(id transport.PeerID) { s.post(id, (*seats.Host).Disconnected) }
func (s *sessions) Heard(transport.PeerID)           { s.p.driver.Post((*seats.Host).Heard) }

func (s *sessions) Received(id transport.PeerID, encoded [][]byte) {
	envelopes := make([]seats.Envelope, 0, len(encoded))
	for _, data := range encoded {
		var envelope seats.Envelope
		if err := wire.Take(data, &envelope); err != nil {
			s.complain(id, err)
		} else {
			envelopes = append(envelopes, envelope)
		}
	}
	s.post(id, func(h *seats.Host, from seating.Peer) {
		for _, envelope := range envelopes {
			if err := h.Receive(from, envelope); err != nil {
				s.complain(id, err)
			}
		}
	})
}
