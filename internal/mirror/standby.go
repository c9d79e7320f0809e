package mirror

import "github.com/osiris-hdb/osiris/internal/seating"

// follow takes a packet from the primary, on a copy that is not sealed.
func (c *seatCopy) follow(p *Packet) {
	switch {
	case p.Kind == kindHello:
		if p.Stream != c.stream {
			c.stream, c.serial = p.Stream, 0
		}
		status := c.packet(kindStatus)
		status.Backfill = c.Backfill
		c.whenDurable(func() {
			if c.stream != p.Stream || c.serial > 0 { // the disk may have gone on since
				return
			}
			if status.Number == p.Number+1 {
				status.Writes = c.lastBatch()
			}
			c.keeper.send(c.Source, status)
		})
	case p.Kind == kindAppend && p.Stream == c.stream && p.Serial == c.serial+1 && p.Number-c.Number <= 1:
		c.serial, c.Backfill, c.followedAt = p.Serial, p.Backfill, c.keeper.steady
		if c.write(p.History...); p.Number > c.Number {
			c.writeBatch(p.Writes)
		}
		primary, ack := c.Source, c.packet(kindAck)
		c.whenDurable(func() { c.keeper.send(primary, ack) })
	}
}

// stage takes a chunk of a seat's live state for an epoch that may begin. A complete copy is never
// made anew, since a swap that names it may be on its way, and its source is sealed and cannot differ.
func (k *Keeper) stage(from seating.Peer, p *Packet) {
	c := k.find(p.Seat, p.Epoch, from)
	if p.Serial == 1 && (c == nil || !c.Complete && c.stream != p.Stream) {
		if c != nil {
			k.drop(c)
		}
		c = k.add(Label{Seat: p.Seat, Epoch: p.Epoch, Source: from, Number: p.Number, Backfill: history.start()})
		c.stream = p.Stream
	}
	switch {
	case c == nil:
		return
	case c.Complete:
	case p.Stream == c.stream && p.Serial == c.serial+1:
		c.serial, c.Complete = p.Serial, p.Complete
		c.write(p.Writes...)
	default:
		return
	}
	staged := Packet{Kind: kindStaged, Seat: p.Seat, Epoch: p.Epoch, Stream: p.Stream, Serial: p.Serial, Complete: c.Complete}
	c.whenDurable(func() { k.send(from, staged) })
}
