package node

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

func TestABurstSpreadsBeforeAnyLoadIsReported(t *testing.T) {
	calls, release := make(chan Call, 8), make(chan struct{})
	work := held(calls, release)
	work.Concurrency = 4
	front := start(t, loopback(t, "front", nil))
	start(t, loopback(t, "x", front, work))
	start(t, loopback(t, "y", front, work))
	deploy(t, front, `process "p" {
  each "all" {
    items = range(8)
    step "one" { service = "work" }
  }
}`)
	id := must(front.Start(t.Context(), "p", "", nil))
	for range 8 {
		<-calls // all eight run at once only if each provider has four
	}
	close(release)
	if ended := finish(t, front, id); ended.Status != api.Completed {
		t.Errorf("%+v", ended)
	}
}

func TestQueuedCallsMoveToANewProvider(t *testing.T) {
	calls := make(chan Call, 1)
	blocked := held(calls, nil)
	blocked.Concurrency = 1
	a := start(t, loopback(t, "a", nil, blocked))
	deploy(t, a, oneStep("p", "work", ""))
	must(a.Start(t.Context(), "p", "", nil))
	<-calls
	queued := must(a.Start(t.Context(), "p", "", nil))
	start(t, loopback(t, "b", a, echo("work")))
	if steps := finish(t, a, queued).Steps; len(steps) != 1 || steps[0].Peer != "b" || steps[0].Attempt != 1 {
		t.Errorf("steps: %+v", steps)
	}
}

func TestPreferCostLeavesAnIdleLocalProvider(t *testing.T) {
	dear, cheap := echo("work"), echo("work")
	dear.Cost, cheap.Cost = 5, 1
	a := start(t, loopback(t, "a", nil, dear))
	start(t, loopback(t, "b", a, cheap))
	deploy(t, a, oneStep("thrifty", "work", `prefer = "cost"`)+oneStep("plain", "work", ""))
	if peer := run(t, a, "thrifty", nil).Steps[0].Peer; peer != "b" {
		t.Errorf("by cost it ran on %s", peer)
	}
	if peer := run(t, a, "plain", nil).Steps[0].Peer; peer != "a" {
		t.Errorf("by load it ran on %s", peer)
	}
}

func TestARetryGoesToAProviderNotYetTried(t *testing.T) {
	failing := Func("work", func(context.Context, any) (any, error) { return nil, context.DeadlineExceeded })
	a := start(t, loopback(t, "a", nil, failing))
	start(t, loopback(t, "b", a, echo("work")))
	deploy(t, a, oneStep("p", "work", `retry { backoff = "1ms" }`))
	steps := run(t, a, "p", nil).Steps
	if len(steps) != 2 || steps[1].Peer != "b" || steps[1].Attempt != 2 || steps[1].Key != steps[0].Key {
		t.Errorf("steps: %+v", steps)
	}
}

func TestRateSpacesStarts(t *testing.T) {
	a := start(t, loopback(t, "a", nil))
	must(a.peer.Register(t.Context(), []api.File{{Name: "s.hcl", Dir: t.TempDir(), Text: `service "work" {
  rate = "20/s"
  exec { command = ["true"] }
}`}}))
	deploy(t, a, `process "p" {
  each "all" {
    items = range(6)
    step "one" { service = "work" }
  }
}`)
	var starts []time.Time
	for _, step := range run(t, a, "p", nil).Steps {
		starts = append(starts, step.Started)
	}
	slices.SortFunc(starts, time.Time.Compare)
	if len(starts) != 6 || starts[5].Sub(starts[0]) < 240*time.Millisecond {
		t.Errorf("starts: %v", starts)
	}
}
