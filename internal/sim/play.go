package sim

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

const (
	// patience is how long the healed cluster has to finish. It is less than a call waits for a provider.
	patience  = 55 * time.Minute
	maxEvents = 300_000
	// standstill is longer than any process waits for its own reasons.
	standstill  = model.GatherTimeout + 2*time.Minute
	longestLull = 15 * time.Second
)

// catch, when deferred, turns a broken promise or a panic of the engine into a run's error.
func catch(seed uint64, err *error) {
	switch cause := recover().(type) {
	case nil:
	case violation:
		*err = fmt.Errorf("seed %d: %s", seed, cause)
	default:
		*err = fmt.Errorf("seed %d: panic: %v\n%s", seed, cause, debug.Stack())
	}
}

// spread adds a few peers, some of them homes, and gives each service to one or two. It boots none.
func (c *cluster) spread(services ...string) {
	for range pick(c.clock, 1, 2, 3, 3, 3, 4, 4, 5) {
		c.addPeer()
	}
	c.homes = slices.Clone(c.peers[:min(len(c.peers), pick(c.clock, 1, 2, 3))])
	for _, service := range services {
		for _, n := range c.Perm(len(c.peers))[:min(len(c.peers), pick(c.clock, 1, 2))] {
			c.peers[n].offers = append(c.peers[n].offers, offer{Offer: call.Offer{Service: service, Concurrency: pick(c.clock, 1, 4, 64)}})
		}
	}
	for _, p := range c.peers {
		if slices.Contains(c.homes, p) {
			p.world.holdWholePlans()
		} else {
			p.world.holdFragments()
		}
	}
}

func (c *cluster) bootAll() {
	for _, p := range c.peers {
		p.known = c.backbone.edition
	}
	for _, p := range c.peers {
		p.boot()
	}
}

// unleash starts the peers and the faults, which heal after a while.
func (c *cluster) unleash(faulty time.Duration) {
	c.chunk, c.retain = pick(c.clock, 300, 2000, 20_000), pick(c.clock, time.Second, 5*time.Second, time.Hour, time.Hour)
	c.healed, c.overwhelmed, c.checksCalls = c.now.Add(faulty), len(c.peers) < seating.FailoverPeers, true
	if c.skewed = c.chance(20); c.skewed {
		for _, p := range c.peers {
			p.skew = c.within(maxSkew) * pick[time.Duration](c.clock, -1, 1)
		}
	}
	c.bootAll()
	c.chooseFaults()
	c.strike()
	c.after(faulty, func() { c.faults = faults{} })
}

// soon does something within a while, and keeps the run from ending before.
func (c *cluster) soon(within time.Duration, do func()) {
	c.pending++
	c.after(c.within(within), func() {
		c.pending--
		do()
	})
}

// lull draws out a wait the more, the longer a healed cluster has written nothing. Timers may always be
// late, and so polling costs little while a process waits for minutes.
func (c *cluster) lull(wait time.Duration) time.Duration {
	if c.healed.IsZero() || wait < 100*time.Millisecond {
		return wait
	}
	return max(wait, min(c.now.Sub(c.healed)/3, c.now.Sub(c.wroteAt)/3, longestLull))
}

// play runs until the faults have healed and nothing is left to do. It calls operate now and then, and
// judge at the end. Then it lets the retention pass.
func (c *cluster) play(operate, judge func()) Report {
	audited := 0
	patrol := func() {
		if c.written > audited {
			c.auditTokens()
		}
		audited = c.written
		operate()
		// Once a seat is lost the sweep waits, since a real retention outlasts the undoing of what that leaves.
		if c.now.Before(c.healed) && len(c.chart().Lost) == 0 {
			c.sweep(c.retain)
		}
	}
	c.runUntil(func() string { return "" }, patrol)
	if dead := slices.DeleteFunc(slices.Clone(c.peers), func(p *peer) bool { return !p.dead || !p.member() }); len(dead) > 0 {
		if c.promised() {
			c.runUntil(c.unfinished, patrol)
			c.seen["death without removal"] = true
		}
		c.overwhelmed, c.healed = c.overwhelmed || !c.promised(), c.now
		c.expel(dead...)
	}
	c.runUntil(c.unsettled, patrol)
	if !c.blind() {
		c.checkCopies()
		c.checkTable()
		judge()
		c.expire()
	}
	return Report{Digest: c.digest.Sum64(), Seen: c.seen}
}

func (c *cluster) checkTable() {
	if !c.backbone.table.Empty() {
		violated("all have ended, and the table has an owner or the names %+v", c.backbone.table.Locks())
	}
}

// runUntil runs past the faults, and until there is no reason to go on.
func (c *cluster) runUntil(reason func() string, patrol func()) {
	var due time.Time
	for events := 0; ; events++ {
		if !c.now.Before(due) {
			if c.blind() || c.now.After(c.healed) && reason() == "" {
				return
			}
			patrol()
			wait := 20*time.Millisecond + c.within(time.Second+min(max(0, c.now.Sub(c.healed))/4, 2*longestLull))
			due = c.now.Add(wait)
			c.after(wait, func() {})
		}
		if c.now.Sub(c.healed) > patience || events > maxEvents {
			violated("no end after %s and %d events: %s\n%s", c.now.Sub(epoch), events, reason(), c.leftovers())
		}
		c.step()
	}
}

// unfinished names an instance with failover that has not got over the death of a peer which is still a
// member. It may wait for that very peer, for a child, or for the names of an instance that does.
func (c *cluster) unfinished() string {
	for _, at := range c.chart().Seats {
		if at.Seat.Mirrored() && at.Open() && (c.peer(at.Primary).dead || at.Standby != 0 && c.peer(at.Standby).dead) {
			return fmt.Sprintf("seat %d still depends on a dead peer", at.Seat)
		}
	}
	for _, inst := range c.openInstances() {
		if ident.Home(inst.ID).Mirrored() && inst.Pending == nil && (c.now.Sub(c.wroteAt) < standstill ||
			!slices.ContainsFunc(c.holdings(inst.ID), func(h engine.Holding) bool {
				return strings.Contains(h.Reason, "where the call must run") || strings.HasPrefix(h.Reason, "its child") || h.Ticket != 0
			})) {
			return inst.ID + " has failover, and does not end"
		}
	}
	return ""
}
