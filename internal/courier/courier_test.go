package courier

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// world is a table behind a slow link that may lose either half of a trip, and the seat at the other end.
type world struct {
	cluster.Arbiter
	courier   *Courier
	recovered chan struct{}

	mu                  sync.Mutex
	table               *locks.Table
	dice                *rand.Rand
	loss                float64
	entries, polls      int
	largest, statements int
	asked, heard        uint64
	releaseOnGranted    bool
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{table: locks.New(), recovered: make(chan struct{}), dice: rand.New(rand.NewPCG(seed, 0))}
	replies := make(chan locks.Reply, 1<<16)
	w.courier = New(1, w, func(reply locks.Reply) { replies <- reply }, hclog.NewNullLogger())
	go func() {
		w.courier.Run(t.Context())
		close(replies)
	}()
	go func() {
		for reply := range replies {
			w.arbitrated(t, reply)
		}
	}()
	return w
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) ask(requests ...locks.Request) {
	for i := range requests {
		w.asked++
		requests[i].Number = w.asked
	}
	w.courier.Send(locks.Exchange{Seat: 1, Requests: requests, Heard: w.heard})
}

func (w *world) acquire(owners int, name func(int) string) {
	for i := range owners {
		w.locked(func() {
			w.ask(locks.Request{Kind: locks.Acquire, Owner: fmt.Sprint(i), Names: locks.Names{Writes: []string{name(i)}}})
		})
	}
}

func (w *world) arbitrated(t *testing.T, reply locks.Reply) {
	if reply.Restate {
		w.locked(func() {
			w.statements++
			w.ask(locks.Request{Kind: locks.Restate, Statement: &locks.Statement{Era: reply.Era, Heard: w.heard}})
		})
	}
	for _, verdict := range reply.Verdicts {
		w.locked(func() {
			if w.heard++; verdict.Number != w.heard {
				t.Errorf("verdict %d came in place of %d", verdict.Number, w.heard)
			}
			if w.ask(); w.releaseOnGranted {
				w.ask(locks.Request{Kind: locks.Release, Owner: verdict.Owner})
			}
		})
	}
}

func (w *world) travel() (lost bool) {
	var delay time.Duration
	w.locked(func() { delay, lost = time.Duration(1+w.dice.IntN(20))*time.Millisecond, w.dice.Float64() < w.loss })
	time.Sleep(delay)
	return lost
}

func (w *world) trip(serve func() locks.Reply) (reply locks.Reply, err error) {
	if !w.travel() {
		if w.locked(func() { reply = serve() }); !w.travel() {
			return reply, nil
		}
	}
	return locks.Reply{}, errors.New("lost")
}

func (w *world) Exchange(_ context.Context, x locks.Exchange) (locks.Reply, error) {
	return w.trip(func() locks.Reply {
		w.entries, w.largest = w.entries+1, max(w.largest, len(wire.Encode(x)))
		if x.Heard > w.heard {
			panic("a receipt for a verdict that the seat has not committed")
		}
		return w.table.Apply(x)
	})
}

func (w *world) Recovered() <-chan struct{} { return w.recovered }

func (w *world) Verdicts(_ context.Context, seat wire.Seat, heard uint64) (locks.Reply, error) {
	return w.trip(func() locks.Reply {
		w.polls++
		return w.table.Peek(seat, heard)
	})
}

// rest lets everything happen, and checks that nothing more does.
func (w *world) rest(t *testing.T) {
	t.Helper()
	var trips [2]int
	for i := range trips {
		time.Sleep(10 * time.Minute)
		w.locked(func() { trips[i] = w.entries + w.polls })
	}
	if trips[0] != trips[1] || !w.courier.Flushed() {
		t.Errorf("it does not come to rest: %v trips", trips)
	}
}

func TestEveryVerdictArrivesOnceAndInOrderThroughLosses(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, seed)
			w.locked(func() {
				w.loss, w.releaseOnGranted = 0.3, true
				// Another home's release grants a name unasked.
				w.table.Apply(locks.Exchange{Seat: 2, Requests: []locks.Request{
					{Number: 1, Kind: locks.Acquire, Owner: "other", Names: locks.Names{Writes: []string{"0"}}},
				}})
			})
			w.acquire(30, func(i int) string { return fmt.Sprint(i % 3) })
			time.Sleep(time.Minute)
			w.locked(func() {
				w.table.Apply(locks.Exchange{Seat: 2, Requests: []locks.Request{{Number: 2, Kind: locks.Release, Owner: "other"}}})
			})
			w.rest(t)
			if w.heard != 30 || len(w.table.Locks()) > 0 {
				t.Errorf("seed %d: %d verdicts, and left over: %v", seed, w.heard, w.table.Locks())
			}
		})
	}
}

func TestAReceiptAloneIsNotWorthAnEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 0)
		if w.rest(t); w.entries+w.polls > 0 {
			t.Error("a seat that asked for nothing reached the backbone")
		}
		w.acquire(1, func(int) string { return "x" })
		if w.rest(t); w.heard != 1 || w.entries != 1 {
			t.Errorf("%d verdicts took %d entries", w.heard, w.entries)
		}
	})
}

func TestABurstGoesInFewEntriesOfBoundedSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const burst = 20_000
		w := newWorld(t, 0)
		w.acquire(burst, func(i int) string { return fmt.Sprint(strings.Repeat("x", 100), i) })
		w.rest(t)
		kept := len(w.table.Peek(1, 0).Verdicts)
		if w.heard != burst || w.entries > 20 || w.largest > maxBytes || kept >= receiptBatch {
			t.Errorf("%d verdicts in %d entries of up to %d bytes; the table keeps %d", w.heard, w.entries, w.largest, kept)
		}
	})
}

func TestAnIdleSeatRestatesOnceAfterARecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, 0)
		w.acquire(1, func(int) string { return "x" })
		w.rest(t)
		behind := w.table.Snapshot()
		w.locked(func() { w.ask(locks.Request{Kind: locks.Release, Owner: "0"}) })
		w.acquire(2, func(int) string { return "y" })
		w.locked(func() { w.releaseOnGranted = true; w.ask(locks.Request{Kind: locks.Release, Owner: "0"}) })
		w.rest(t)
		w.locked(func() {
			w.table, _ = locks.Restore(behind)
			w.table.Recover(5)
		})
		w.recovered <- struct{}{}
		if w.rest(t); w.statements != 1 || !w.table.Empty() {
			t.Errorf("after %d statements the table has %v", w.statements, w.table.Locks())
		}
		before := w.heard
		w.acquire(1, func(int) string { return "x" })
		if w.rest(t); w.heard != before+1 {
			t.Error("the name is not granted again")
		}
	})
}
