package mirror

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
)

// chunksInFlight lets the two peers read, send and commit at the same time.
const chunksInFlight = 8

// move is an attempt, on a sealed copy, to begin the next epoch with a certain standby.
type move struct {
	target  seating.Peer // 0: none
	stream  uint64
	serial  uint64 // of the last chunk that was sent
	staged  uint64 // of the last that the target has
	next    string // the key that the next chunk begins with, or "" after the last
	copied  bool
	movedAt time.Time // when it last got on
	heardAt time.Time // when the target was last fresh
}

// Consulted says that the backbone has just answered. Only then is a copy sealed, since that stops its
// seat until the backbone has made a swap.
func (k *Keeper) Consulted() {
	for _, c := range k.copies {
		if c == k.current(c.Seat) && !c.Sealed && c.shouldMove() {
			c.Sealed = true
			c.whenDurable(k.pollSoon)
		}
	}
}

func (c *seatCopy) pursueMove() {
	k, m := c.keeper, c.move
	if !c.durable() {
		return
	}
	if m != nil && m.target != 0 {
		if k.Peer.Want(m.target); k.Peer.Fresh(m.target) {
			m.heardAt = k.steady
		}
		_, member := k.chart.Member(m.target)
		if !member || k.since(m.heardAt) > searchTime || !m.copied && k.since(m.movedAt) > stallLimit {
			k.shunned[m.target], c.move, m = k.steady, nil, nil
		}
	}
	switch {
	case m == nil:
		c.beginMove()
	case m.copied:
		c.swap()
	}
	// The partner may be able to do what this peer cannot.
	if m = c.move; m == nil || m.copied && k.since(m.movedAt) > patience {
		k.resign(c.placement())
		k.Peer.Consult()
	}
}

func (c *seatCopy) beginMove() {
	k := c.keeper
	target, found := c.nextStandby()
	if !found {
		return
	}
	c.move = &move{target: target, stream: k.newStream(), next: live.start(), copied: target == 0, movedAt: k.steady, heardAt: k.steady}
	if target == 0 {
		c.swap()
	} else {
		c.sendChunks()
	}
}

// sendChunks sends the first by itself, since the target may have a whole copy already.
func (c *seatCopy) sendChunks() {
	for m := c.move; m.next != "" && m.serial < m.staged+min(m.staged+1, chunksInFlight); {
		c.sendChunk()
	}
}

func (c *seatCopy) sendChunk() {
	k, m := c.keeper, c.move
	m.serial++
	p := Packet{Kind: kindChunk, Seat: c.Seat, Epoch: c.Epoch + 1, Stream: m.stream, Serial: m.serial, Number: c.Number}
	p.Writes, m.next = live.read(c.store, m.next, k.Chunk)
	p.Complete = m.next == ""
	k.send(m.target, p)
}

func (c *seatCopy) staged(from seating.Peer, p *Packet) {
	m := c.move
	if m == nil || m.copied || from != m.target || p.Stream != m.stream || p.Serial <= m.staged || p.Serial > m.serial {
		return
	}
	if m.staged, m.copied, m.movedAt = p.Serial, p.Complete, c.keeper.steady; m.copied {
		c.swap()
	} else {
		c.sendChunks()
	}
}

func (c *seatCopy) swap() {
	c.keeper.Peer.Propose(seating.Change{Swap: &seating.Swap{Seat: c.Seat, Epoch: c.Epoch + 1, Primary: c.keeper.Self, Standby: c.move.target}})
}

// succeed makes a sealed copy the primary of the epoch that its swap has begun.
func (c *seatCopy) succeed(p seating.Placement) {
	c.Epoch, c.Source, c.Sealed, c.Backfill = p.Epoch, p.Primary, false, ""
	c.move, c.watch = nil, watch{}
	c.write()
	c.takeLead()
}
