// Package pump runs a job in the background on demand, and folds the requests that come while it
// runs into one more run.
package pump

import (
	"context"
	"errors"
	"sync"
)

// ErrClosed is the outcome of a run that was asked for too late.
var ErrClosed = errors.New("the peer is stopping")

// Group owns goroutines. The zero value is ready.
type Group struct {
	mu     sync.Mutex
	closed bool
	tasks  sync.WaitGroup
}

// Go starts a task, and tells whether it did.
func (g *Group) Go(task func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.tasks.Go(task)
	}
	return !g.closed
}

// Close refuses further tasks and waits for those that run.
func (g *Group) Close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.tasks.Wait()
}

// Pump runs its job, one run at a time. It has no goroutine while idle.
type Pump struct {
	group *Group
	job   func() error

	mu      sync.Mutex
	next    *run // asked for and not begun
	running bool
}

type run struct {
	done chan struct{}
	err  error
}

// New makes an idle pump.
func (g *Group) New(job func() error) *Pump { return &Pump{group: g, job: job} }

// Kick asks for a run that begins after this call.
func (p *Pump) Kick() { p.request() }

// Run is Kick, waiting for that run's outcome. The run goes on if ctx ends first.
func (p *Pump) Run(ctx context.Context) error {
	r := p.request()
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Pump) request() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next != nil {
		return p.next
	}
	r := &run{done: make(chan struct{})}
	if p.running = p.running || p.group.Go(p.work); p.running {
		p.next = r
	} else {
		r.err = ErrClosed
		close(r.done)
	}
	return r
}

func (p *Pump) work() {
	for {
		p.mu.Lock()
		r := p.next
		p.next, p.running = nil, r != nil
		p.mu.Unlock()
		if r == nil {
			return
		}
		r.err = p.job()
		close(r.done)
	}
}
