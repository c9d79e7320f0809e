package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seating"
)

// threeVoters starts a, b and c. Only a is given the configuration's services.
func threeVoters(t *testing.T, first Config, others ...Service) (a, b *Node) {
	a = start(t, first)
	join := func(name string) *Node {
		config := loopback(t, name, a, others...)
		config.Retain = first.Retain
		return start(t, config)
	}
	b = join("b")
	c := join("c")
	eventually(t, "all three vote", func() bool {
		return !slices.ContainsFunc(must(c.peer.Peers(t.Context())).Peers, func(p api.Peer) bool { return !p.Backbone })
	})
	return a, b
}

func signalOnce(t *testing.T, n *Node, id, payload string) {
	t.Helper()
	eventually(t, "a signal is taken", func() bool {
		_, err := n.peer.Signal(t.Context(), id, "go", payload, []byte(payload))
		return err == nil
	})
}

func completes(t *testing.T, n *Node, id, output string) api.Instance {
	t.Helper()
	ended := finish(t, n, id)
	if ended.Status != api.Completed || string(ended.Output) != output {
		t.Errorf("%s is %s with %s and %+v, want %s", ended.Process, ended.Status, ended.Output, ended.Error, output)
	}
	return ended
}

const busyAdHoc = `process "busy" {
  failover = true
  writes   = ["account"]
  parallel "all" {
    branch "call" {
      step "work" { service = "work" }
    }
    branch "nap" {
      sleep "nap" { duration = "2s" }
    }
    branch "mail" {
      wait "one" { signal = "go" }
    }
  }
  wait "two" { signal = "go" }
  wait "three" { signal = "go" }
  output = [step.all.mail, step.two, step.three]
}`

func TestTimersJoinsSignalsNamesAndResultsOutliveTheirPeer(t *testing.T) {
	t.Parallel()
	calls := make(chan Call, 1)
	config := loopback(t, "a", nil, held(calls, nil))
	repeated := make(chan Call, 1)
	a, b := threeVoters(t, config, Func("work", func(ctx context.Context, _ any) (any, error) {
		repeated <- CallFrom(ctx)
		return nil, nil
	}))
	deploy(t, a, `process "quick" {
  failover = true
  writes   = [input]
  output   = input
}`)
	finished := completes(t, a, must(a.Start(t.Context(), "quick", "key", "early")), `"early"`)
	busy := must(a.peer.Start(t.Context(), api.StartRequest{File: &api.File{Name: "busy.hcl", Text: busyAdHoc}}, 0)).ID
	first := <-calls
	queued := must(b.Start(t.Context(), "quick", "", "account"))
	signalOnce(t, a, busy, "1")
	signalOnce(t, a, busy, "2")
	stop(t, a)

	signalOnce(t, b, busy, "2") // its key is remembered
	signalOnce(t, b, busy, "3")
	ended := completes(t, b, busy, "[1,2,3]")
	if again := <-repeated; again.Key != first.Key || ended.Home == "a" {
		t.Errorf("the call had the keys %s and %s, and the home is %s", first.Key, again.Key, ended.Home)
	}
	if after := completes(t, b, queued, `"account"`); after.Finished.Before(ended.Finished) {
		t.Error("the name was not held through the takeover")
	}
	if again := completes(t, b, must(b.Start(t.Context(), "quick", "key", "early")), `"early"`); again.ID != finished.ID || !again.Finished.Equal(finished.Finished) {
		t.Errorf("the result %+v became %+v", finished, again)
	}

	a = start(t, config)
	completes(t, a, busy, "[1,2,3]")
	if fresh := completes(t, a, must(a.Start(t.Context(), "quick", "", "new")), `"new"`); fresh.Home != "a" || ident.Home(fresh.ID) == ident.Home(busy) {
		t.Errorf("the peer that came back did not open a new seat: %+v", fresh)
	}
}

