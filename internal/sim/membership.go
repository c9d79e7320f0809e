package sim

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

func (p *peer) member() bool {
	_, member := p.chart().Member(p.id)
	return member
}

// stays is false for a peer that has died, was removed or is leaving.
func (p *peer) stays() bool {
	m, member := p.chart().Member(p.id)
	return member && !m.Leaving && !p.dead
}

func (c *cluster) staying() []*peer {
	return slices.DeleteFunc(slices.Clone(c.peers), func(p *peer) bool { return !p.stays() })
}

// goAway announces an absence, and mostly keeps it.
func (p *peer) goAway() {
	d := p.spell()
	p.seen["away"] = true
	p.backbone.change(seating.Change{Away: &seating.Absence{Peer: p.id, Until: p.localTime().Add(d).UnixNano()}})
	if p.chance(50) {
		p.soon(d, func() { p.backbone.change(seating.Change{Away: &seating.Absence{Peer: p.id}}) })
	}
	if p.chance(70) {
		p.crashFor(p.within(2 * d))
	}
}

// mayGo uses up one of the run's fates, unless no peer would stay.
func (c *cluster) mayGo(peers ...*peer) bool {
	if c.faults.fates == 0 || !slices.ContainsFunc(c.staying(), func(p *peer) bool { return !slices.Contains(peers, p) }) {
		return false
	}
	c.faults.fates--
	return true
}

func (p *peer) leave() {
	if p.stays() && p.mayGo(p) {
		p.backbone.change(seating.Change{Leave: p.id})
		p.bequeath()
	}
}

// die ends a peer for good. The operator removes it soon, or only once all else is done.
func (p *peer) die() {
	if !p.mayGo(p) {
		return
	}
	p.logf("%s dies", p.name)
	p.weigh(p)
	p.dead, p.seen["death"] = true, true
	p.crash()
	p.bequeath()
	if p.chance(40) {
		p.soon(8*time.Second, func() { p.expel(p) })
	}
}

func (p *peer) remove() { p.removeWith(nil) }

// removeSeveral also removes the standby of the peer's mirrored seat, or any other.
func (p *peer) removeSeveral() {
	other := pick(p.clock, p.peers...)
	if standby := p.placement(p.life.mirror).Standby; standby != 0 && p.chance(60) {
		other = p.peer(standby)
	}
	p.removeWith([]*peer{other})
}

// removeWith removes peers that may be alive, and then go on until they learn of it.
func (p *peer) removeWith(others []*peer) {
	if all := append(others, p); p.member() && p.mayGo(all...) {
		p.weigh(all...)
		p.seen["removal of a live peer"] = true
		p.expel(all...)
		for _, gone := range all {
			gone.bequeath()
		}
	}
}

// aimAtInquiry may remove a peer that runs a call, and let only the instance's home hear of that at once.
// The token then leaves the peer, for one that still trusts it, after the home has begun to look for it.
func (p *peer) aimAtInquiry(a *attempt) {
	home := p.peer(p.placement(ident.Home(a.Instance)).Primary)
	if p.faults.shots == 0 || p.faults.fates == 0 || p == home || a.seat.Mirrored() || len(p.peers) < 3 || !p.chance(10) {
		return
	}
	p.faults.shots--
	p.later(0, func() {
		p.remove()
		for _, other := range p.peers {
			other.adriftUntil = p.now.Add(2 * time.Second)
		}
		home.adriftUntil, p.stalledUntil = p.now, p.now.Add(100*time.Millisecond+p.within(time.Second))
	})
}

func (c *cluster) expel(peers ...*peer) {
	var change seating.Change
	for _, p := range peers {
		if p.member() && !slices.Contains(change.Remove, p.id) {
			change.Remove = append(change.Remove, p.id)
		}
	}
	if change.Remove != nil {
		c.crashed, c.seen["removal of several"] = true, c.seen["removal of several"] || len(change.Remove) > 1
		for _, p := range c.peers {
			if c.now.Before(c.healed) && c.chance(30) { // the news comes unevenly
				p.adriftUntil = c.now.Add(time.Second + c.within(4*time.Second))
			}
		}
		c.backbone.change(change)
	}
}

// weigh notes if the loss of some peers is more than failover promises to survive: one at a time,
// and the next only when every seat has got over the last.
func (c *cluster) weigh(going ...*peer) {
	gone := func(id seating.Peer) bool { return id == 0 || c.peer(id).dead || !c.peer(id).member() }
	first := !slices.ContainsFunc(c.peers, func(p *peer) bool { return gone(p.id) })
	c.overwhelmed = c.overwhelmed || len(going) > 1
	for _, s := range c.chart().Seats {
		if s.Seat.Mirrored() && !first {
			c.overwhelmed = c.overwhelmed || s.Open() && (gone(s.Primary) || gone(s.Standby)) || slices.ContainsFunc(c.copiesOf(s), (*seatCopy).sealed)
		}
	}
}

// promised reports whether every instance with failover must go on without an operator.
func (c *cluster) promised() bool { return !c.overwhelmed && len(c.staying()) >= 2 }

// bequeath has other peers provide what only this one did. The census is left as it is.
func (p *peer) bequeath() {
	for _, o := range p.offers {
		if o.withdrawn || o.Service == model.Census || slices.ContainsFunc(p.staying(), func(other *peer) bool {
			theirs := other.offer(o.Service)
			return theirs != nil && !theirs.withdrawn && len(theirs.Labels) >= len(o.Labels)
		}) {
			continue
		}
		heir := pick(p.clock, p.staying()...)
		if heir.offer(o.Service) == nil {
			heir.offers = append(heir.offers, offer{Offer: o.Offer})
		}
		theirs := heir.offer(o.Service)
		theirs.Labels, theirs.withdrawn, theirs.listedAt = o.Labels, false, time.Time{}
		heir.world.holdFragments()
		heir.provide()
		p.gossip(o.Service)
	}
}

// invite has a new peer join, which provides the same as this one.
func (p *peer) invite() {
	if !p.mayGo() {
		return
	}
	newcomer := p.addPeer()
	p.seen["join"], newcomer.known = true, p.backbone.edition
	for _, o := range p.offers {
		if o.Service != model.Census && !o.withdrawn {
			newcomer.offers = append(newcomer.offers, offer{Offer: o.Offer})
		}
	}
	newcomer.world.holdFragments()
	newcomer.boot()
}
