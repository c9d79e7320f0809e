package node

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
)

func TestOneKeyGivesOneInstanceFromAnyPeer(t *testing.T) {
	a := start(t, loopback(t, "a", nil, echo("work")))
	b := start(t, loopback(t, "b", a))
	deploy(t, a, oneStep("p", "work", "")+oneStep("q", "work", ""))
	ids := make([]string, 10)
	var starts sync.WaitGroup
	for i := range ids {
		input := []string{`{"x":1,"y":2}`, `{"y":2,"x":1.0}`}[i/5]
		starts.Go(func() {
			ids[i] = must([]*Node{a, b}[i%2].peer.Start(t.Context(), api.StartRequest{Process: "p", Key: "k", Input: []byte(input)}, 0)).ID
		})
	}
	starts.Wait()
	if listed := must(b.peer.Instances(t.Context(), api.Filter{Key: "k"})).Instances; len(slices.Compact(ids)) != 1 || len(listed) != 1 {
		t.Errorf("ids %v, listed %+v", ids, listed)
	}
	_, err := b.Start(t.Context(), "p", "k", "other")
	refusal(t, err, api.CodeConflict, ids[0])
	if must(b.Start(t.Context(), "q", "k", nil)) == ids[0] {
		t.Error("two processes share a key")
	}
}

func TestPagesCoverAllPeersOnceInEitherOrder(t *testing.T) {
	a := start(t, loopback(t, "a", nil))
	b := start(t, loopback(t, "b", a))
	deploy(t, a, `process "p" {
  wait "w" {
    signal = "go"
    when   = input
  }
}`)
	var want, open []string
	for i := range 40 {
		n := []*Node{a, a, b}[i%3]
		want = append(want, must(n.Start(t.Context(), "p", "", i%4 == 0)))
		if i%4 == 0 {
			open = append(open, want[i])
		}
	}
	list := func(filter api.Filter) (ids []string) {
		for {
			page := must(b.peer.Instances(t.Context(), filter))
			for _, instance := range page.Instances {
				ids = append(ids, instance.ID)
			}
			if filter.After = page.Next; page.Next == "" {
				if !filter.Oldest {
					slices.Reverse(ids)
				}
				return ids
			}
		}
	}
	slices.Sort(want)
	slices.Sort(open)
	for _, limit := range []int{1, 7, 40, 41} {
		for _, filter := range []api.Filter{{Limit: limit}, {Limit: limit, Oldest: true}} {
			if got := list(filter); !slices.Equal(got, want) {
				t.Errorf("pages of %+v gave %v, want %v", filter, got, want)
			}
		}
	}
	if got := list(api.Filter{Limit: 3, Active: true}); !slices.Equal(got, open) {
		t.Errorf("open instances: %v, want %v", got, open)
	}
	if got := list(api.Filter{Limit: 3, Status: api.Completed}); len(got) != len(want)-len(open) {
		t.Errorf("%d completed instances", len(got))
	}
	newest := must(a.peer.Instances(t.Context(), api.Filter{Limit: 1, Active: true, Waiting: true})).Instances[0]
	if len(newest.Waiting) != 1 || newest.Waiting[0].Step != "w" || !strings.Contains(newest.Waiting[0].Reason, `signal "go"`) {
		t.Errorf("waiting: %+v", newest.Waiting)
	}
}

func TestAnIDMayBeShortened(t *testing.T) {
	a := start(t, loopback(t, "a", nil, echo("work")))
	deploy(t, a, oneStep("p", "work", ""))
	first := run(t, a, "p", nil)
	if got := finish(t, a, strings.ToUpper(first.ID[:4])); got.ID != first.ID {
		t.Errorf("got %s", got.ID)
	}
	second := run(t, a, "p", nil)
	_, err := a.peer.Inspect(t.Context(), first.ID[:1], api.InspectOptions{})
	refusal(t, err, api.CodeInvalid, first.ID, second.ID)
	for _, id := range []string{"zz", "not an id", "0000000000000z", "00000000000001"} {
		_, err = a.peer.Inspect(t.Context(), id, api.InspectOptions{})
		refusal(t, err, api.CodeNotFound, "osiris ps")
	}
}

