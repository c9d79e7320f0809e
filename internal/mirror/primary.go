package mirror

import (
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// lease is how long after sending a batch that was acknowledged a primary may start calls. It is
// shorter than a standby's patience, so a peer that thaws does not start what has gone on elsewhere.
const lease = 2 * time.Second

// lead is the primary's end of an epoch.
type lead struct {
	running bool
	owed    bool // the seat waits for its batch to land

	levelled bool
	unacked  bool
	sentAt   time.Time // the Hello or Append that is not answered yet
	leasedAt time.Time
	backfill string // the standby lacks the history from this key on

	behind, ahead bool // of the standby, by more than a batch: one of the two is an old copy
}

func (c *seatCopy) placement() seating.Placement {
	p, _ := c.keeper.chart.Placement(c.Seat)
	return p
}

// partner returns the other peer of the copy's placement, or 0.
func (c *seatCopy) partner() seating.Peer { return c.keeper.partnerIn(c.placement()) }

func (k *Keeper) partnerIn(p seating.Placement) seating.Peer {
	if p.Primary == k.Self {
		return p.Standby
	}
	return p.Primary
}

func (c *seatCopy) takeLead() {
	if c.lead == nil {
		c.lead = &lead{}
	}
	c.lead.sentAt, c.lead.levelled, c.lead.backfill, c.lead.ahead = c.keeper.steady, false, "", false
	c.unlevel()
	c.proceed()
}

// unlevel closes the stream. The next poll opens another.
func (c *seatCopy) unlevel() {
	l := c.lead
	if l.settled() {
		l.sentAt = c.keeper.steady
	}
	c.stream, c.serial, l.levelled, l.unacked = c.keeper.newStream(), 0, c.partner() == 0, false
}

func (l *lead) settled() bool { return l.levelled && !l.unacked }

// proceed starts the seat, or lands its batch, if every copy has all there is.
func (c *seatCopy) proceed() {
	switch l := c.lead; {
	case l == nil || c.dropped || c.Sealed || !l.settled() || !c.durable() || !c.placement().Open():
	case !l.running:
		l.running = true
		c.keeper.Peer.Start(c.Seat, c.volume)
	case l.owed:
		l.owed = false
		c.keeper.Peer.Landed(c.Seat)
	}
}

func (c *seatCopy) idle() bool {
	return c.lead != nil && c.lead.running && !c.lead.owed && !c.Sealed && c.lead.settled()
}

func (c *seatCopy) backfillDue() bool { return c.idle() && c.lead.backfill != "" }

// Idle reports whether a running seat may Append.
func (k *Keeper) Idle(seat wire.Seat) bool { return k.current(seat).idle() }

// Leased reports whether a running seat can be sure enough that it has not been taken over.
func (k *Keeper) Leased(seat wire.Seat) bool {
	c := k.current(seat)
	return !c.Sealed && (c.partner() == 0 || k.since(c.lead.leasedAt) < lease)
}

// Stalled reports whether a running seat's batches will not land soon.
func (k *Keeper) Stalled(seat wire.Seat) bool {
	c := k.current(seat)
	return c.Sealed || !c.lead.levelled || c.lead.unacked && k.since(c.lead.sentAt) > lease
}

// Append takes a seat's next batch, and may land it at once. One with no writes still goes to the
// standby, whose answer shows that the seat was not taken over.
func (k *Keeper) Append(seat wire.Seat, writes []kv.Write) {
	c := k.current(seat)
	switch c.lead.owed = true; {
	case c.partner() == 0:
		c.write(writes...)
	case len(writes) > 0:
		c.writeBatch(writes)
		fallthrough
	default:
		c.sendAppend(writes)
	}
	c.proceed()
}

// sendAppend adds history that is no newer than the writes, which the standby makes after it.
func (c *seatCopy) sendAppend(writes []kv.Write) {
	k, l := c.keeper, c.lead
	c.serial++
	p := c.packet(kindAppend)
	p.History, l.backfill = history.read(c.store, l.backfill, k.Chunk)
	p.Writes, p.Backfill, l.unacked, l.sentAt = writes, l.backfill, true, k.steady
	k.send(c.partner(), p)
}

func (c *seatCopy) answered(p *Packet) {
	switch l := c.lead; {
	case p.Stream != c.stream:
	case p.Kind == kindAck && l.unacked && p.Serial == c.serial:
		l.unacked, l.leasedAt = false, l.sentAt
	case p.Kind == kindStatus && !l.levelled:
		c.level(p)
	}
	c.proceed()
}

// level gives the shorter copy the last batch of the longer.
func (c *seatCopy) level(status *Packet) {
	l, stream := c.lead, c.stream
	switch {
	case status.Number == c.Number:
	case status.Number == c.Number+1 && !l.running && len(status.Writes) > 0:
		c.writeBatch(status.Writes)
	case status.Number+1 == c.Number && (!c.durable() || c.store.Get(lastKey) != nil):
		l.unacked = true
		defer c.whenDurable(func() {
			if c.stream == stream && !c.Sealed {
				c.sendAppend(c.lastBatch())
			}
		})
	default:
		if !l.behind && !l.ahead {
			c.keeper.Peer.Warn(fmt.Sprintf("seat %d has batch %d here and %d at its standby, so one of them runs on an old copy "+
				"of its data folder; the newer goes on", c.Seat, c.Number, status.Number))
		}
		l.behind, l.ahead = status.Number > c.Number, status.Number < c.Number
		return
	}
	l.levelled, l.backfill = true, status.Backfill
}
