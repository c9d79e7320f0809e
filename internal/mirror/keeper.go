package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// pollEvery is how often a keeper with a partner, or in need of one, looks at them.
	pollEvery = 250 * time.Millisecond
	// DefaultChunk is how many bytes of a seat are copied at a time.
	DefaultChunk = 512 << 10
)

// Peer is the peer around a keeper. No method blocks.
type Peer interface {
	// Start says that a seat may run on a volume, and Stop that its copy is superseded.
	Start(wire.Seat, kv.Volume)
	Stop(wire.Seat)
	// Landed says that the batch last appended is on every disk that the seat has.
	Landed(wire.Seat)
	// Quit asks a seat to end its work here, and reports whether its last batch has landed.
	Quit(wire.Seat) bool

	Send(seating.Peer, *Packet)
	// Want asks for a session, and Fresh reports whether there is one that was heard from a moment ago.
	Want(seating.Peer)
	Fresh(seating.Peer) bool
	// Consult asks the backbone for its chart. If it answers, the keeper gets Reseat and Consulted.
	Consult()
	// Propose tries once to change the chart.
	Propose(seating.Change)
	Warn(string)
}

// Config is what a Keeper needs.
type Config struct {
	Self  seating.Peer
	Peer  Peer
	Disk  kv.Disk
	Nonce uint64 // random, so that the streams of two runs of a peer differ
	Chunk int    // 0: DefaultChunk
}

// Keeper has all the copies on one peer. Its driver calls SetClock before each group of events, Review
// after it and when Due, and commits what Cut returns.
type Keeper struct {
	Config
	chart  seating.Chart
	copies []*seatCopy
	absent []seating.Placement // that name this peer, which has no copy of them

	now      time.Time
	steady   time.Time // advances with now, and never goes back
	nextPoll time.Time // zero if there is nothing to watch

	lastVolume kv.Volume
	drops      []kv.Change
	cuts       uint64
	commits    uint64
	cutAt      time.Time

	partial map[seating.Peer]parts
	search
}

// New takes up the copies on a disk. None runs before the first Reseat.
func New(config Config, now time.Time) (*Keeper, error) {
	config.Chunk = cmp.Or(config.Chunk, DefaultChunk)
	k := &Keeper{Config: config, now: now, steady: now, partial: map[seating.Peer]parts{}}
	k.shunned = map[seating.Peer]time.Time{}
	for _, volume := range k.Disk.Volumes() {
		c := &seatCopy{keeper: k, volume: volume, store: k.Disk.Reader(volume)}
		var err error
		if c.Label, err = ReadLabel(c.store); err != nil {
			panic(damaged(fmt.Errorf("volume %d has no readable label: %w", volume, err)))
		}
		c.saved, k.lastVolume, k.copies = c.Label, volume, append(k.copies, c)
	}
	return k, nil
}

// SetClock sets the clock.
func (k *Keeper) SetClock(now time.Time) {
	k.steady, k.now = k.steady.Add(max(0, now.Sub(k.now))), now
}

// Due returns when Review is next needed, if ever.
func (k *Keeper) Due() (time.Time, bool) {
	return k.now.Add(k.nextPoll.Sub(k.steady)), !k.nextPoll.IsZero()
}

func (k *Keeper) pollSoon() { k.nextPoll = k.steady }

func (k *Keeper) since(t time.Time) time.Duration { return k.steady.Sub(t) }

func (k *Keeper) newStream() uint64 {
	k.Nonce++
	return k.Nonce
}

// Reseat takes a chart that is no older than the last, also across restarts.
func (k *Keeper) Reseat(chart seating.Chart) {
	k.chart, k.absent = chart, nil
	for _, c := range slices.Clone(k.copies) {
		p, _ := chart.Placement(c.Seat)
		switch {
		case c.Sealed && p.Epoch == c.Epoch+1 && p.Primary == k.Self:
			c.succeed(p)
		case chart.Gone(c.Seat), p.Epoch > c.Epoch, p.Seat != 0 && p.Epoch == c.Epoch && (p.Primary != c.Source || !p.Involves(k.Self)):
			k.drop(c)
		}
	}
	for _, p := range chart.Seats {
		if !p.Involves(k.Self) {
			continue
		}
		c := k.current(p.Seat)
		if c == nil && p.Epoch == 0 && (p.Open() || k.leaving()) {
			c = k.found(p)
		}
		switch {
		case c == nil && p.Open():
			k.absent = append(k.absent, p)
		case c != nil && c.lead == nil && p.Primary == k.Self:
			c.takeLead()
		}
	}
	k.pollSoon()
}

func (k *Keeper) leaving() bool {
	self, _ := k.chart.Member(k.Self)
	return self.Leaving
}

func (k *Keeper) found(p seating.Placement) *seatCopy {
	return k.add(Label{Seat: p.Seat, Source: k.Self, Complete: true})
}

func (k *Keeper) add(label Label) *seatCopy {
	k.lastVolume++
	c := &seatCopy{Label: label, keeper: k, volume: k.lastVolume, store: k.Disk.Reader(k.lastVolume)}
	k.copies = append(k.copies, c)
	c.write()
	return c
}

