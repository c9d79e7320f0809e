//go:build linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"time"
)

// kind is one way to do harm.
type kind struct {
	name    string
	size    int  // how many; 0 is two or more, up to the largest minority
	process bool // it acts on the victims' processes, which can suffer only one such fault at a time
	cause   func(f fault, victims, others []*peer) (heal func())
}

var kinds = []*kind{
	{"kill", 1, true, kill},
	{"kill several", 0, true, kill},
	{"terminate", 1, true, func(_ fault, victims, _ []*peer) func() {
		victims[0].terminate()
		return victims[0].start
	}},
	{"freeze", 1, true, func(_ fault, victims, _ []*peer) func() {
		victims[0].signal(syscall.SIGSTOP)
		return func() { victims[0].signal(syscall.SIGCONT) }
	}},
	{"isolate", 1, false, func(_ fault, victims, others []*peer) func() { return split(100, victims, others) }},
	{"split", 0, false, func(_ fault, victims, others []*peer) func() { return split(100, victims, others) }},
	{"cut pair", 2, false, func(_ fault, victims, _ []*peer) func() { return split(100, victims[:1], victims[1:]) }},
	{"deafen", 1, false, func(_ fault, victims, others []*peer) func() { return drop(100, others, victims) }},
	{"mute", 1, false, func(_ fault, victims, others []*peer) func() { return drop(100, victims, others) }},
	{"lose packets", 0, false, func(f fault, victims, others []*peer) func() { return split(f.loss, victims, others) }},
}

func kill(_ fault, victims, _ []*peer) (heal func()) {
	for _, p := range victims {
		p.kill()
	}
	return func() {
		for _, p := range victims {
			p.start()
		}
	}
}

// drop loses a share of the packets in one direction.
func drop(percent int, from, to []*peer) (heal func()) {
	var addresses []string
	for _, p := range from {
		addresses = append(addresses, p.address)
	}
	var remedies []func()
	for _, p := range to {
		remedies = append(remedies, p.machine.Drop(percent, addresses...))
	}
	return func() {
		for _, remedy := range remedies {
			remedy()
		}
	}
}

// split loses a share of the packets between two sides.
func split(percent int, left, right []*peer) (heal func()) {
	there, back := drop(percent, left, right), drop(percent, right, left)
	return func() { there(); back() }
}

type fault struct {
	*kind
	pause, length time.Duration // since the one before began; until it is healed
	victims       []int
	loss          int // percent, for "lose packets"
}

// schedule deals faults in rounds, so that even a short run has every kind. In each round one lasts
// long enough for elections and takeovers, and at times for a voter's replacement. A third of those
// are left alone, since a takeover needs a quorum.
func schedule(seed uint64, count, peers int) []fault {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(least, most int) time.Duration {
		return time.Duration(least+random.IntN(most-least)) * time.Millisecond
	}
	var faults []fault
	var now, calm time.Duration
	busy := make([]time.Duration, peers) // until when each process suffers a fault
	for len(faults) < count {
		long := random.IntN(len(kinds))
		for i, k := range random.Perm(len(kinds)) {
			f := fault{kind: kinds[k], pause: calm + between(0, 1000), length: between(50, 1200), loss: 5 + random.IntN(45)}
			now, calm = now+f.pause, 0
			if i == long {
				f.length = between(5000, 12500)
				if random.IntN(3) == 0 {
					calm = f.length
				}
			}
			order := random.Perm(peers)
			if f.process {
				slices.SortStableFunc(order, func(a, b int) int { return int(max(busy[a], now) - max(busy[b], now)) })
			}
			size := f.size
			if size == 0 {
				size = max(2, 1+random.IntN((peers-1)/2))
			}
			f.victims = slices.Sorted(slices.Values(order[:size]))
			for _, victim := range f.victims {
				if f.process {
					busy[victim] = max(busy[victim], now) + f.length
				}
			}
			faults = append(faults, f)
		}
	}
	return faults[:count]
}

// inflict causes the faults, and returns once all are healed.
func (c *cluster) inflict(faults []fault, beginning func(number int)) {
	var running sync.WaitGroup
	defer running.Wait()
	for i, f := range faults {
		if time.Sleep(f.pause); c.t.Failed() {
			return
		}
		beginning(i + 1)
		running.Go(func() {
			var victims, others []*peer
			var names []string
			for i, p := range c.peers {
				if !slices.Contains(f.victims, i) {
					others = append(others, p)
					continue
				}
				victims, names = append(victims, p), append(names, p.name)
				if f.process {
					p.turn.Lock()
					defer p.turn.Unlock()
				}
			}
			c.note(fmt.Sprintf("fault %d: %s %v for %v", i+1, f.name, names, f.length))
			heal := f.cause(f, victims, others)
			time.Sleep(f.length)
			heal()
			c.note(fmt.Sprintf("fault %d is healed", i+1))
		})
	}
}
