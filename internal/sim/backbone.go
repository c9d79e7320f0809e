package sim

import (
	"bytes"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/locks"
)

// backbone is the table of names, behind a network that delays, loses and repeats.
type backbone struct {
	*cluster
	table     *locks.Table
	downUntil time.Time
}

// courier is what a seat keeps in memory of its dealings with the backbone.
type courier struct {
	locks.Exchange        // with the requests that the table is not known to have
	mark           uint64 // the last that it is known to have
	due, repeating bool
}

// tellBackbone takes the Locks of a commit.
func (s *seat) tellBackbone(x locks.Exchange) {
	c := &s.life.courier
	c.Seat, c.Heard, c.Requests, c.due = x.Seat, x.Heard, append(c.Requests, x.Requests...), true
	s.exchange()
}

// exchange makes one trip to the table, and further ones for as long as anything is unanswered.
func (s *seat) exchange() {
	l, b := s.life, s.backbone
	c := &l.courier
	x := locks.Exchange{Seat: c.Seat, Heard: c.Heard, Requests: slices.Clone(c.Requests)}
	b.carry(s, func() {
		reply := b.apply(x)
		b.carry(s, func() {
			if s.life == l {
				c.take(reply)
				s.post(func(e *engine.Engine) { e.Arbitrated(reply) })
			}
		})
	})
	if !c.repeating {
		c.repeating = true
		s.later(s.within(300*time.Millisecond), func() {
			if c.repeating = false; c.due {
				s.exchange()
			}
		})
	}
}

func (c *courier) take(reply locks.Reply) {
	c.Requests = slices.DeleteFunc(c.Requests, func(r locks.Request) bool { return r.Number <= reply.Mark })
	if reply.Mark >= c.mark { // an older one cannot tell that nothing waits
		c.mark, c.due = reply.Mark, reply.More || len(c.Requests) > 0
	}
}

// carry delivers in any order, and any number of times.
func (b *backbone) carry(s *seat, arrive func()) {
	if b.now.Before(b.downUntil) || b.now.Before(s.cutOffUntil) || b.chance(b.faults.lostTrips) {
		b.seen["lost exchange"] = true
		return
	}
	b.after(b.frameTime(), arrive)
	if b.chance(b.faults.repeats) {
		b.seen["repeated exchange"] = true
		b.after(b.within(3*time.Second), arrive)
	}
}

func (b *backbone) apply(x locks.Exchange) locks.Reply {
	if len(x.Requests) > 0 && b.chance(5) {
		b.restore()
	}
	mark := b.table.Peek(x.Seat, x.Heard).Mark
	reply := b.table.Apply(x)
	for _, r := range x.Requests {
		if r.Number > mark {
			b.logf("the backbone takes from peer%d %+v", x.Seat, r)
			b.seen["withdrawal"] = b.seen["withdrawal"] || r.Kind == locks.Withdraw
		}
	}
	if slices.ContainsFunc(reply.Verdicts, func(v locks.Verdict) bool { return v.Victim }) {
		b.seen["deadlock"] = true
	}
	return reply
}

// restore replaces the table by its snapshot, as a voter that restarts does.
func (b *backbone) restore() {
	snapshot := b.table.Snapshot()
	table, err := locks.Restore(snapshot)
	if err != nil || !bytes.Equal(table.Snapshot(), snapshot) {
		violated("the table does not survive a snapshot: %v", err)
	}
	b.table, b.seen["snapshot"] = table, true
}

func (b *backbone) loseQuorum(*seat) {
	b.logf("the backbone has no quorum")
	b.seen["outage"], b.downUntil = true, b.now.Add(b.within(4*time.Second))
}
