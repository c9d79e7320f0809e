package seats

import (
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
)

func TestTimersThatComeDueTogetherWaitForASlowCommit(t *testing.T) {
	const sleepers = 10_000
	r := newRig(t)
	for range sleepers {
		r.start("nap")
	}
	r.step()
	r.now = r.now.Add(time.Minute)
	h, largest := r.hosts[1], 0
	for range 100 {
		for range 100 { // the disk takes its time
			h.Tick(r.now)
		}
		changes := h.Cut()
		if len(changes) == 0 {
			break
		}
		largest = max(largest, len(changes[0].Writes))
		r.commit(1, changes)
		h.Committed()
	}
	store := r.disks[1].Reader(r.disks[1].Volumes()[0])
	for inst := range engine.Select(store, engine.Filter{Process: "nap", Active: true}) {
		t.Fatalf("%s sleeps on", inst.ID)
	}
	if largest < 1000 || largest > 2*sleepers { // each takes four
		t.Errorf("the largest commit has %d writes", largest)
	}
}
