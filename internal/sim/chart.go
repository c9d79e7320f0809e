package sim

import (
	"encoding/json"
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// edition is one version of the chart.
type edition struct {
	seating.Chart
	number int
}

// tenure is one epoch of a seat.
type tenure struct {
	seating.Placement
	began time.Time
	batch uint64 // the number of the last one from before it
}

func (c *cluster) chart() *seating.Chart { return &c.backbone.Chart }

// placement returns where a seat is, or last was.
func (c *cluster) placement(seat wire.Seat) seating.Placement {
	if r := c.record(seat); r != nil {
		return r.tenures[len(r.tenures)-1].Placement
	}
	return seating.Placement{}
}

func (c *cluster) lost(seat wire.Seat) bool {
	_, lost := c.chart().Loss(seat)
	return lost
}

// change commits a change of the chart, if it is one.
func (b *backbone) change(change seating.Change) {
	next, refusal := b.Apply(change)
	if refusal != nil || next.Equal(b.Chart) {
		return
	}
	if b.trace != nil {
		text, _ := json.Marshal(change)
		b.logf("the chart takes %s", text)
	}
	switch {
	case change.Swap != nil:
		b.swapped(*change.Swap)
	case change.Retire != 0:
		b.checkRetirement(change.Retire)
	case change.Depart != 0:
		b.seen["departure"] = true
	}
	losses := next.Lost[len(b.Lost):]
	b.overwhelmed = b.overwhelmed || len(next.Staying()) < seating.FailoverPeers && change.Remove == nil
	b.publish(next)
	b.table.Forget(next.Gone)
	for _, loss := range losses {
		b.noteLoss(loss.Seat)
	}
	if change.Depart != 0 || change.Remove != nil {
		b.gossipAll()
	}
}

func (b *backbone) publish(next seating.Chart) {
	b.edition = edition{next, b.number + 1}
	for _, p := range next.Seats {
		r := b.record(p.Seat)
		if r == nil {
			r = &seatRecord{seat: p.Seat, swept: map[string]bool{}}
			b.records = append(b.records, r)
		}
		if len(r.tenures) == 0 || b.placement(p.Seat) != p {
			r.tenures = append(r.tenures, tenure{Placement: p, began: b.now, batch: r.batch})
		}
	}
	for _, p := range b.peers {
		p.followChart()
	}
}

func (b *backbone) swapped(swap seating.Swap) {
	b.checkSwap(swap)
	before := b.placement(swap.Seat)
	b.seen["new standby"] = b.seen["new standby"] || before.Standby != 0 && before.Primary == swap.Primary
	b.seen["third epoch"] = b.seen["third epoch"] || swap.Epoch > 3
	b.seen["swap of a dead peer"] = b.seen["swap of a dead peer"] || b.peer(swap.Primary).life == nil
	if old := b.peer(before.Primary); before.Primary != swap.Primary {
		b.crashed, b.seen["takeover"] = true, true
		old.loseCallsOf(swap.Seat)
	}
	for _, id := range []seating.Peer{swap.Primary, swap.Standby} {
		if id != 0 && b.chance(b.faults.aftershocks) {
			b.after(b.within(300*time.Millisecond), b.peer(id).suffer)
		}
	}
}

// followChart has the peer learn of the present chart in its own time.
func (p *peer) followChart() {
	if latest := p.backbone.edition; p.life != nil && p.known.number < latest.number {
		p.later(p.gossipTime(), func() {
			if p.now.Before(p.adriftUntil) {
				p.later(p.adriftUntil.Sub(p.now), p.followChart)
			} else {
				p.learn(latest, func(*seats.Host) {})
			}
		})
	}
}

// learn stores a chart unless it has a newer one. A peer that is no member stops for good.
func (p *peer) learn(news edition, then func(*seats.Host)) {
	if _, member := news.Member(p.id); !member && news.number > p.known.number {
		p.logf("%s learns that it is no member", p.name)
		p.dead = true
		p.stop(0)
		return
	}
	p.post(func(h *seats.Host) {
		if news.number > p.known.number {
			p.known = news
			h.Reseat(news.Chart)
		}
		then(h)
	})
}

func (p *peer) consult() {
	if l, b := p.life, p.backbone; p.errand("consult", p.within(500*time.Millisecond)) {
		b.carry(p, func() {
			latest := b.edition
			b.carry(p, func() {
				if p.life == l {
					p.learn(latest, (*seats.Host).Consulted)
				}
			})
		})
	}
}

// propose sends a change, which may count long after its sender has died.
func (p *peer) propose(change seating.Change) {
	b := p.backbone
	if !p.errand(string(wire.Encode(change)), p.within(time.Second)) {
		return
	}
	if change.Swap != nil && p.chance(p.faults.aftershocks/5) {
		p.later(p.within(latency), p.outage)
	}
	b.carry(p, func() {
		if b.chance(b.faults.lateChanges) {
			b.seen["late change"] = true
			b.soon(10*time.Second, func() { b.change(change) })
		} else {
			b.change(change)
		}
	})
}
