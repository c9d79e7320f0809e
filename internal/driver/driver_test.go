package driver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
	"github.com/osiris-hdb/osiris/recovery"
)

// alone is a cluster of one seat, which provides every service.
type alone struct{ plan *plan.Process }

func (alone) Providers(service string) ([]call.Provider, bool) {
	return []call.Provider{{Offer: call.Offer{Service: service, Concurrency: 1000}, Peer: "a", Seat: 1}}, true
}
func (a alone) Plan(string) *plan.Process               { return a.plan }
func (alone) Current(string) (*plan.Process, int, bool) { return nil, 0, true }
func (alone) Seats() []wire.Seat                        { return []wire.Seat{1} }
func (alone) PeerName(wire.Seat) string                 { return "a" }
func (alone) Fresh(wire.Seat) bool                      { return true }

// gated is a real store whose commits, after the first, each wait for the test's verdict.
type gated struct {
	*recovery.Seat
	opened   atomic.Bool
	arrived  chan []kv.Write
	verdicts chan error
}

func (g *gated) Commit(writes []kv.Write) error {
	if g.opened.Swap(true) && len(writes) > 0 {
		g.arrived <- writes
		if err := <-g.verdicts; err != nil {
			return err
		}
	}
	return g.Seat.Commit(writes)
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
	db, err := recovery.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Driver: New(), stopped: make(chan error, 1)}
	r.store = &gated{Seat: recovery.OpenSeat(db, 1), arrived: make(chan []kv.Write, 1), verdicts: make(chan error)}
	if r.plan, err = process.Call("work"); err != nil {
		t.Fatal(err)
	}
	go func() {
		r.stopped <- errors.Join(r.Run(Config{
			Seat: 1, Store: r.store, World: alone{r.plan}, Release: func(engine.Batch) {},
			Effects: func(effects engine.Effects) { r.runs.Add(int64(len(effects.Runs))) },
		}, func(e *engine.Engine) { e.Provide([]engine.Service{{Name: "work", Concurrency: 1000}}) }), db.Close())
	}()
	if err := r.Do(t.Context(), func(*engine.Engine) {}); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) start(e *engine.Engine) { e.Start(engine.Start{Plan: r.plan, Input: []byte("{}")}) }

// idle returns once the events posted so far, and their effects, are done.
func (r *rig) idle() {
	for range 2 {
		done := make(chan struct{})
		r.Post(func(*engine.Engine) { close(done) })
		<-done
	}
}

func TestAFailedCommitAcknowledgesAndRunsNothing(t *testing.T) {
	r := newRig(t)
	answer := make(chan error)
	go func() { answer <- r.Do(t.Context(), r.start) }()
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
	r.Post(r.start)
	first := <-r.store.arrived

	const starts = 100
	var handled sync.WaitGroup
	for range starts {
		handled.Add(1)
		r.Post(func(e *engine.Engine) { r.start(e); handled.Done() })
	}
	handled.Wait()
	if r.idle(); r.runs.Load() != 0 {
		t.Error("a call ran before its commit")
	}
	r.store.verdicts <- nil
	second := <-r.store.arrived
	if perStart := len(first) - 1; len(second) != starts*perStart+1 { // the one is the seat's own record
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
		if err := errors.Join(r.Do(late{t.Context(), r.Stop}, func(*engine.Engine) {}), <-r.stopped); err != nil {
			t.Fatal(err)
		}
	}
}
