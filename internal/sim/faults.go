package sim

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/kv"
)

// maxSkew bounds how far a clock is off. Twice that and all faults still fit in a gather's time.
const maxSkew = 20 * time.Second

// faults says how hostile the world is. Its zero value is a healed one. Numbers are percentages.
type faults struct {
	slowCommits int
	slowFrames  int
	repeats     int // of frames, and of trips to the backbone
	lostStops   int
	lostGossip  int
	lostTrips   int           // to and from the backbone
	lateChanges int           // of the chart
	blows       []func(*peer) // to pick from
	blowEvery   time.Duration
	provoked    int // in thousandths
	aftershocks int // blows to the two peers of a new epoch
	shots       int // how many more heavy blows are aimed at a peer that has just got a token
	fates       int // how many more peers may join or go
}

func (c *cluster) chooseFaults() {
	rate := func() int { return pick(c.clock, 0, 0, 3, 25) }
	c.faults = faults{
		slowCommits: rate(), slowFrames: rate(), repeats: rate(), lostStops: 3 * rate(), lostGossip: 3 * rate(), lostTrips: rate(),
		lateChanges: 2 * rate(), aftershocks: pick(c.clock, 0, 10, 50), fates: pick(c.clock, 0, 1, 1, 2, 4),
		blowEvery: pick(c.clock, 300*time.Millisecond, 2*time.Second, 5*time.Second), provoked: pick(c.clock, 0, 10, 30, 100),
	}
	blows := []func(*peer){
		(*peer).crash, (*peer).crash, (*peer).crash, (*peer).restart, (*peer).outage, (*peer).outage, (*peer).freeze, (*peer).freeze,
		(*peer).loseSession, (*peer).stallSession, (*peer).cutOff, (*peer).partition, (*peer).loseBackbone, (*peer).loseQuorum,
		(*peer).breakServices, (*peer).jumpClock, (*peer).stallDisk, (*peer).goAway,
	}
	if c.faults.fates > 0 {
		blows = append(blows, (*peer).leave, (*peer).leave, (*peer).die, (*peer).die, (*peer).remove, (*peer).removeSeveral, (*peer).invite)
	}
	c.faults.shots = pick(c.clock, 0, 1, 3)
	share := pick(c.clock, 25, 55)
	c.faults.blows = slices.DeleteFunc(blows, func(func(*peer)) bool { return !c.chance(share) })
}

// strike deals blows to peers until the faults are healed.
func (c *cluster) strike() {
	c.after(c.within(3*c.faults.blowEvery), func() {
		if len(c.faults.blows) > 0 {
			pick(c.clock, c.peers...).suffer()
			c.strike()
		}
	})
}

// provoke may follow what a peer has just done with a blow, since those that come at such a moment
// have the most to destroy.
func (p *peer) provoke() {
	if p.IntN(1000) < p.faults.provoked {
		p.later(p.within(4*time.Millisecond), p.suffer)
	}
}

// aim may follow a commit that stores a token with one of the blows that move or lose a seat. By
// chance alone, most of those would hit a peer that has nothing to do.
func (p *peer) aim(changes []kv.Change) {
	if p.faults.shots == 0 || !p.chance(10) || !slices.ContainsFunc(changes, func(change kv.Change) bool {
		return slices.ContainsFunc(change.Writes, func(w kv.Write) bool { return w.Value != nil && w.Key[:1] == tableWork })
	}) {
		return
	}
	p.faults.shots--
	p.later(p.within(4*time.Millisecond), func() {
		pick(p.clock, p.freezeLong, p.freezeLong, p.freezeLong, p.outage, p.cutOff, p.die, p.remove, p.removeSeveral, p.leave)()
	})
}

// aimAtLease may freeze a peer whose mirrored seat has calls that wait for their turn.
func (p *peer) aimAtLease(a *attempt) {
	if p.faults.shots == 0 || !a.seat.Mirrored() {
		return
	}
	queued := 0
	for range kv.Prefixed(p.store(a.seat), tableQueue) {
		queued++
	}
	if queued > len(p.life.running) && p.chance(50) {
		p.faults.shots--
		p.later(p.within(a.takes), p.freezeLong)
	}
}

func (p *peer) suffer() {
	if p.life != nil && len(p.faults.blows) > 0 {
		pick(p.clock, p.faults.blows...)(p)
	}
}

// spell returns how long a fault lasts. Half of them are long enough for a seat to be moved.
func (c *cluster) spell() time.Duration {
	if c.chance(50) {
		return c.within(3 * time.Second)
	}
	return 5*time.Second + c.within(7*time.Second)
}

func (p *peer) restart() {
	if !p.life.draining {
		p.shutDown(p.within(2 * time.Second))
	}
}

