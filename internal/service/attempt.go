package service

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/value"
)

// An attempt is its runner's context too. It makes a real one only when asked, which a quick function never does.
type attempt struct {
	runner   Runner
	request  call.Request
	done     func(call.Outcome)
	timeout  time.Duration
	deadline time.Time
	abandon  *time.Timer // of a Go function, since only that can outlive its context
	answered atomic.Bool

	mu        sync.Mutex
	cancelled bool
	context   context.Context
	cancel    context.CancelFunc
}

// Start makes one attempt within its time-out, on a goroutine of its own. It calls done once.
func (s *Service) Start(request call.Request, done func(call.Outcome)) (interrupt func()) {
	timeout := request.Timeout
	if timeout <= 0 {
		timeout = s.Timeout
	}
	a := &attempt{runner: s.Runner, request: request, done: done, timeout: timeout, deadline: time.Now().Add(timeout)}
	if _, ok := s.Runner.(funcRunner); ok {
		a.abandon = time.AfterFunc(timeout, a.giveUp)
	}
	spawn(a)
	return a.interrupt
}

func (a *attempt) run() {
	outcome := lost(codeError, "the function ended its goroutine without returning")
	defer func() {
		if a.abandon != nil {
			a.abandon.Stop()
		}
		a.answer(outcome)
		a.end()
	}()
	outcome = a.runner.Run(a, a.request)
}

func (a *attempt) interrupt() {
	if a.end(); a.abandon != nil {
		go a.giveUp()
	}
}

func (a *attempt) giveUp() {
	<-a.Done()
	a.answer(interrupted())
}

func (a *attempt) answer(outcome call.Outcome) {
	if !a.answered.Swap(true) {
		a.done(a.judge(outcome))
	}
}

func (a *attempt) judge(outcome call.Outcome) call.Outcome {
	switch {
	case outcome.Kind == call.Succeeded:
		if err := value.Check(outcome.Output); err != nil {
			return unreadable(err)
		}
	case outcome.Kind == call.Permanent:
	case errors.Is(a.Err(), context.Canceled):
		return interrupted()
	case outcome.Kind == call.Transient && a.Err() != nil:
		return lost(call.CodeTimeout, fmt.Sprintf("the service did not finish within %s", a.timeout))
	}
	return outcome
}

func (a *attempt) end() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.cancelled = true; a.cancel != nil {
		a.cancel()
	}
}

func (a *attempt) real() context.Context {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.context == nil {
		if a.context, a.cancel = context.WithDeadline(context.Background(), a.deadline); a.cancelled {
			a.cancel()
		}
	}
	return a.context
}

func (a *attempt) Deadline() (time.Time, bool) { return a.deadline, true }
func (a *attempt) Done() <-chan struct{}       { return a.real().Done() }
func (a *attempt) Err() error                  { return a.real().Err() }
func (a *attempt) Value(key any) any           { return a.real().Value(key) }
