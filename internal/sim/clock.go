package sim

import (
	"math/rand/v2"
	"time"

	"github.com/tidwall/btree"
)

// clock orders all that happens in a run, and is its one source of chance.
type clock struct {
	*rand.Rand
	now    time.Time
	events *btree.BTreeG[event]
	added  uint64
}

type event struct {
	at     int64
	order  uint64
	happen func()
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newClock(seed uint64) *clock {
	earlier := func(a, b event) bool { return a.at < b.at || a.at == b.at && a.order < b.order }
	return &clock{Rand: rand.New(rand.NewPCG(seed, 2)), now: epoch, events: btree.NewBTreeGOptions(earlier, btree.Options{NoLocks: true})}
}

func (c *clock) after(d time.Duration, happen func()) {
	c.added++
	c.events.Set(event{c.now.Add(d).UnixNano(), c.added, happen})
}

// step lets the next event happen, and reports false if there is none.
func (c *clock) step() bool {
	next, ok := c.events.PopMin()
	if ok {
		c.now = time.Unix(0, next.at).UTC()
		next.happen()
	}
	return ok
}

func (c *clock) chance(percent int) bool { return c.IntN(100) < percent }

// within returns a time from a hundredth of most up to most. Short ones are the likelier.
func (c *clock) within(most time.Duration) time.Duration {
	f := c.Float64()
	return time.Duration(float64(most) * (0.01 + 0.99*f*f))
}

func pick[T any](c *clock, from ...T) T { return from[c.IntN(len(from))] }
