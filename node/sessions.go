package node

import (
	"sync"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// sessions turns what the transport says of peers into events about their seats.
type sessions struct {
	p      *peer
	missed sync.Map // of the seats that were last found out of reach, so that each change is logged once
}

func (s *sessions) post(id transport.PeerID, event func(*engine.Engine, wire.Seat)) {
	for _, member := range s.p.repo.Members() {
		if member.ID == id {
			s.p.driver.Post(func(e *engine.Engine) { event(e, member.Seat) })
		}
	}
}

func (s *sessions) Connected(id transport.PeerID) {
	s.post(id, func(e *engine.Engine, seat wire.Seat) {
		if _, missed := s.missed.LoadAndDelete(seat); missed {
			s.p.log.Info("a peer is back in reach", "peer", world{s.p}.PeerName(seat))
		}
		e.Connected(seat)
	})
}

func (s *sessions) Unreachable(id transport.PeerID) {
	s.post(id, func(e *engine.Engine, seat wire.Seat) {
		if _, missed := s.missed.Swap(seat, true); !missed {
			s.p.log.Warn("a peer is out of reach", "peer", world{s.p}.PeerName(seat))
		}
		e.Unreachable(seat)
	})
}

func (s *sessions) Disconnected(id transport.PeerID) { s.post(id, (*engine.Engine).Disconnected) }
func (s *sessions) Heard(transport.PeerID)           { s.p.driver.Post((*engine.Engine).Heard) }

func (s *sessions) Received(id transport.PeerID, encoded [][]byte) {
	frames := make([]engine.Frame, len(encoded))
	for i, data := range encoded {
		if err := wire.Decode(data, &frames[i]); err != nil {
			s.p.log.Error("dropping an unreadable frame", "peer", id, "error", err)
		}
	}
	self := s.p.repo.Self().Seat
	s.post(id, func(e *engine.Engine, seat wire.Seat) {
		for _, frame := range frames {
			if frame.From != seat || frame.To != self {
				continue
			}
			if err := e.Receive(frame); err != nil {
				s.p.log.Error("dropping an unreadable message", "peer", id, "error", err)
			}
		}
	})
}
