package scale

import (
	"maps"
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	latency    = time.Millisecond // of a frame, gossip or a commit
	meshDegree = 6                // gossipsub's
)

// clock runs events in order of time, and then of their scheduling.
type clock struct {
	now    time.Time
	events btree.Map[int64, []func()]
}

func (c *clock) after(wait time.Duration, event func()) {
	at := c.now.Add(max(0, wait)).UnixNano()
	earlier, _ := c.events.Get(at)
	c.events.Set(at, append(earlier, event))
}

func (c *clock) every(period time.Duration, event func()) {
	c.after(period, func() {
		event()
		c.every(period, event)
	})
}

func (c *clock) run(length time.Duration) {
	end := c.now.Add(length)
	for at, events, ok := c.events.Min(); ok && at <= end.UnixNano(); at, events, ok = c.events.Min() {
		c.events.Delete(at)
		c.now = time.Unix(0, at)
		for _, event := range events {
			event()
		}
	}
	c.now = end
}

// traffic counts messages.
type traffic struct {
	frames, metadata int // all
	backbone         int // those to or from a voter
	ordinary         int // those to or from an ordinary peer, for each end that is one
	reports          int // of load
	bytes            int // of those with the backbone
}

func (p *peer) count(kind *int, to *peer, message any) {
	*kind++
	for _, end := range []*peer{p, to} {
		if !end.voter {
			p.traffic.ordinary++
		}
	}
	if p.voter || to.voter {
		p.traffic.backbone++
		p.traffic.bytes += len(wire.Encode(message))
	}
}

// call counts a request and its reply.
func (p *peer) call(to *peer, request, reply any) {
	p.connect(to)
	p.count(&p.traffic.metadata, to, request)
	to.count(&p.traffic.metadata, p, reply)
}

func (p *peer) connect(to *peer) {
	_, connected := p.connections[to.number]
	p.connections[to.number], to.connections[p.number] = p.now, p.now
	if !connected {
		p.replica.Connected(to.id)
		to.replica.Connected(p.id)
	}
}

func (p *peer) connected(id transport.PeerID) bool {
	_, connected := p.connections[p.byID[id].number]
	return connected
}

func (p *peer) closeIdle() {
	for _, number := range slices.Sorted(maps.Keys(p.sessions)) {
		if p.connections[number] = p.now; p.now.Sub(p.sessions[number]) >= transport.IdleTime {
			delete(p.sessions, number)
			p.post(func(h *seats.Host) { h.Disconnected(number) })
		}
	}
	maps.DeleteFunc(p.connections, func(_ seating.Peer, used time.Time) bool { return p.now.Sub(used) >= transport.IdleTime })
}

func (p *peer) openSession(with *peer) {
	if _, open := p.sessions[with.number]; !open {
		p.connect(with)
		p.post(func(h *seats.Host) { h.Connected(with.number) })
		with.post(func(h *seats.Host) { h.Connected(p.number) })
	}
	p.sessions[with.number], with.sessions[p.number] = p.now, p.now
}

func (p *peer) sendFrame(to *peer, envelope seats.Envelope) {
	p.sessions[to.number], to.sessions[p.number] = p.now, p.now
	p.count(&p.traffic.frames, to, envelope)
	p.after(latency, func() { to.post(func(h *seats.Host) { p.must(h.Receive(p.number, envelope)) }) })
}

func (p *peer) Compare(id transport.PeerID, request replica.CompareRequest) (replica.CompareReply, error) {
	to := p.byID[id]
	reply := to.replica.ServeCompare(to, p.id, request)
	p.call(to, request, reply)
	return reply, nil
}

func (p *peer) Trade(id transport.PeerID, request replica.TradeRequest) (replica.TradeReply, error) {
	to := p.byID[id]
	reply := to.replica.ServeTrade(to, request)
	p.call(to, request, reply)
	return reply, nil
}

func (p *peer) ListenTo(topics []string) { p.listening = topics }

func (p *peer) Send(topic string, news replica.News) (listeners []transport.PeerID) {
	heard := map[*peer]bool{p: true}
	for _, to := range p.listeners(topic) {
		listeners = append(listeners, to.id)
		p.whisper(to, topic, news, heard)
	}
	return listeners
}

func (p *peer) listeners(topic string) (listeners []*peer) {
	for _, number := range slices.Sorted(maps.Keys(p.connections)) {
		if other := p.byNumber[number]; slices.Contains(other.listening, topic) {
			listeners = append(listeners, other)
		}
	}
	return listeners
}

func (p *peer) whisper(to *peer, topic string, news replica.News, heard map[*peer]bool) {
	p.count(&p.traffic.metadata, to, news)
	p.after(latency, func() {
		if heard[to] {
			return
		}
		heard[to] = true
		to.replica.Overheard(to, p.id, news)
		mesh := to.listeners(topic)
		for _, next := range mesh[:min(len(mesh), meshDegree)] {
			if next != p {
				to.whisper(next, topic, news, heard)
			}
		}
	})
}
