package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// callPatience is how long a replica's call waits for an answer. A slow one may come later.
const callPatience = 3 * time.Second

var errNoAnswer = errors.New("no answer")

func (r *replicas) lag(usual time.Duration, slowPercent int) time.Duration {
	if r.chance(slowPercent) {
		return r.within(2 * time.Second)
	}
	return r.within(usual)
}

// admits is the gate of the two hosts.
func (h *holder) admits(other *holder) bool {
	return h != other && h.IsMember(other.id) && other.IsMember(h.id)
}

// carry makes something arrive at another peer, unless it is lost.
func (h *holder) carry(to *holder, arrive func(*holderLife)) {
	switch {
	case h.now.Before(h.cutUntil[to]) && h.now.Before(to.cutUntil[h]):
		h.seen["partition"] = true
	case h.now.Before(h.cutUntil[to]):
		h.seen["one-way partition"] = true
	case h.chance(h.rates.lost):
		h.seen["lost message"] = true
	case h.admits(to):
		h.after(h.lag(2*time.Millisecond, h.rates.slow), func() {
			if to.life != nil {
				arrive(to.life)
			}
		})
	}
}

// mayConnect leaves half of the reunions to repair alone.
func (h *holder) mayConnect(other *holder) {
	if h.life != nil && other.life != nil && h.admits(other) && h.chance(50) {
		h.life.core.Connected(other.id)
		other.life.core.Connected(h.id)
	}
}

func (l *holderLife) ListenTo(topics []string) { l.listening = topics }

func (l *holderLife) Send(topic string, news replica.News) (listeners []transport.PeerID) {
	for _, other := range l.holders {
		if other.life != nil && l.admits(other) && slices.Contains(other.life.listening, topic) {
			listeners = append(listeners, other.id)
			l.whisper(other, news)
		}
	}
	return listeners
}

// whisper delivers gossip, which the listener may pass on, or hear again much later.
func (h *holder) whisper(to *holder, news replica.News) {
	h.carry(to, func(l *holderLife) {
		h.seen["gossiped stamp"] = h.seen["gossiped stamp"] || len(news.Stamps) > 0
		l.core.Overheard(answering{}, h.id, news)
		if h.chance(h.rates.repeated) {
			h.seen["repeated gossip"] = true
			h.after(h.within(5*time.Second), func() { pick(h.clock, h, to).whisper(pick(h.clock, h.holders...), news) })
		}
	})
}

// answering is the link of work that calls nobody.
type answering struct{ replica.Link }

// Notify has nothing to wait for, since a holder's user looks at each change as it is made.
func (answering) Notify() error { return nil }
func (*errand) Notify() error   { return nil }

func (e *errand) Compare(peer transport.PeerID, request replica.CompareRequest) (reply replica.CompareReply, err error) {
	err = e.call(peer, func(l *holderLife) { reply = l.core.ServeCompare(answering{}, e.owner.id, request) })
	return reply, err
}

func (e *errand) Trade(peer transport.PeerID, request replica.TradeRequest) (reply replica.TradeReply, err error) {
	err = e.call(peer, func(l *holderLife) { reply = l.core.ServeTrade(answering{}, request) })
	return reply, err
}

func (e *errand) call(peer transport.PeerID, serve func(*holderLife)) error {
	l, to := e.owner, e.owner.find(peer)
	answered := e.await(func(done func(bool)) {
		l.carry(to, func(server *holderLife) {
			serve(server)
			to.carry(l.holder, func(*holderLife) { done(true) })
		})
		l.later(callPatience/10+l.within(callPatience), func() { done(false) })
	})
	if l.core.SetDown(peer, !answered); !answered {
		return errNoAnswer
	}
	return nil
}
