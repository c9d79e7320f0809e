package node

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/datadir"
)

const everyTable = `
process "parent" {
  writes = ["account/${input.n}"]
  each "all" {
    items = range(3)
    step "item" {
      service = "echo"
      input   = input
      compensate { service = "echo" }
    }
  }
  step "child" { process = "child" }
  wait "go" { signal = "go" }
}
process "child" {
  step "only" { service = "echo" }
}`

// Rounds of the same work leave the same keys, and reuse the pages of the rounds before.
func TestAStoreStaysLevelUnderSteadyLoad(t *testing.T) {
	const rounds, perRound = 8, 40
	config := loopback(t, "home", nil)
	config.Retain = 500 * time.Millisecond
	home := start(t, config)
	config = loopback(t, "provider", home, echo("echo"))
	config.Retain = 500 * time.Millisecond
	nodes := []*Node{home, start(t, config)}
	deploy(t, home, everyTable)

	count := func() (keys, pages int64) {
		for _, n := range nodes {
			keys += must(datadir.Check(n.peer.db)).Keys
			must(0, n.peer.db.View(func(tx *bbolt.Tx) error { pages += tx.Size() / int64(os.Getpagesize()); return nil }))
		}
		return keys, pages
	}
	idle, _ := count()
	var warmPages int64
	for round := range rounds {
		var starts errgroup.Group
		for i := range perRound {
			starts.Go(func() error {
				n, key := round*perRound+i, ""
				if i%2 == 0 {
					key = fmt.Sprint(n)
				}
				id, err := home.Start(t.Context(), "parent", key, map[string]any{"n": n, "padding": strings.Repeat("x", 2000)})
				if err == nil {
					_, err = home.peer.Signal(t.Context(), id, "go", "once", []byte("1"))
				}
				return err
			})
		}
		must(0, starts.Wait())
		// Tables, links and subscriptions are made once, and are fewer than the instances of a round.
		eventually(t, fmt.Sprint("round ", round, " is swept"), func() bool {
			keys, _ := count()
			return keys < idle+perRound
		})
		keys, pages := count()
		if t.Logf("round %d: %d keys (%d when idle), %d pages", round, keys, idle, pages); round < 3 {
			warmPages = pages
		} else if pages > 2*warmPages {
			t.Fatalf("the stores have %d pages after round %d, and had %d after round 2", pages, round, warmPages)
		}
	}
}
