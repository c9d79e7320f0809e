package driver

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/process"
)

// alone is a cluster of one seat, which provides every service.
type alone struct{ plan *plan.Process }

func (alone) Providers(service string) ([]call.Provider, bool) {
	return []call.Provider{{Offer: call.Offer{Service: service, Concurrency: 1000}, Peer: "a", Seat: 1}}, true
}
func (a alone) Plan(string) *plan.Process               { return a.plan }
func (alone) Current(string) (*plan.Process, int, bool) { return nil, 0, true }
func (alone) Fresh(seating.Peer) bool                   { return true }

// gated is a real store whose commits, once it is armed, each wait for the test's verdict.
type gated struct {
	*datadir.Volumes
	armed    atomic.Bool
	arrived  chan []kv.Write
	verdicts chan error
	takes    atomic.Int64 // nanoseconds
}

func (g *gated) Commit(changes []kv.Change) error {
	if g.armed.Load() {
		g.arrived <- changes[0].Writes
		if err := <-g.verdicts; err != nil {
			return err
		}
	}
	time.Sleep(time.Duration(g.takes.Load()))
	return g.Volumes.Commit(changes)
}

type rig struct {
	*Driver
	store   *gated
	plan    *plan.Process
	runs    atomic.Int64
	stopped chan error
}

var errDiskFull = errors.New("disk full")

func newRig(t *testing.T) *rig {
	db, err := datadir.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Driver: New(), stopped: make(chan error, 1)}
	r.store = &gated{Volumes: datadir.OpenVolumes(db), arrived: make(chan []kv.Write, 1), verdicts: make(chan error)}
	if r.plan, err = process.Call("work"); err != nil {
		t.Fatal(err)
	}
	chart, self := seating.Chart{}.Admit("a")
	go func() {
		r.stopped <- errors.Join(r.Run(Config{
			Host:    seats.Config{Self: self, Chart: chart, World: alone{r.plan}, Services: []engine.Service{{Name: "work", Concurrency: 1000}}},
			Store:   r.store,
			Effects: func(effects seats.Effects) { r.runs.Add(int64(len(effects.Runs))) },
		}), db.Close())
	}()
	testbed.Eventually(t, "the seat runs", func() bool { return r.Do(t.Context(), 1, func(*engine.Engine) {}) == nil })
	r.store.armed.Store(true)
	return r
}

func (r *rig) start(e *engine.Engine) { e.Start(engine.Start{Plan: r.plan, Input: []byte("{}")}) }

// idle returns once the events posted so far, and their effects, are done.
func (r *rig) idle() {
	for range 2 {
		done := make(chan struct{})
		r.Post(func(*seats.Host) { close(done) })
		<-done
	}
}

func TestAFailedCommitAcknowledgesAndRunsNothing(t *testing.T) {
	r := newRig(t)
	answer := make(chan error)
	go func() { answer <- r.Do(t.Context(), 1, r.start) }()
	<-r.store.arrived
	r.store.verdicts <- errDiskFull
	if err := <-answer; !errors.Is(err, ErrStopped) {
		t.Errorf("the start was answered with %v", err)
	}
	if err := <-r.stopped; !errors.Is(err, errDiskFull) {
		t.Errorf("the driver stopped with %v", err)
	}
	if r.runs.Load() != 0 {
		t.Error("a call ran without a commit")
	}
}

func TestEventsDuringACommitShareTheNext(t *testing.T) {
	r := newRig(t)
	r.Tell(1, r.start)
	first := <-r.store.arrived

	const starts = 100
	var handled sync.WaitGroup
	for range starts {
		handled.Add(1)
		r.Tell(1, func(e *engine.Engine) { r.start(e); handled.Done() })
	}
	handled.Wait()
	if r.idle(); r.runs.Load() != 0 {
		t.Error("a call ran before its commit")
	}
	r.store.verdicts <- nil
	second := <-r.store.arrived
	inCatalog := func(w kv.Write) bool { return w.Key[0] == 'a' } // starts of one millisecond share an entry
	first, second = slices.DeleteFunc(slices.Clone(first), inCatalog), slices.DeleteFunc(slices.Clone(second), inCatalog)
	if perStart := len(first) - 2; len(second) != starts*perStart+1 { // beside the seat's own record, and the plan
		t.Errorf("one start took %d writes, and the commit after it has %d", len(first), len(second))
	}
	if r.idle(); r.runs.Load() != 1 {
		t.Errorf("%d calls ran, and one is committed", r.runs.Load())
	}
	r.store.verdicts <- errDiskFull
	if err := <-r.stopped; !errors.Is(err, errDiskFull) {
		t.Errorf("the driver stopped with %v", err)
	}
}

func TestOnlyALargeCommitPutsOffTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.store.armed.Store(false)
		defer r.Stop()
		for _, c := range []struct {
			starts      int
			takes, want time.Duration
		}{
			{1, 3 * time.Millisecond, 0},
			{500, time.Millisecond, time.Millisecond},
			{500, 7 * time.Millisecond, maxPace - 7*time.Millisecond},
			{500, 2 * maxPace, 0},
		} {
			r.store.takes.Store(int64(c.takes))
			testbed.Must(t, r.Do(t.Context(), 1, func(e *engine.Engine) {
				for range c.starts {
					r.start(e)
				}
			}))
			began := time.Now()
			testbed.Must(t, r.Do(t.Context(), 1, r.start))
			if waited := time.Since(began) - c.takes; waited != c.want {
				t.Errorf("after %d starts in a commit of %v the next waited %v, want %v", c.starts, c.takes, waited, c.want)
			}
		}
	})
}

// late is a context that holds up whoever is about to wait on it, as a busy scheduler can.
type late struct {
	context.Context
	pause func()
}

func (l late) Done() <-chan struct{} {
	l.pause()
	return l.Context.Done()
}

func TestAnEventCommittedJustBeforeAStopIsAcknowledged(t *testing.T) {
	for range 16 { // a select picks among ready cases at random
		r := newRig(t)
		close(r.store.verdicts) // lets the commit of the stop through
		if err := errors.Join(r.Do(late{t.Context(), r.Stop}, 1, func(*engine.Engine) {}), <-r.stopped); err != nil {
			t.Fatal(err)
		}
	}
}