func (p *peer) outage() { p.crashFor(3*time.Second + p.within(9*time.Second)) }

func (p *peer) freeze() { p.freezeFor(p.spell(), p.chance(30)) }

func (p *peer) freezeLong() { p.freezeFor(5*time.Second+p.within(4*time.Second), p.chance(40)) }

// freezeFor stops the peer's turns, and its input queues up. Its clock goes on, unless it is suspended
// as a virtual machine can be.
func (p *peer) freezeFor(d time.Duration, suspended bool) {
	l := p.life
	if l.frozen {
		return
	}
	p.logf("%s freezes for %s", p.name, d)
	l.frozen, p.seen["freeze"] = true, true
	began := p.now
	for _, other := range p.peers {
		if n := p.sessions[other]; n != nil {
			n.hush(other, d)
		}
	}
	p.later(d, func() {
		if l.frozen = false; suspended && p.skew-d > -maxSkew {
			p.skew, p.skewed, p.setBackAt = p.skew-d, true, p.now
		}
		if p.setBackAt.After(began) { // the peer reads its clock only now
			p.setBackAt = p.now
		}
		p.turn()
	})
}

func (p *peer) loseSession() {
	if other := pick(p.clock, p.peers...); p.sessions[other] != nil {
		p.logf("the session of %s and %s breaks", p.name, other.name)
		p.seen["broken session"] = true
		p.sessions[other].cut(20 * time.Millisecond)
	}
}

func (p *peer) stallSession() {
	if other, d := pick(p.clock, p.peers...), p.within(silentAfter); p.sessions[other] != nil {
		p.sessions[other].hush(p, d)
		p.sessions[other].hush(other, d)
	}
}

// cutOff parts a peer from all others, and mostly from the backbone too.
func (p *peer) cutOff() {
	until := p.now.Add(p.spell())
	p.logf("%s is cut off", p.name)
	p.seen["partition"] = true
	for _, other := range p.peers {
		p.mute(other, until)
		other.mute(p, until)
	}
	if p.chance(70) {
		p.adriftUntil = until
	}
}

// partition parts two peers, one way or both.
func (p *peer) partition() {
	other, until, both := pick(p.clock, p.peers...), p.now.Add(p.spell()), p.chance(40)
	p.logf("what %s sends to %s is lost; the other way too: %t", p.name, other.name, both)
	p.seen["one-way partition"] = p.seen["one-way partition"] || !both && p.sessions[other] != nil
	if p.mute(other, until); both {
		other.mute(p, until)
	}
}

func (p *peer) mute(to *peer, until time.Time) {
	p.mutedUntil[to] = until
	for _, n := range []*session{p.sessions[to], to.sessions[p]} {
		if n != nil {
			n.cutOneWay(to)
		}
	}
}

func (p *peer) loseBackbone() {
	p.logf("%s cannot reach the backbone", p.name)
	p.seen["adrift"], p.adriftUntil = true, p.now.Add(p.spell())
}

func (p *peer) loseQuorum() {
	p.logf("the backbone has no quorum")
	p.seen["no quorum"], p.backbone.downUntil = true, p.now.Add(p.within(4*time.Second))
}

func (p *peer) breakServices() { p.brokenUntil = p.now.Add(p.within(3 * time.Second)) }

func (p *peer) jumpClock() {
	skew := p.within(maxSkew) * pick[time.Duration](p.clock, -1, 1)
	if skew < p.skew {
		p.setBackAt, p.seen["clock set back"] = p.now, true
	} else {
		p.seen["clock set forward"] = true
	}
	p.logf("the clock of %s is off by %s", p.name, skew)
	p.skew, p.skewed = skew, true
	clear(p.life.paced)
	p.later(p.within(time.Second), p.turn) // a driver looks at its clock that often
}

func (p *peer) stallDisk() {
	p.stalledUntil, p.seen["stalled disk"] = p.now.Add(p.spell()), true
	p.logf("the disk of %s stalls for %s", p.name, p.stalledUntil.Sub(p.now))
}

func (c *cluster) downtime() time.Duration { return c.delay(200*time.Millisecond, 25, 5*time.Second) }

func (c *cluster) commitTime() time.Duration {
	return c.delay(3*time.Millisecond, c.faults.slowCommits, 300*time.Millisecond)
}

func (c *cluster) frameTime() time.Duration {
	return c.delay(latency, c.faults.slowFrames, 300*time.Millisecond)
}

func (c *cluster) gossipTime() time.Duration {
	return c.delay(10*latency, c.faults.lostGossip, repairTime)
}

func (c *cluster) delay(usual time.Duration, percent int, slow time.Duration) time.Duration {
	if c.chance(percent) {
		return c.within(slow)
	}
	return c.within(usual)
}
