// Package driver runs a seat's engine on a real clock and store.
//
// One goroutine feeds the engine. Another commits a batch while the next one fills, so commits
// group by themselves under load and wait for no timer when there is none.
package driver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// lazyCommit is how long writes that nobody waits for may wait for company.
	lazyCommit = 10 * time.Millisecond
	// turnEvents bounds the events between two looks at the commit in progress.
	turnEvents = 512
)

// ErrStopped is the answer of a driver that has stopped.
var ErrStopped = errors.New("the seat has stopped")

// Store is a seat's durable state.
type Store interface {
	Commit(writes []kv.Write) error
	View(read func(kv.Reader)) error
}

// Config is what a Driver needs. Neither function may block.
type Config struct {
	Seat  wire.Seat
	Store Store
	World engine.World
	// Effects is called from the goroutine that runs the events.
	Effects func(engine.Effects)
	// Release is called with each batch once it is durable, in order.
	Release func(engine.Batch)
}

// Event is something to tell or ask the engine. It must not keep it.
type Event func(*engine.Engine)

type request struct {
	event   Event
	durable chan struct{} // if not nil, closed after the commit that follows the event
	last    bool
}

// Driver runs one seat. Events may be posted before Run.
type Driver struct {
	mu    sync.Mutex
	inbox []request
	wake  chan struct{}

	done chan struct{}
}

// New returns a driver that is not running yet.
func New() *Driver {
	return &Driver{wake: make(chan struct{}, 1), done: make(chan struct{})}
}

// Post queues an event without waiting. The queue is bounded by its sources: link credits, the
// services' concurrency, and callers that wait in Do.
func (d *Driver) Post(event Event) { d.push(request{event: event}) }

// Do runs an event, and returns once what it did is durable. After an error it may still happen.
func (d *Driver) Do(ctx context.Context, event Event) (err error) {
	durable := make(chan struct{})
	d.push(request{event: event, durable: durable})
	select {
	case <-durable:
		return nil
	case <-d.done:
		err = ErrStopped
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case <-durable: // a caller that took this for a refusal might start the instance again elsewhere
		return nil
	default:
		return err
	}
}

// Stop closes the engine after the events posted so far, and waits for Run to return.
func (d *Driver) Stop() {
	d.push(request{event: (*engine.Engine).Close, last: true})
	<-d.done
}

func (d *Driver) push(r request) {
	d.mu.Lock()
	d.inbox = append(d.inbox, r)
	d.mu.Unlock()
	d.signal()
}

func (d *Driver) signal() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *Driver) take() []request {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.inbox
	if d.inbox = nil; len(taken) > turnEvents {
		taken, d.inbox = taken[:turnEvents], taken[turnEvents:]
		d.signal()
	}
	return taken
}

// Run drives the seat until Stop, or until its store fails. First is its first event.
func (d *Driver) Run(config Config, first Event) error {
	defer close(d.done)
	l := &loop{Config: config, commits: make(chan commit), committed: make(chan error, 1)}
	var committer sync.WaitGroup
	committer.Go(l.commitAll)
	defer committer.Wait()
	defer close(l.commits)

	err := l.view(func(now time.Time) {
		l.engine = engine.New(config.Seat, &l.reader, config.World, now)
		first(l.engine)
	})
	timer := time.NewTimer(0)
	defer timer.Stop()
	for err == nil && !l.finished() {
		landed := false
		select {
		case <-d.wake:
		case <-timer.C:
		case err = <-l.committed:
			landed = true
		}
		if err == nil {
			err = l.turn(landed, d.take())
			timer.Reset(l.sleep())
		}
	}
	return err
}

// loop is the state of the goroutine that owns the engine.
type loop struct {
	Config
	engine *engine.Engine
	reader struct{ kv.Reader } // the view of the present turn

	commits    chan commit
	committed  chan error
	committing bool
	waiters    []chan struct{}
	dirtySince time.Time
	closed     bool // the engine has had its last event
}

type commit struct {
	batch   engine.Batch
	waiters []chan struct{}
}

func (l *loop) view(use func(now time.Time)) error {
	return l.Store.View(func(reader kv.Reader) {
		l.reader.Reader = reader
		use(time.Now().Round(0))
	})
}

func (l *loop) finished() bool { return l.closed && !l.committing && !l.engine.Urgent() }

// turn gives the engine what has happened since the last turn, and starts a commit if one is due.
func (l *loop) turn(landed bool, requests []request) error {
	var next *commit
	err := l.view(func(now time.Time) {
		if !l.closed {
			l.engine.Tick(now)
		}
		if landed {
			l.committing = false
			l.engine.Committed()
		}
		for _, r := range requests {
			l.handle(r)
		}
		if l.commitDue(now) {
			next = &commit{batch: l.engine.Cut(), waiters: l.waiters}
			l.committing, l.waiters, l.dirtySince = true, nil, time.Time{}
		}
	})
	if next != nil {
		l.commits <- *next
	}
	l.Effects(l.engine.Effects())
	return err
}

func (l *loop) handle(r request) {
	if l.closed {
		return
	}
	r.event(l.engine)
	l.closed = r.last
	if r.durable != nil {
		l.waiters = append(l.waiters, r.durable)
	}
}

func (l *loop) commitDue(now time.Time) bool {
	if l.dirtySince.IsZero() && l.engine.Dirty() {
		l.dirtySince = now
	}
	overdue := !l.dirtySince.IsZero() && now.Sub(l.dirtySince).Abs() >= lazyCommit
	return !l.committing && (l.engine.Urgent() || len(l.waiters) > 0 || overdue)
}

// sleep returns how long the loop may wait for an event. It looks at the clock every second at
// least, because that may be set, or the machine may have been asleep.
func (l *loop) sleep() time.Duration {
	wait := time.Second
	if deadline, ok := l.engine.Deadline(); ok && !l.closed {
		wait = min(wait, time.Until(deadline))
	}
	if !l.committing && !l.dirtySince.IsZero() {
		wait = min(wait, lazyCommit, lazyCommit-time.Since(l.dirtySince))
	}
	return wait
}

func (l *loop) commitAll() {
	for c := range l.commits {
		if err := l.Store.Commit(c.batch.Writes); err != nil {
			l.committed <- fmt.Errorf("commit to the store: %w", err)
			return
		}
		l.Release(c.batch)
		for _, waiter := range c.waiters {
			close(waiter)
		}
		l.committed <- nil
	}
}
