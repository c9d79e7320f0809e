package sim

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
)

const (
	// patience is how long the healed cluster has to finish. It is less than a call waits for a provider.
	patience  = 50 * time.Minute
	maxEvents = 3_000_000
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

// spread adds a few seats, some of them homes, and gives each service to one or two. It boots none.
func (c *cluster) spread(services ...string) {
	for range pick(c.clock, 1, 2, 3, 3, 4, 5) {
		c.addSeat()
	}
	c.homes = c.seats[:min(len(c.seats), pick(c.clock, 1, 2, 3))]
	for _, service := range services {
		for _, n := range c.Perm(len(c.seats))[:min(len(c.seats), pick(c.clock, 1, 2))] {
			c.seats[n].offers = append(c.seats[n].offers, offer{Offer: call.Offer{Service: service, Concurrency: pick(c.clock, 1, 4, 64)}})
		}
	}
	for _, s := range c.seats {
		if slices.Contains(c.homes, s) {
			s.world.holdWholePlans()
		} else {
			s.world.holdFragments()
		}
	}
}

// unleash begins the faults, which heal after a while.
func (c *cluster) unleash(faulty time.Duration) {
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

// play runs until the faults have healed and nothing is left to do. It calls operate now and then.
func (c *cluster) play(healed time.Time, operate func()) {
	var patrol time.Time
	for events, audited := 0, 0; ; events++ {
		if !c.now.Before(patrol) {
			if c.now.After(healed) && c.pending == 0 && c.settled() {
				return
			}
			if c.written > audited {
				c.audit()
			}
			operate()
			wait := c.within(time.Second + max(0, c.now.Sub(healed))/4)
			patrol, audited = c.now.Add(wait), c.written
			c.after(wait, func() {})
		}
		if c.now.Sub(healed) > patience || events > maxEvents {
			violated("no end after %s and %d events:\n%s", c.now.Sub(epoch), events, c.leftovers())
		}
		c.step()
	}
}

func (c *cluster) instances() (all []*engine.Instance) {
	for _, home := range c.homes {
		all = slices.AppendSeq(all, engine.Newest(&home.store, "", "", true, true))
	}
	return all
}

// launch starts an instance, again if a crash has lost it, and then tells its id.
func (s *seat) launch(start engine.Start, within time.Duration, started func(id string)) {
	s.soon(within, func() {
		id := ""
		s.pending++
		s.request(func(e *engine.Engine) { id = e.Start(start).ID }, func(durable bool) {
			if s.pending--; durable || engine.Exists(&s.store, id) {
				started(id)
			} else {
				s.launch(start, time.Second, started)
			}
		})
	})
}
