package seating

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Change has one of its fields. Each is safe to repeat.
type Change struct {
	Swap   *Swap     `cbor:"1,keyasint,omitempty"`
	Retire wire.Seat `cbor:"2,keyasint,omitempty"` // an adopted seat that nothing refers to any more
	Away   *Absence  `cbor:"3,keyasint,omitempty"`
	Leave  Peer      `cbor:"4,keyasint,omitempty"` // begins to hand its seats over
	Depart Peer      `cbor:"5,keyasint,omitempty"` // has done so
	Remove []Peer    `cbor:"6,keyasint,omitempty"`
}

// Swap begins a seat's next epoch, unless another swap already has. Primary was the primary or the
// standby of the last one, has sealed it, and has given Standby a copy.
type Swap struct {
	Seat    wire.Seat `cbor:"1,keyasint"`
	Epoch   uint64    `cbor:"2,keyasint"` // the new one
	Primary Peer      `cbor:"3,keyasint"`
	Standby Peer      `cbor:"4,keyasint,omitempty"`
}

// Absence begins, prolongs or ends a planned absence.
type Absence struct {
	Peer  Peer  `cbor:"1,keyasint"`
	Until int64 `cbor:"2,keyasint,omitempty"` // 0: it is back
}

// Admit adds a member, with a plain and a mirrored seat.
func (c Chart) Admit(name string) (Chart, Peer) {
	c = c.clone()
	c.LastPlain = c.LastPlain.Next(false)
	m := Member{Peer: Peer(c.LastPlain), Name: name}
	c.Members, c.Former = append(c.Members, m), slices.DeleteFunc(c.Former, func(former string) bool { return former == name })
	c.addSeat(c.LastPlain, m)
	c.addMirror(m)
	return c, m.Peer
}

// Apply returns the chart after a change. A change that is refused, or is no news, returns it as it was.
func (c Chart) Apply(change Change) (Chart, *api.Error) {
	next := c.clone()
	var refusal *api.Error
	switch {
	case change.Swap != nil:
		next.swap(*change.Swap)
	case change.Retire != 0:
		next.Seats = slices.DeleteFunc(next.Seats, func(p Placement) bool { return p.Seat == change.Retire && p.Adopted })
	case change.Away != nil:
		if i, found := next.memberIndex(change.Away.Peer); found {
			next.Members[i].AwayUntil = change.Away.Until
		}
	case change.Leave != 0:
		refusal = next.leave(change.Leave)
	case change.Depart != 0:
		refusal = next.depart(change.Depart)
	default:
		refusal = next.remove(change.Remove)
	}
	if refusal != nil {
		return c, refusal
	}
	return next, nil
}

// Equal reports whether two charts say the same.
func (c Chart) Equal(other Chart) bool {
	return slices.Equal(c.Members, other.Members) && slices.Equal(c.Seats, other.Seats) && slices.Equal(c.Lost, other.Lost)
}

func (c Chart) clone() Chart {
	c.Members, c.Seats, c.Lost = slices.Clone(c.Members), slices.Clone(c.Seats), slices.Clone(c.Lost)
	c.Former = slices.Clone(c.Former)
	return c
}

func (c *Chart) addSeat(seat wire.Seat, m Member) {
	i, _ := c.seatIndex(seat)
	c.Seats = slices.Insert(c.Seats, i, Placement{Seat: seat, Origin: m.Peer, OriginName: m.Name, Primary: m.Peer})
}

func (c *Chart) addMirror(m Member) {
	c.LastMirrored = c.LastMirrored.Next(true)
	c.addSeat(c.LastMirrored, m)
}

func (c *Chart) has(peer Peer) bool {
	_, found := c.memberIndex(peer)
	return found
}

func (c *Chart) swap(s Swap) {
	i, found := c.seatIndex(s.Seat)
	if !found || !c.has(s.Primary) || s.Standby == s.Primary || s.Standby != 0 && !c.has(s.Standby) {
		return
	}
	p := &c.Seats[i]
	if s.Epoch != p.Epoch+1 || !p.Involves(s.Primary) {
		return
	}
	orphaned := !p.Adopted && s.Primary != p.Origin
	p.Epoch, p.Primary, p.Standby, p.Adopted = s.Epoch, s.Primary, s.Standby, p.Adopted || orphaned
	if origin, stays := c.Member(p.Origin); orphaned && stays && !origin.Leaving && s.Seat.Mirrored() {
		c.addMirror(origin)
	}
}

func (c *Chart) leave(peer Peer) *api.Error {
	i, found := c.memberIndex(peer)
	if !found {
		return nil
	}
	if c.Members[i].Leaving = true; len(c.Staying()) == 0 {
		return api.Errorf(api.CodeConflict, "%s is the last peer of its cluster, so there is none to hand over to; just stop it", c.Members[i].Name)
	}
	return nil
}

func (c *Chart) depart(peer Peer) *api.Error {
	c.Seats = slices.DeleteFunc(c.Seats, func(p Placement) bool { return p.Primary == peer && !p.Open() }) // it never held anything
	if m, found := c.Member(peer); found && slices.ContainsFunc(c.Seats, func(p Placement) bool { return p.Involves(peer) }) {
		return api.Errorf(api.CodeConflict, "%s has not handed over all its work yet", m.Name)
	}
	c.dismiss(peer)
	return nil
}

func (c *Chart) dismiss(peers ...Peer) {
	for _, peer := range peers {
		if i, found := c.memberIndex(peer); found {
			c.Former = append(c.Former, c.Members[i].Name)
			c.Members = slices.Delete(c.Members, i, i+1)
		}
	}
}

func (c *Chart) remove(peers []Peer) *api.Error {
	before := c.clone()
	if c.dismiss(peers...); len(c.Members) == 0 {
		return api.Errorf(api.CodeConflict, "a cluster cannot remove all of its peers")
	}
	c.Seats = slices.DeleteFunc(c.Seats, func(p Placement) bool {
		if c.has(p.Primary) || c.has(p.Standby) {
			return false
		}
		host, found := before.Member(p.Primary)
		if !found {
			host, _ = before.Member(p.Standby)
		}
		c.Lost = append(c.Lost, Loss{Seat: p.Seat, Host: host.Name}) // even if it never opened: its sponsor may have given out ids
		return true
	})
	return nil
}