func (k *Keeper) drop(c *seatCopy) {
	if c.lead != nil && c.lead.running {
		k.Peer.Stop(c.Seat)
	}
	c.dropped, k.drops = true, append(k.drops, kv.Change{Volume: c.volume, Drop: true})
	k.copies = slices.DeleteFunc(slices.Clone(k.copies), func(other *seatCopy) bool { return other == c })
}

func (k *Keeper) find(seat wire.Seat, epoch uint64, source seating.Peer) *seatCopy {
	for _, c := range k.copies {
		if c.Seat == seat && c.Epoch == epoch && c.Source == source {
			return c
		}
	}
	return nil
}

// current returns the copy that the chart names, or nil.
func (k *Keeper) current(seat wire.Seat) *seatCopy {
	p, _ := k.chart.Placement(seat)
	if c := k.find(seat, p.Epoch, p.Primary); c != nil && c.Complete {
		return c
	}
	return nil
}

// Wake has a seat opened, by this peer or its primary, if it is not open yet.
func (k *Keeper) Wake(seat wire.Seat) {
	switch p, placed := k.chart.Placement(seat); {
	case !placed || p.Open():
	case p.Primary != k.Self:
		k.send(p.Primary, Packet{Kind: kindWake, Seat: seat})
	case k.current(seat) == nil:
		k.found(p).takeLead()
		k.pollSoon()
	}
}

// Receive takes a packet from a member. An error means that it is malformed.
func (k *Keeper) Receive(from seating.Peer, p *Packet) error {
	p, err := k.assemble(from, p)
	if p == nil {
		return err
	}
	placement, _ := k.chart.Placement(p.Seat)
	switch c := k.current(p.Seat); {
	case k.chart.Gone(p.Seat): // no later chart would supersede a copy of it
	case p.Kind == kindWake && placement.Primary == k.Self:
		k.Wake(p.Seat)
	case p.Kind == kindChunk && p.Epoch > placement.Epoch:
		k.stage(from, p)
	case p.Kind == kindStaged && c != nil:
		c.staged(from, p)
	case p.Kind == kindOutdated, p.Epoch > placement.Epoch && p.Kind != kindStaged:
		k.Peer.Consult()
	case p.Kind == kindChunk, p.Epoch < placement.Epoch:
		k.send(from, Packet{Kind: kindOutdated, Seat: p.Seat})
	case c == nil || from != c.partner():
	case p.Kind == kindResign:
		if k.since(c.resignedAt) >= resignationLife { // or two that both resign would answer each other without end
			k.pollSoon()
		}
		c.resignedAt, k.shunned[from] = k.steady, k.steady
	case c.Sealed:
	case c.lead != nil:
		c.answered(p)
	default:
		c.follow(p)
	}
	return nil
}

// SessionChanged says that a session with a peer has begun or ended, so packets may have been lost.
func (k *Keeper) SessionChanged(peer seating.Peer) {
	delete(k.partial, peer)
	for _, c := range k.copies {
		if c.lead != nil && c.partner() == peer {
			c.unlevel()
		}
		if c.move != nil && c.move.target == peer && !c.move.copied {
			c.move = nil
		}
	}
	if !k.nextPoll.IsZero() {
		k.pollSoon()
	}
}

// Review does what has become due.
func (k *Keeper) Review() {
	if k.nextPoll.IsZero() || k.steady.Before(k.nextPoll) {
		return
	}
	k.nextPoll = time.Time{}
	watching := len(k.absent) > 0
	for _, p := range k.absent {
		k.resign(p)
	}
	for _, c := range k.copies {
		if c == k.current(c.Seat) {
			watching = c.poll() || watching
		}
	}
	if k.leaving() && !slices.ContainsFunc(k.chart.Seats, func(p seating.Placement) bool { return p.Involves(k.Self) }) {
		k.Peer.Propose(seating.Change{Depart: k.Self})
		watching = true
	}
	if watching && k.nextPoll.IsZero() {
		k.nextPoll = k.steady.Add(pollEvery)
	}
}

// Dirty reports whether Cut has anything to commit or send.
func (k *Keeper) Dirty() bool {
	return len(k.drops) > 0 || slices.ContainsFunc(k.copies, func(c *seatCopy) bool { return c.commit > k.cuts || c.backfillDue() })
}

// Committing reports whether changes have been cut that are not Committed yet.
func (k *Keeper) Committing() bool { return k.cuts > k.commits }

// Cut returns the changes to commit atomically, if there are any. The last ones must be Committed.
func (k *Keeper) Cut() []kv.Change {
	changes := k.drops
	k.drops = nil
	for _, c := range k.copies {
		if c.backfillDue() {
			c.sendAppend(nil)
		}
		if c.commit > k.cuts {
			changes = append(changes, c.cut())
		}
	}
	if len(changes) > 0 {
		k.cuts, k.cutAt = k.cuts+1, k.steady
	}
	return changes
}

// Committed says that the changes last cut are durable, and that the disk shows them.
func (k *Keeper) Committed() {
	k.commits++
	for _, c := range k.copies {
		c.runDeferred()
		c.proceed()
	}
}
