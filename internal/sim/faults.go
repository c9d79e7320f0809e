package sim

import "time"

// faults says how hostile the world is. Its zero value is a healed one. Numbers are percentages.
type faults struct {
	slowCommits int
	slowFrames  int
	repeats     int // of frames
	lostStops   int
	lostGossip  int
	lostTrips   int           // to and from the backbone
	blows       []func(*seat) // to pick from
	blowEvery   time.Duration
	provoked    int // in thousandths
}

func (c *cluster) chooseFaults() {
	rate := func() int { return pick(c.clock, 0, 0, 3, 25) }
	c.faults = faults{
		slowCommits: rate(), slowFrames: rate(), repeats: rate(), lostStops: 3 * rate(), lostGossip: 3 * rate(), lostTrips: rate(),
		blowEvery: pick(c.clock, 300*time.Millisecond, 2*time.Second, 5*time.Second), provoked: pick(c.clock, 0, 10, 30, 100),
	}
	blows := []func(*seat){
		(*seat).crash, (*seat).crash, (*seat).crash, (*seat).restart,
		(*seat).loseSession, (*seat).stallSession, (*seat).cutOff, (*seat).breakServices,
	}
	for _, blow := range blows {
		if c.chance(55) {
			c.faults.blows = append(c.faults.blows, blow)
		}
	}
}

// strike deals blows to seats until the faults are healed.
func (c *cluster) strike() {
	c.after(c.within(3*c.faults.blowEvery), func() {
		if len(c.faults.blows) > 0 {
			pick(c.clock, c.seats...).suffer()
			c.strike()
		}
	})
}

// provoke may follow what a seat has just done with a blow, since those that come at such a moment
// have the most to destroy.
func (s *seat) provoke() {
	if s.IntN(1000) < s.faults.provoked {
		s.later(s.within(4*time.Millisecond), s.suffer)
	}
}

func (s *seat) suffer() {
	if s.life != nil && len(s.faults.blows) > 0 {
		pick(s.clock, s.faults.blows...)(s)
	}
}

func (s *seat) restart() {
	if !s.life.draining {
		s.shutDown(s.within(2 * time.Second))
	}
}

func (s *seat) loseSession() {
	if n := s.sessions[pick(s.clock, s.seats...).id]; n != nil {
		s.logf("the session of %s and %s breaks", n.ends[0].name, n.ends[1].name)
		s.seen["broken session"] = true
		n.cut(20 * time.Millisecond)
	}
}

func (s *seat) stallSession() {
	if n := s.sessions[pick(s.clock, s.seats...).id]; n != nil {
		n.stall(s.within(silentAfter))
	}
}

func (s *seat) cutOff() {
	s.logf("%s is cut off", s.name)
	s.seen["partition"] = true
	s.cutOffUntil = s.now.Add(s.within(15 * time.Second))
	for _, peer := range s.seats {
		if n := s.sessions[peer.id]; n != nil {
			n.cut(silentAfter)
		}
	}
}

func (s *seat) breakServices() { s.brokenUntil = s.now.Add(s.within(3 * time.Second)) }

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
