//go:build unix

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

var (
	seed   = flag.Uint64("seed", 1, "picks the faults of TestSagasEndWholeOrUndone")
	faults = flag.Int("faults", 12, "how many faults TestSagasEndWholeOrUndone causes")
)

// effect is a step with a compensation. Its input tells the ledger which effect of which tour it is.
func effect(block, name, service string) string {
	return fmt.Sprintf(`
  step %q {
    service = "do.%s"
    input   = { tour = input.tour, effect = "%s" }
    compensate {
      service = "undo.%[2]s"
      input   = { tour = input.tour, effect = "%[3]s" }
    }
  }
`, block, service, name)
}

var tour = `
process "tour" {` + effect("plan", "plan", "x") + `
  parallel "book" {
    branch "travel" {` + effect("out", "out", "y") + effect("back", "back", "z") + `}
    branch "stay" {
      each "nights" {
        items       = range(3)
        concurrency = 2` + effect("night", "night${each.value}", "x") + `}
    }
  }
  try "venue" {
    option "hall" {` + effect("hall", "hall", "z") + `
      step "permit" { service = "refuse" }
    }
    option "tent" {
      on = ["refused"]` + effect("tent", "tent", "y") + `}
  }
  step "crew" {
    process = "crew"
    input   = input
  }
}

process "crew" {` + effect("hire", "hire", "z") + effect("train", "train", "x") + `
  step "quit" {
    when    = input.doomed
    service = "refuse"
  }
}`

// tourOrder lists chains of effects: each is done after the one before it, and undone before it.
var tourOrder = [][]string{
	{"plan", "out", "back", "tent", "hire", "train"},
	{"plan", "night0", "tent"}, {"plan", "night1", "tent"}, {"plan", "night2", "tent"},
	{"back", "hall"}, {"night0", "hall"}, {"night1", "hall"}, {"night2", "hall"},
}

func TestSagasEndWholeOrUndone(t *testing.T) {
	c := newCluster(t)
	t.Logf("-seed %d -faults %d", *seed, *faults)
	random := rand.New(rand.NewPCG(*seed, 0))
	c.slowDown(15 * time.Millisecond) // so that faults find calls under way
	c.add("a", "do.x", "undo.x", "do.y", "undo.y")
	c.add("b", "do.y", "undo.y", "do.z", "undo.z")
	c.add("c", "do.x", "undo.x", "refuse")
	c.awaitVoters(3)
	c.peers[0].load("deploy", tour)

	var ids []string
	launch := func(home *peer) {
		ids = append(ids, home.start("tour", fmt.Sprintf(`{"tour": %d, "doomed": %t}`, len(ids), doomed(len(ids)))))
	}
	release := c.hold("do.x")
	for _, home := range c.peers { // each learns the process while the backbone is whole
		launch(home)
	}
	c.await("do.x", len(ids))
	crash(c.peers...) // whatever the seed, this one cuts calls short
	release()
	for round := range *faults {
		for range 5 {
			launch(c.peers[random.IntN(len(c.peers))])
		}
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		c.disturb(round, random)
	}

	for n, id := range ids {
		if asked := c.peers[n%len(c.peers)]; doomed(n) {
			failure := asked.ends(id, api.Failed).Error
			equal(t, "error", failure.Code+" at "+failure.Step, "refused at crew")
		} else {
			asked.ends(id, api.Completed)
		}
	}
	for n := range ids {
		checkTour(t, n, c.ledger)
	}
	checkKeys(t, c.ledger)
}

func doomed(tour int) bool { return tour%2 == 1 }

// disturb kills or freezes one peer or all, in turn, and lets them come back.
func (c *cluster) disturb(round int, random *rand.Rand) {
	c.t.Helper()
	victims := slices.Clone(c.peers)
	random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	if round%4 < 2 {
		victims = victims[:1]
	}
	if round%2 == 1 {
		for _, p := range victims {
			p.Signal(syscall.SIGSTOP)
		}
		time.Sleep(time.Duration(random.IntN(1500)) * time.Millisecond)
		for _, p := range victims {
			p.Signal(syscall.SIGCONT)
		}
		return
	}
	crash(victims...)
}

// checkTour holds the ledger to what the tour's ending promises. It goes by the first request of each
// call: a repeat from a peer that was killed may reach the server late.
func checkTour(t *testing.T, n int, l *ledger) {
	t.Helper()
	first, keys := map[string]int{}, map[string]string{} // by "do plan", "undo plan" and so on
	for i, e := range l.where(func(e entry) bool { return e.service != "refuse" }) {
		var input struct {
			Tour   int
			Effect string
		}
		if err := json.Unmarshal([]byte(e.input), &input); err != nil || input.Tour != n {
			continue
		}
		action, _, _ := strings.Cut(e.service, ".")
		call := action + " " + input.Effect
		if _, seen := first[call]; !seen {
			first[call], keys[call] = i, e.key
		}
		equal(t, fmt.Sprintf("tour %d: key of a repeat of %s", n, call), e.key, keys[call])
		if action == "undo" {
			equal(t, fmt.Sprintf("tour %d: key given to %s", n, call), e.undoes, keys["do "+input.Effect])
		}
	}
	before := func(early, late string) {
		if keys[early] == "" || keys[late] == "" || first[early] > first[late] {
			t.Errorf("tour %d: want %s, then %s; the ledger has %v", n, early, late, first)
		}
	}
	before("undo hall", "do tent")
	for _, chain := range tourOrder {
		for i, effect := range chain {
			if doomed(n) || effect == "hall" {
				before("do "+effect, "undo "+effect)
			} else if keys["undo "+effect] != "" {
				t.Errorf("tour %d completed, but %s was undone", n, effect)
			}
			if i > 0 {
				before("do "+chain[i-1], "do "+effect)
			}
			if i > 0 && doomed(n) {
				before("undo "+effect, "undo "+chain[i-1])
			}
		}
	}
}

// checkKeys demands that a key stands for one call, and that crashes use no attempt.
func checkKeys(t *testing.T, l *ledger) {
	t.Helper()
	calls, entries := map[string]entry{}, l.where(func(entry) bool { return true })
	for _, e := range entries {
		e.peer = "" // a repeat may go to another provider
		if known, ok := calls[e.key]; ok {
			equal(t, "a request with a known key", e, known)
		}
		calls[e.key] = e
		equal(t, "attempt", e.attempt, "1")
	}
	t.Logf("%d calls, and %d repeats", len(calls), len(entries)-len(calls))
}