func TestTriggersAndStartBlocksBeginInstancesWithFailover(t *testing.T) {
	t.Parallel()
	a, b := threeVoters(t, loopback(t, "a", nil))
	deploy(t, a, `process "p" {
  failover = true
  wait "go" { signal = "go" }
}

process "plain" {
  start "other" { process = "p" }
  output = step.other.id
}`)
	register(t, a, "/", triggerBlock("t", `webhook {`, `secret = "sesame"`, `id = event.body`, `}`, `order_by = "all"`))
	first, second := fire(t, a, "1"), fire(t, a, "2")
	signalOnce(t, b, second, "2") // kept with the event, which waits for its turn
	if reason := must(b.peer.Inspect(t.Context(), second, api.InspectOptions{})).Waiting[0].Reason; !strings.Contains(reason, first) {
		t.Errorf("the second event is %s", reason)
	}
	signalOnce(t, b, first, "1")
	completes(t, b, first, "1")
	completes(t, b, second, "2")
	if again := fire(t, a, "1"); again != first {
		t.Errorf("a repeated event gave %s, not %s", again, first)
	}
	if listed := must(b.peer.Instances(t.Context(), api.Filter{})).Instances; len(listed) != 2 {
		t.Errorf("two events are listed as %+v", listed)
	}

	var started string
	must(0, a.Wait(t.Context(), must(a.Start(t.Context(), "plain", "", nil)), &started))
	must(b.peer.find(t.Context(), started, 0))
	third := fire(t, a, "3")
	stop(t, a)
	for _, id := range []string{started, third} {
		signalOnce(t, b, id, "3")
		completes(t, b, id, "3")
	}
}

func TestAnAdoptedSeatRetiresOnceItsInstancesHaveExpired(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil)
	config.Retain = time.Second
	a, b := threeVoters(t, config)
	deploy(t, a, `process "p" {
  failover = true
  wait "go" { signal = "go" }
}`)
	id := must(a.Start(t.Context(), "p", "", nil))
	stop(t, a)
	signalOnce(t, b, id, "1")
	a = start(t, config)
	eventually(t, "no seat is adopted", func() bool {
		return !slices.ContainsFunc(b.peer.repo.Chart().Seats, func(p seating.Placement) bool { return p.Adopted })
	})
	_, err := b.peer.find(t.Context(), id, 0)
	refusal(t, err, api.CodeNotFound)
	id = must(a.Start(t.Context(), "p", "", nil))
	signalOnce(t, b, id, "2")
	completes(t, b, id, "2")
}

func TestAServicesConcurrencyHoldsAcrossBothSeats(t *testing.T) {
	var running, most atomic.Int64
	work := Func("work", func(context.Context, any) (any, error) {
		now := running.Add(1)
		defer running.Add(-1)
		most.Store(max(most.Load(), now))
		time.Sleep(2 * time.Millisecond) // the work itself, during which another call could begin
		return nil, nil
	})
	work.Concurrency = 1
	n := start(t, loopback(t, "a", nil, work))
	var ids []string
	for _, failover := range []bool{true, false} {
		deploy(t, n, fmt.Sprintf(`process "p%t" {
  failover = %[1]t
  each "all" {
    items = range(30)
    step "work" { service = "work" }
  }
  output = length(step.all)
}`, failover))
	}
	for _, process := range []string{"ptrue", "pfalse"} {
		ids = append(ids, must(n.Start(t.Context(), process, "", nil)))
	}
	for _, id := range ids {
		completes(t, n, id, "30")
	}
	if most.Load() != 1 {
		t.Errorf("%d calls ran at once", most.Load())
	}
}

func TestDeployWarnsWhereFailoverDoesNotHold(t *testing.T) {
	n := start(t, loopback(t, "a", nil))
	deployment := must(n.peer.Deploy(t.Context(), []api.File{{Name: "p.hcl", Text: `process "child" { failover = true }

process "parent" {
  step "call" {
    process   = "child"
    read_only = true
  }
}`}}))
	for _, want := range []string{"child has failover, which takes 3 peers, and the cluster has 1", "parent has no failover, so neither has its child"} {
		if !strings.Contains(strings.Join(deployment.Warnings, "\n"), want) {
			t.Errorf("%q lacks %q", deployment.Warnings, want)
		}
	}
}

func TestTheJournalsOfALostHomeAreKeptForTheRetention(t *testing.T) {
	a := start(t, loopback(t, "a", nil))
	b := start(t, loopback(t, "b", a))
	self, ids := b.peer.repo.Self(), []string{"old"}
	stop(t, b)
	must(0, a.peer.repo.Reseat(t.Context(), seating.Change{Remove: []seating.Peer{self.Peer}}))
	if gone := must(a.peer.askGone(self.Seat, ids)); len(gone) > 0 {
		t.Error("the journals go with their home")
	}
	a.peer.lossesSeen.Store(self.Seat, time.Now().Add(-defaultRetain))
	if gone := must(a.peer.askGone(self.Seat, ids)); !slices.Equal(gone, ids) {
		t.Error("the journals stay after the retention")
	}
}
