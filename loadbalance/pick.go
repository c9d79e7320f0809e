// Package loadbalance decides when a provider publishes its load, and which provider gets a call.
// It has no clock or randomness of its own.
package loadbalance

import (
	"cmp"
	"time"
)

// Candidate is a provider that could take a call.
type Candidate struct {
	Rank        int // a lower rank wins whatever the load
	Calls       int // queued, running, and sent to it since its last report
	Concurrency int
	Cost        float64
	Took        time.Duration // how long its recent calls ran
	Local       bool
}

// Pick returns the index of the best candidate by "cost", by "latency", or else by load; -1 if there
// is none. Ties go to the less loaded, then stay local. Other ties rotate with turn, so that senders
// which see the same figures do not all choose the same provider.
func Pick(candidates []Candidate, prefer string, turn uint64) int {
	best := -1
	for n := range candidates {
		i := int((turn + uint64(n)) % uint64(len(candidates)))
		if best < 0 || compare(candidates[i], candidates[best], prefer) < 0 {
			best = i
		}
	}
	return best
}

func compare(a, b Candidate, prefer string) int {
	return cmp.Or(
		cmp.Compare(a.Rank, b.Rank),
		cmp.Compare(a.score(prefer), b.score(prefer)),
		cmp.Compare(a.load(0), b.load(0)),
		cmp.Compare(a.hops(), b.hops()),
	)
}

func (c Candidate) score(prefer string) float64 {
	switch prefer {
	case "cost":
		return c.Cost
	case "latency": // one more call waits for as many rounds as it overfills the provider
		return float64(c.Took) * max(1, c.load(1))
	}
	return 0
}

func (c Candidate) load(more int) float64 {
	return float64(c.Calls+more) / float64(max(1, c.Concurrency))
}

func (c Candidate) hops() int {
	if c.Local {
		return 0
	}
	return 1
}
