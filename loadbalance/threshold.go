package loadbalance

import "math/bits"

// Crossed reports whether a provider's figures have passed a threshold since it published them.
// For load the thresholds are idle, each quarter up to full, and each doubling beyond; for the time
// that calls take, a doubling or a halving.
func Crossed(published, now Candidate) bool {
	return published.level() != now.level() || now.Took > 2*published.Took || now.Took < published.Took/2
}

func (c Candidate) level() int {
	concurrency := max(1, c.Concurrency)
	switch {
	case c.Calls == 0:
		return 0
	case c.Calls < concurrency:
		return 1 + 4*c.Calls/concurrency
	}
	return 4 + bits.Len(uint(c.Calls/concurrency))
}