func TestAnInstanceSaysWhatItWaitsFor(t *testing.T) {
	calls := make(chan Call, 4)
	work := held(calls, nil)
	work.Concurrency = 1
	a := start(t, loopback(t, "a", nil))
	b := start(t, loopback(t, "b", a, work))
	deploy(t, a, oneStep("p", "work", "")+oneStep("q", "nobody", "")+oneStep("r", "work", `where = provider.labels.gpu == "yes"`))
	says := func(id, words string) {
		t.Helper()
		eventually(t, "an instance says "+words, func() bool {
			waiting := must(a.peer.Inspect(t.Context(), id, api.InspectOptions{})).Waiting
			return len(waiting) == 1 && waiting[0].Step == "only" && strings.Contains(waiting[0].Reason, words)
		})
	}
	running := must(a.Start(t.Context(), "p", "", nil))
	says(running, `"work" is running on b`)
	says(must(a.Start(t.Context(), "p", "", nil)), "queued on b, where 1 of its 1 places are taken")
	says(must(a.Start(t.Context(), "q", "", nil)), `no peer has registered the service "nobody"`)
	says(must(a.Start(t.Context(), "r", "", nil)), "b is ruled out by `where`")
	homedOnB := must(b.Start(t.Context(), "q", "", nil))

	stop(t, b)
	says(running, "handed to the peer b, which does not answer")
	_, err := a.peer.Inspect(t.Context(), homedOnB, api.InspectOptions{})
	refusal(t, err, api.CodeUnavailable, "the peer b")
	if silent := must(a.peer.Instances(t.Context(), api.Filter{})).Unreachable; !slices.Equal(silent, []string{"b"}) {
		t.Errorf("unreachable: %v", silent)
	}
}

func TestRetentionSweepsOnlyWhatHasEnded(t *testing.T) {
	home := loopback(t, "a", nil)
	home.Retain = time.Millisecond
	a := start(t, home)
	provider := loopback(t, "b", a, echo("work"))
	provider.Retain = time.Millisecond
	b := start(t, provider)
	deploy(t, a, `process "p" {
  step "first" { service = "work" }
  wait "w" {
    signal = "go"
    when   = input
  }
}`)
	open := must(a.Start(t.Context(), "p", "", true))
	keyed := must(a.Start(t.Context(), "p", "k", false))
	for range sweepBatch + 1 {
		must(a.Start(t.Context(), "p", "", false))
	}
	journaled := func(n *Node) (ids []string) {
		_ = n.peer.peek(n.peer.plainSeat(), func(store kv.Reader) { ids = slices.Collect(engine.Journaled(store, "", "~")) })
		return ids
	}
	eventually(t, "only the open instance is left", func() bool {
		return len(must(a.peer.Instances(t.Context(), api.Filter{})).Instances) == 1 &&
			slices.Equal(journaled(a), []string{open}) && slices.Equal(journaled(b), []string{open})
	})
	if steps := must(a.peer.Inspect(t.Context(), open, api.InspectOptions{})).Steps; len(steps) != 1 {
		t.Errorf("the open instance has the steps %+v", steps)
	}
	if must(a.Start(t.Context(), "p", "k", true)) == keyed {
		t.Error("the key was not released")
	}
}

func TestStepsAreInCausalOrderAndCanBeCut(t *testing.T) {
	a := start(t, loopback(t, "a", nil, echo("left")))
	start(t, loopback(t, "b", a, echo("right")))
	deploy(t, a, `process "p" {
  loop "l" {
    while = loop.index < 50
    step "x" {
      service = "right"
      input   = loop.index
    }
    step "y" { service = "left" }
  }
}`)
	ended := run(t, a, "p", nil)
	if len(ended.Steps) != 100 {
		t.Fatalf("%d steps", len(ended.Steps))
	}
	for i, step := range ended.Steps {
		if want := fmt.Sprintf("[l[%d]] %s", i/2, []string{"x b", "y a"}[i%2]); fmt.Sprint(step.Path, " ", step.Name, " ", step.Peer) != want {
			t.Fatalf("step %d is %+v, want %s", i, step, want)
		}
	}
	last := must(a.peer.Inspect(t.Context(), ended.ID, api.InspectOptions{Last: 2, NoValues: true})).Steps
	if len(last) != 2 || last[0].Key != ended.Steps[98].Key || last[0].Input != nil || string(ended.Steps[98].Input) != "49" {
		t.Errorf("the last steps are %+v", last)
	}
	for _, step := range []api.Step{ended.Steps[2], ended.Steps[98]} {
		one := must(a.peer.Inspect(t.Context(), ended.ID, api.InspectOptions{Call: step.Key, Last: 1})).Steps
		if len(one) != 1 || one[0].Key != step.Key || string(one[0].Input) != string(step.Input) {
			t.Errorf("the attempts of %s are %+v", step.Key, one)
		}
	}
}
