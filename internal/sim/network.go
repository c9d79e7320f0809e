package sim

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	latency = 2 * time.Millisecond
	// A session is stale after this much silence, and ends after the second.
	staleAfter  = 1200 * time.Millisecond
	silentAfter = 5 * time.Second
)

// kindAppend is the number under which package mirror sends a batch.
const kindAppend = 3

// straggler is the last batch that was sent for a seat. It may turn up in the next session, where it
// does the most harm: just ahead of the first new one.
type straggler struct {
	session *session
	data    []byte
}

// session carries envelopes both ways in order until it is cut. Each end learns of its beginning and
// its end in its own time.
type session struct {
	*clock
	ways [2]way
}

// way is one direction of a session.
type way struct {
	from, to   *peer
	lastDue    time.Time
	cutAt      time.Time
	quietFrom  time.Time
	quietUntil time.Time
}

func (n *session) wayTo(p *peer) *way {
	if n.ways[0].to == p {
		return &n.ways[0]
	}
	return &n.ways[1]
}

func (p *peer) admits(other *peer) bool {
	_, member := p.known.Member(other.id)
	return member && p.life != nil && !p.life.frozen && !p.now.Before(p.mutedUntil[other])
}

func (p *peer) reaches(other *peer) bool { return p.admits(other) && other.admits(p) }

// errand reports whether none of that name is under way, and if so counts one as under way for a while.
func (p *peer) errand(name any, lasts time.Duration) bool {
	l := p.life
	if l.errands[name] {
		return false
	}
	l.errands[name] = true
	p.after(lasts, func() { delete(l.errands, name) })
	return true
}

func (p *peer) dial(other *peer) {
	l := p.life
	if p.sessions[other] != nil || l.errands[other] {
		return
	}
	l.errands[other] = true
	p.later(p.within(10*latency), func() {
		if p.sessions[other] == nil && p.reaches(other) {
			p.connect(other)
		}
		if p.life != l || p.sessions[other] != nil {
			delete(l.errands, other)
			return
		}
		p.later(p.within(time.Second), func() {
			if delete(l.errands, other); p.sessions[other] == nil {
				p.hear(other, func(h *seats.Host) { h.Unreachable(other.id) })
			}
		})
	})
}

// hear posts what the transport says of another peer, unless that is no member.
func (p *peer) hear(other *peer, event func(*seats.Host)) {
	if _, member := p.known.Member(other.id); member {
		p.post(event)
	}
}

func (p *peer) connect(other *peer) {
	n, listener := &session{clock: p.clock, ways: [2]way{{from: p, to: other}, {from: other, to: p}}}, other.life
	n.carry(other, func() {
		// As in the transport, a session that its opener has given up cannot follow a later one.
		if other.life == listener && p.reaches(other) && p.sessions[other] == n {
			other.attach(p, n)
		} else {
			n.cut(latency)
		}
	})
	p.attach(other, n)
}

// attach makes a session the present one with a peer, in place of any other.
func (p *peer) attach(other *peer, n *session) {
	if old := p.sessions[other]; old != nil {
		old.cut(latency)
		p.detach(other, old)
	}
	if p.life == nil {
		n.cut(latency)
		return
	}
	p.sessions[other] = n
	p.hear(other, func(h *seats.Host) { h.Connected(other.id) })
}

func (p *peer) detach(other *peer, n *session) {
	if p.sessions[other] == n {
		delete(p.sessions, other)
		p.hear(other, func(h *seats.Host) { h.Disconnected(other.id) })
	}
}

