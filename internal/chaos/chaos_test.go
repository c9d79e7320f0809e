//go:build linux

package chaos

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

var (
	seed       = flag.Uint64("seed", 1, "picks the faults and the transfers")
	faultCount = flag.Int("faults", 20, "how many faults TestTransfersSurviveFaults causes")
	peerCount  = flag.Int("peers", 5, "how many peers there are")
)

func TestMain(m *testing.M) { testbed.Main(m) }

func TestTransfersSurviveFaults(t *testing.T) {
	c := newCluster(t)
	t.Logf("-seed %d -faults %d -peers %d", *seed, *faultCount, *peerCount)
	l := newLoad(c, ordinary, mirrored)
	faults := schedule(*seed, *faultCount, len(c.peers))
	began := time.Now()
	stop := l.steadily(c.peers, func(*transfer) {})
	c.inflict(faults, func(number int) {
		l.fault.Store(int64(number))
		if number%100 == 0 {
			t.Logf("%d faults: %d instances have finished, %d are under way", number, l.finished.Load(), l.open.Load())
		}
	})
	l.fault.Store(0)
	stop()
	if t.Failed() {
		return
	}
	byKind := map[string]int{}
	for _, f := range faults {
		byKind[f.name]++
	}
	t.Logf("%d faults in %v: %v", len(faults), time.Since(began).Round(time.Second), byKind)
	l.settle(len(faults))
}

func TestTheMinorityKeepsStartingAndFinishingOrdinaryInstances(t *testing.T) {
	c := newCluster(t)
	l := newLoad(c, ordinary)
	minority, majority := c.peers[len(c.peers)-2:], c.peers[:len(c.peers)-2]
	if voters := c.voters(); slices.Contains(voters, minority[0].name) && slices.Contains(voters, minority[1].name) {
		minority, majority = c.peers[:2], c.peers[2:]
	}
	local := func(t *transfer) { // keys and names need the backbone
		if t.failover, t.keyed = ordinary, false; t.shape.isolated {
			t.shape = plain
		}
	}
	c.note("split off " + minority[0].name + " and " + minority[1].name)
	heal := split(100, minority, majority)
	before, _ := c.ledger.books()

	// The first calls may be handed to peers that were heard a moment ago, and wait for them.
	stop := l.steadily(minority, local)
	l.awaitFinishes(40, "in the minority")
	stop()
	var later []*story
	for range 40 {
		later = append(later, l.launch(minority, local))
	}
	if !l.await(func() bool { return !slices.ContainsFunc(later, func(s *story) bool { return !s.ended.Load() }) }) {
		t.Error("the minority does not finish all that it starts")
	}
	requests, _ := c.ledger.books()
	for _, r := range requests[len(before):] {
		if r.Peer != minority[0].name && r.Peer != minority[1].name {
			t.Fatalf("the split leaks: %s made a call of transfer %d", r.Peer, r.Transfer)
		}
	}
	c.note("healed")
	heal()
	l.settle(0)
}
