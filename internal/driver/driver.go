// Package driver runs a peer's seats on a real clock and store.
//
// One goroutine feeds the host. Another commits its changes while the next ones gather, so commits
// group by themselves under load. Only the commit after a large one waits for a timer.
package driver

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// turnEvents bounds the events between two looks at the commit in progress.
const turnEvents = 512

// maxLinger bounds the turns for which a commit is put off.
const maxLinger = 4

// A commit costs CPU whatever its size, so a busy peer does more with fewer of them. One of more than
// unpacedWrites is followed by a pause, until pacePerWrite for each further write has passed since it
// began. The pause is no longer than the commit took, which is little unless the machine is short of CPU.
const (
	unpacedWrites = 32
	pacePerWrite  = 70 * time.Microsecond
	maxPace       = 10 * time.Millisecond
)

// ErrStopped is the answer of a driver that has stopped.
var ErrStopped = errors.New("the peer's seats have stopped")

// Store is the durable state of a peer's seats.
type Store interface {
	Commit(changes []kv.Change) error
	View(read func(kv.Disk)) error
}

// Config is what a Driver needs.
type Config struct {
	Host  seats.Config // without its Disk
	Store Store
	// Effects is called from the goroutine that runs the events, and must not block.
	Effects func(seats.Effects)
}

// Event is something to tell or ask the host. It must not keep it.
type Event func(*seats.Host)

// Driver runs one host. Events may be posted before Run.
type Driver struct {
	mu    sync.Mutex
	inbox []Event
	wake  chan struct{}

	done chan struct{}
}

// New returns a driver that is not running yet.
func New() *Driver {
	return &Driver{wake: make(chan struct{}, 1), done: make(chan struct{})}
}

// Post queues an event without waiting. The queue is bounded by its sources: link credits, the
// services' concurrency, and callers that wait.
func (d *Driver) Post(event Event) {
	d.mu.Lock()
	d.inbox = append(d.inbox, event)
	d.mu.Unlock()
	d.signal()
}

// Tell posts an event for a seat's engine. It is dropped if the seat does not run here by then.
func (d *Driver) Tell(seat wire.Seat, event func(*engine.Engine)) {
	d.Post(func(h *seats.Host) {
		if e := h.Engine(seat); e != nil {
			event(e)
		}
	})
}

// Ask runs an event, and waits for no commit. After an error it may still run.
func (d *Driver) Ask(ctx context.Context, event Event) error {
	answer := make(chan error, 1)
	d.Post(func(h *seats.Host) {
		event(h)
		answer <- nil
	})
	return d.await(ctx, answer)
}

// Do runs an event in a seat's engine, and returns once what it did has landed. After any error but
// seats.ErrAbsent it may still happen.
func (d *Driver) Do(ctx context.Context, seat wire.Seat, event func(*engine.Engine)) error {
	answer := make(chan error, 1)
	d.Post(func(h *seats.Host) { h.Request(seat, event, func(err error) { answer <- err }) })
	return d.await(ctx, answer)
}

func (d *Driver) await(ctx context.Context, answer <-chan error) (err error) {
	select {
	case err = <-answer:
		return err
	case <-d.done:
		err = ErrStopped
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case err = <-answer: // a caller that took this for a refusal might start the instance again elsewhere
	default:
	}
	return err
}

// Stop closes the host after the events posted so far, and waits for Run to return.
func (d *Driver) Stop() {
	d.Post((*seats.Host).Close)
	<-d.done
}

func (d *Driver) signal() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *Driver) take() []Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.inbox
	if d.inbox = nil; len(taken) > turnEvents {
		taken, d.inbox = taken[:turnEvents], taken[turnEvents:]
		d.signal()
	}
	return taken
}

// Run drives the host until Stop, or until its store fails.
func (d *Driver) Run(config Config) error {
	defer close(d.done)
	l := &loop{Config: config, commits: make(chan []kv.Change), committed: make(chan error, 1)}
	var committer sync.WaitGroup
	committer.Go(l.commitAll)
	defer committer.Wait()
	defer close(l.commits)

	err := l.open()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for err == nil && !l.host.Closed() {
		landed := false
		if l.lingering {
			runtime.Gosched()
		} else {
			select {
			case <-d.wake:
			case <-timer.C:
			case err = <-l.committed:
				landed = true
			}
		}
		if err == nil {
			err = l.turn(landed, d.take())
			timer.Reset(l.sleep())
		}
	}
	return err
}

// loop is the state of the goroutine that owns the host.
type loop struct {
	Config
	host      *seats.Host
	disk      disk
	commits   chan []kv.Change
	committed chan error
	lingering bool
	lingered  int

	commitBegan, pacedUntil time.Time // of the last commit
	notBefore               time.Time // of the next
}

func (l *loop) view(use func(now time.Time)) error {
	return l.Store.View(func(present kv.Disk) {
		l.disk.show(present)
		use(time.Now().Round(0))
	})
}

func (l *loop) open() (err error) {
	l.Host.Disk = &l.disk
	return errors.Join(l.view(func(now time.Time) { l.host, err = seats.New(l.Host, now) }), err)
}

// turn gives the host what has happened since the last turn, and starts a commit if one is due. If
// calls have just started, it first lets the quick ones end, since those then need not be stored.
func (l *loop) turn(landed bool, events []Event) error {
	var changes []kv.Change
	var effects seats.Effects
	err := l.view(func(now time.Time) {
		l.host.Tick(now)
		if landed {
			l.notBefore = time.Now().Add(min(time.Until(l.pacedUntil), time.Since(l.commitBegan)))
			l.host.Committed()
		}
		for _, event := range events {
			event(l.host)
		}
		if l.lingering = l.host.Launching() && l.lingered < maxLinger; l.lingering {
			l.lingered++
		} else if l.lingered = 0; time.Until(l.notBefore) <= 0 {
			changes = l.host.Cut()
		}
		effects = l.host.Effects()
	})
	if len(changes) > 0 {
		l.pacedUntil, l.commitBegan = time.Now().Add(pace(changes)), time.Now()
		l.commits <- changes
	}
	l.Effects(effects)
	return err
}

func pace(changes []kv.Change) time.Duration {
	paced := -unpacedWrites
	for _, change := range changes {
		paced += len(change.Writes)
	}
	return min(maxPace, time.Duration(paced)*pacePerWrite)
}

// sleep returns how long the loop may wait for an event. It looks at the clock every second at
// least, because that may be set, or the machine may have been asleep.
func (l *loop) sleep() time.Duration {
	if deadline, ok := l.host.Deadline(); ok {
		return min(time.Second, max(time.Until(deadline), time.Until(l.notBefore)))
	}
	return time.Second
}

func (l *loop) commitAll() {
	for changes := range l.commits {
		if err := l.Store.Commit(changes); err != nil {
			l.committed <- fmt.Errorf("commit to the store: %w", err)
			return
		}
		l.committed <- nil
	}
}
