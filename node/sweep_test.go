package node

import (
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
)

func TestASweepReadsFewOfThoseThatStayAndTheNextGoesOn(t *testing.T) {
	n := start(t, loopback(t, "a", nil, echo("work")))
	deploy(t, n, `process "stays" {
  step "first" { service = "work" }
  wait "go" { signal = "go" }
}
process "many" {
  each "all" {
    items = range(input)
    start "one" { process = "stays" }
  }
}
process "ends" {
  step "first" { service = "work" }
}`)
	p, home := n.peer, n.peer.hosting.get(n.peer.plainSeat())
	journaled := func() (ids []string) {
		must(0, p.peek(home.seat, func(store kv.Reader) { ids = slices.Collect(engine.Journaled(store, "", "~")) }))
		return ids
	}
	const staying = 2*sweepBatch + 10
	finish(t, n, must(n.Start(t.Context(), "many", "", staying)))
	eventually(t, "all have taken a step", func() bool { return len(journaled()) >= staying })
	last := finish(t, n, must(n.Start(t.Context(), "ends", "", nil))).ID

	cutoff := time.Now().Add(time.Hour)
	must(0, p.sweepInstances(home, &walk{budget: 1}, cutoff))
	var w walk
	for sweep := 1; sweep <= 3; sweep++ {
		w.budget = 1
		if must(0, p.sweepJournals(home, &w, cutoff)); slices.Contains(journaled(), last) != (sweep < 3) {
			t.Errorf("after sweep %d the walk is at %q, and the expired instance is %s", sweep, w.after, last)
		}
	}
	if left := len(journaled()); left != staying || w.after != "" {
		t.Errorf("%d journals are left, and the walk is at %q", left, w.after)
	}

	// A round ends although more have aged meanwhile than a sweep may read.
	for _, cutoff := range []time.Time{ident.Started(last).Add(time.Millisecond), cutoff, cutoff} {
		w.budget = 1
		must(0, p.sweepJournals(home, &w, cutoff))
		if w.after != "" && len(journaled()) == staying {
			finish(t, n, must(n.Start(t.Context(), "many", "", sweepBatch)))
			eventually(t, "more have taken a step", func() bool { return len(journaled()) >= staying+sweepBatch })
		}
	}
	if w.after != "" {
		t.Errorf("the walk has gone on to %q", w.after)
	}
}
