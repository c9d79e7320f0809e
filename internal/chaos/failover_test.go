//go:build linux

package chaos

import (
	"slices"
	"testing"
)

// The victim founded the cluster, so the backbone most likely loses its leader too.
func TestFailoverInstancesOutliveAPeerThatIsKilledForGood(t *testing.T) {
	c := newCluster(t)
	l := newLoad(c, mirrored)
	victim := c.peers[0]
	onlyMirrored := func(t *transfer) { t.failover = mirrored }
	stop := l.steadily(c.peers, onlyMirrored)
	l.awaitFinishes(20, "before the kill")
	stop()

	// With the answers held back, the victim dies as the home of every shape, and amid a call of its own.
	release := c.ledger.hold()
	before, _ := c.ledger.books()
	var homed []*story
	for _, s := range slices.Concat(shapes, shapes) {
		homed = append(homed, l.launch([]*peer{victim}, func(t *transfer) { t.shape, t.failover, t.keyed = s, mirrored, false }))
	}
	if !l.await(func() bool {
		requests, _ := c.ledger.books()
		return slices.ContainsFunc(requests[len(before):], func(r request) bool { return r.Peer == victim.name }) &&
			!slices.ContainsFunc(homed, func(s *story) bool { return !s.begun.Load() })
	}) {
		t.Fatal("the victim does not get to work")
	}
	c.note("kill " + victim.name + " for good")
	victim.kill()
	release()

	stop = l.steadily(c.peers, onlyMirrored)
	l.awaitFinishes(40, "after the kill")
	stop()
	l.mustDrain("after the kill")
	// History follows a seat after its live state. If it never does, the judge says what is missing.
	l.await(func() bool {
		listed := map[int]bool{}
		for _, instance := range l.list("") {
			listed[numberOf(instance)] = true
		}
		return !slices.ContainsFunc(l.stories, func(s *story) bool { return s.begun.Load() && !listed[s.Number] })
	})
	l.settle(0)
}
