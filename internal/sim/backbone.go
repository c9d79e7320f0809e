package sim

import (
	"bytes"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/locks"
)

// backbone is the chart, the table of names and the start keys, behind a network that delays, loses and repeats.
type backbone struct {
	*cluster
	edition
	table     *locks.Table
	keys      map[string]string          // the instance that has each
	granted   map[string]func(id string) // who waits to hear of that
	downUntil time.Time
}

func newBackbone(c *cluster) *backbone {
	return &backbone{cluster: c, table: locks.New(), keys: map[string]string{}, granted: map[string]func(string){}}
}

// claim asks for an instance's key until the seat has the answer.
func (p *peer) claim(h *hosted, inst *engine.Instance) {
	l, b, answered := p.life, p.backbone, false
	b.carry(p, func() {
		if b.keys[inst.Key] == "" {
			b.keys[inst.Key] = inst.ID
			b.granted[inst.Key](inst.ID)
		}
		won := b.keys[inst.Key] == inst.ID
		b.seen["key refused"] = b.seen["key refused"] || !won
		b.carry(p, func() {
			if answered = true; p.life == l {
				p.tell(h.seat, func(e *engine.Engine) { e.Claimed(inst.ID, won) })
			}
		})
	})
	p.later(time.Second, func() {
		if !answered && !h.stopped {
			p.claim(h, inst)
		}
	})
}

// courier is what a seat keeps in memory of its dealings with the backbone.
type courier struct {
	locks.Exchange        // with the requests that the table is not known to have
	mark           uint64 // the last that it is known to have
	due, repeating bool
}

// tellBackbone takes the Locks of a commit.
func (p *peer) tellBackbone(h *hosted, x locks.Exchange) {
	c := &h.courier
	c.Seat, c.Heard, c.Requests, c.due = x.Seat, x.Heard, append(c.Requests, x.Requests...), true
	p.exchange(h)
}

// exchange makes one trip to the table, and further ones for as long as anything is unanswered.
func (p *peer) exchange(h *hosted) {
	l, b, c := p.life, p.backbone, &h.courier
	x := locks.Exchange{Seat: c.Seat, Heard: c.Heard, Requests: slices.Clone(c.Requests)}
	b.carry(p, func() {
		if b.Gone(x.Seat) {
			return
		}
		reply := b.arbitrate(x)
		b.carry(p, func() {
			if p.life == l && !h.stopped {
				c.take(reply)
				p.tell(h.seat, func(e *engine.Engine) { e.Arbitrated(reply) })
			}
		})
	})
	if !c.repeating {
		c.repeating = true
		p.later(p.within(p.lull(300*time.Millisecond)), func() {
			if c.repeating = false; c.due && !h.stopped {
				p.exchange(h)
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
func (b *backbone) carry(p *peer, arrive func()) {
	if b.now.Before(b.downUntil) || b.now.Before(p.adriftUntil) || b.chance(b.faults.lostTrips) {
		b.seen["lost exchange"] = true
		return
	}
	b.after(b.frameTime(), arrive)
	if b.chance(b.faults.repeats) {
		b.seen["repeated exchange"] = true
		b.after(b.within(3*time.Second), arrive)
	}
}

func (b *backbone) arbitrate(x locks.Exchange) locks.Reply {
	if len(x.Requests) > 0 && b.chance(5) {
		b.restore()
	}
	mark := b.table.Peek(x.Seat, x.Heard).Mark
	reply := b.table.Apply(x)
	for _, r := range x.Requests {
		if r.Number > mark {
			b.logf("the backbone takes from seat %d %+v", x.Seat, r)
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
