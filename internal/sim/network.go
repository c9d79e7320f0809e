package sim

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	latency = 2 * time.Millisecond
	// A session is stale after this much silence, and ends after the second.
	staleAfter  = 1200 * time.Millisecond
	silentAfter = 5 * time.Second
)

// session carries frames both ways in order until it is cut. Each end learns of its beginning and
// its end in its own time.
type session struct {
	*clock
	ends       [2]*seat
	lastDue    [2]time.Time // of the frames from each end
	cutAt      time.Time
	quietFrom  time.Time
	quietUntil time.Time
}

func (s *seat) reaches(peer *seat) bool {
	return peer.life != nil && !s.now.Before(s.cutOffUntil) && !s.now.Before(peer.cutOffUntil)
}

func (s *seat) probe(peer *seat) {
	s.later(s.within(10*latency), func() {
		switch {
		case s.sessions[peer.id] != nil:
		case s.reaches(peer):
			s.connect(peer)
		default:
			s.later(s.within(time.Second), func() {
				if s.sessions[peer.id] == nil {
					s.post(func(e *engine.Engine) { e.Unreachable(peer.id) })
				}
			})
		}
	})
}

func (s *seat) connect(peer *seat) {
	n, listener := &session{clock: s.clock, ends: [2]*seat{s, peer}}, peer.life
	n.carry(s, func() {
		if peer.life == listener && s.reaches(peer) {
			peer.attach(s, n)
		} else {
			n.cut(latency)
		}
	})
	s.attach(peer, n)
}

// attach makes a session the present one with a peer, in place of any other.
func (s *seat) attach(peer *seat, n *session) {
	if old := s.sessions[peer.id]; old != nil {
		old.cut(latency)
		s.detach(peer, old)
	}
	s.sessions[peer.id] = n
	s.post(func(e *engine.Engine) { e.Connected(peer.id) })
}

func (s *seat) detach(peer *seat, n *session) {
	if s.sessions[peer.id] == n {
		delete(s.sessions, peer.id)
		s.post(func(e *engine.Engine) { e.Disconnected(peer.id) })
	}
}

// send puts a frame on the present session, which may be newer than the frame.
func (s *seat) send(frame engine.Frame) {
	n, peer := s.sessions[frame.To], s.seat(frame.To)
	if n == nil {
		return
	}
	data := wire.Encode(&frame)
	deliver := func() {
		if peer.sessions[s.id] == n {
			peer.receive(data)
		}
	}
	switch {
	case frame.Stop != nil && s.chance(s.faults.lostStops):
	case frame.Stop != nil:
		s.after(s.frameTime(), deliver)
	case s.chance(s.faults.repeats):
		n.carry(s, deliver)
		fallthrough
	default:
		n.carry(s, deliver)
	}
}

func (s *seat) receive(data []byte) {
	s.post(func(e *engine.Engine) {
		var frame engine.Frame
		err := wire.Decode(data, &frame)
		if err == nil {
			err = e.Receive(frame)
		}
		if err != nil {
			violated("%s cannot read a frame: %v", s.name, err)
		}
	})
}

// carry makes something arrive at the other end after all that was sent before it.
func (n *session) carry(from *seat, arrive func()) {
	last := &n.lastDue[0]
	if from == n.ends[1] {
		last = &n.lastDue[1]
	}
	wait := max(from.frameTime(), last.Sub(n.now), n.quietUntil.Sub(n.now))
	*last = n.now.Add(wait)
	n.after(wait, func() {
		if n.cutAt.IsZero() || n.now.Before(n.cutAt) {
			arrive()
		}
	})
}

// cut loses the frames that have not nearly arrived. The ends notice within the given time.
func (n *session) cut(noticed time.Duration) {
	if !n.cutAt.IsZero() {
		return
	}
	n.cutAt = n.now.Add(n.within(latency))
	n.quietFrom, n.quietUntil = n.now, n.now.Add(noticed+latency)
	for i, end := range n.ends {
		n.after(latency+n.within(noticed), func() { end.detach(n.ends[1-i], n) })
	}
}

// stall holds frames back without losing them.
func (n *session) stall(d time.Duration) {
	if n.now.Before(n.quietUntil) {
		return
	}
	n.quietFrom, n.quietUntil = n.now, n.now.Add(d)
	n.after(d, func() {
		for _, end := range n.ends {
			end.post((*engine.Engine).Heard)
		}
	})
}

func (n *session) fresh() bool {
	return !n.now.Before(n.quietUntil) || n.now.Sub(n.quietFrom) < staleAfter
}