// send puts envelopes on the present sessions, which may be newer than they are. Those for one peer
// mostly arrive together.
func (p *peer) send(sends []seats.Send) {
	var bundle [][]byte
	for i := range sends {
		s := &sends[i]
		if s.Frame != nil {
			p.checkFrame(s.Frame)
		}
		to, data := p.peer(s.To), wire.Encode(&s.Envelope)
		n := p.sessions[to]
		if s.Mirror != nil && s.Mirror.Kind == kindAppend && n != nil {
			if old := p.appended[s.Mirror.Seat]; old.session != nil && old.session != n && p.chance(70) {
				bundle, p.seen["straggler"] = append(bundle, old.data), true
			}
			p.appended[s.Mirror.Seat] = straggler{n, data}
		}
		switch {
		case n == nil, s.Urgent() && p.chance(p.faults.lostStops):
		case s.Urgent():
			p.after(p.frameTime(), func() { n.arrive(to, func() { to.receive(p, n, data) }) })
		case s.Frame != nil && p.chance(p.faults.repeats):
			bundle = append(bundle, data, data)
		default:
			bundle = append(bundle, data)
		}
		if envelopes := bundle; len(bundle) > 0 && (i+1 == len(sends) || sends[i+1].To != s.To || p.chance(25)) {
			n.carry(to, func() { to.receive(p, n, envelopes...) })
			bundle = nil
		}
	}
}

func (p *peer) receive(from *peer, n *session, envelopes ...[]byte) {
	if p.sessions[from] != n {
		return
	}
	p.hear(from, func(h *seats.Host) {
		for _, data := range envelopes {
			var envelope seats.Envelope
			err := wire.Decode(data, &envelope)
			if err == nil {
				err = h.Receive(from.id, envelope)
			}
			if err != nil {
				violated("%s cannot read an envelope: %v", p.name, err)
			}
		}
	})
}

// carry makes something arrive at one end after all that was sent there before it.
func (n *session) carry(to *peer, deliver func()) {
	w := n.wayTo(to)
	if !w.cutAt.IsZero() && !n.now.Before(w.cutAt) {
		return
	}
	wait := max(to.frameTime(), w.lastDue.Sub(n.now), w.quietUntil.Sub(n.now))
	w.lastDue = n.now.Add(wait)
	n.after(wait, func() { n.arrive(to, deliver) })
}

func (n *session) arrive(to *peer, deliver func()) {
	if w := n.wayTo(to); w.cutAt.IsZero() || n.now.Before(w.cutAt) {
		deliver()
	}
}

// cut loses what has not nearly arrived. The ends notice within the given time.
func (n *session) cut(noticed time.Duration) {
	for i := range n.ways {
		n.sever(&n.ways[i], n.within(noticed))
	}
}

// cutOneWay loses what goes to one end, until that gives the session up for its silence.
func (n *session) cutOneWay(to *peer) {
	n.sever(n.wayTo(to), silentAfter)
	n.after(silentAfter, func() { n.cut(pick(n.clock, latency, silentAfter)) })
}

func (n *session) sever(w *way, noticed time.Duration) {
	if w.cutAt.IsZero() {
		w.cutAt = n.now.Add(n.within(latency))
		n.after(latency+noticed, func() { w.to.detach(w.from, n) })
	}
}

// hush holds back what goes to one end, which ends the session if that takes too long.
func (n *session) hush(to *peer, d time.Duration) {
	w := n.wayTo(to)
	if !n.now.Before(w.quietUntil) {
		w.quietFrom = n.now
	}
	if until := n.now.Add(d); until.After(w.quietUntil) {
		w.quietUntil = until
	}
	if w.quietUntil.Sub(w.quietFrom) > silentAfter {
		n.after(max(0, w.quietFrom.Add(silentAfter).Sub(n.now)), func() { n.cut(latency) })
	} else if w.quietUntil.Sub(w.quietFrom) >= staleAfter {
		n.after(w.quietUntil.Sub(n.now), func() { to.post((*seats.Host).Heard) })
	}
}

func (n *session) freshAt(p *peer) bool {
	w := n.wayTo(p)
	return (w.cutAt.IsZero() || n.now.Sub(w.cutAt) < staleAfter) && (!n.now.Before(w.quietUntil) || n.now.Sub(w.quietFrom) < staleAfter)
}
