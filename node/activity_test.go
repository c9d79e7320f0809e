package node

import (
	"reflect"
	"slices"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seats"
)

// activity asks until so many peers answer, since a busy machine makes some late.
func activity(t *testing.T, n *Node, peers int) (seen api.Activity) {
	t.Helper()
	client := api.NewClient(n.peer.endpoint)
	defer client.Close()
	eventually(t, "the peers told their activity", func() bool {
		seen = must(client.Activity(t.Context()))
		return len(seen.Peers) == peers
	})
	return seen
}

func TestActivityCountsTheWorkOfAllPeers(t *testing.T) {
	t.Parallel()
	calls, release := make(chan Call, 8), make(chan struct{})
	work := held(calls, release)
	work.Concurrency = 1
	a := start(t, loopback(t, "a", nil))
	b := start(t, loopback(t, "b", a, work))
	deploy(t, a, oneStep("p", "work", ""))
	var ids []string
	for range 3 {
		ids = append(ids, must(a.Start(t.Context(), "p", "", nil)))
	}
	eventually(t, "one call ran and two were queued", func() bool {
		seen := activity(t, a, 2)
		return seen.Peers[0].Live == 3 && seen.Peers[1].Running == 1 && seen.Peers[1].Queued == 2
	})
	close(release)
	for _, id := range ids {
		finish(t, a, id)
	}

	seen := activity(t, b, 2)
	ended := func(completed uint64) map[string]uint64 {
		return map[string]uint64{api.Completed: completed, api.Failed: 0, api.Cancelled: 0, api.Terminated: 0, api.Lost: 0}
	}
	want := api.Activity{Unreachable: []string{}, Peers: []api.PeerActivity{
		{Name: "a", Since: seen.Peers[0].Since, Handoffs: []api.Handoffs{{To: "b", Count: 3}}, Started: 3, Ended: ended(3), Services: []api.ServiceActivity{}},
		{
			Name: "b", Since: seen.Peers[1].Since, Handoffs: []api.Handoffs{{To: "a", Count: 3}}, Ended: ended(0), Calls: 3,
			Services: []api.ServiceActivity{{Name: "work", Calls: 3, Concurrency: 1}},
		},
	}}
	if !reflect.DeepEqual(seen, want) || !seen.Peers[0].Since.Before(seen.Peers[1].Since) {
		t.Errorf("got  %+v\nwant %+v", seen, want)
	}

	thaw := make(chan struct{})
	defer close(thaw)
	b.peer.driver.Post(func(*seats.Host) { <-thaw })
	if seen := activity(t, a, 1); !slices.Equal(seen.Unreachable, []string{"b"}) {
		t.Errorf("with b silent: %+v", seen)
	}
}

func TestLiveAndStuckInstancesAreCountedAcrossARestart(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil, echo("echo"), refusing())
	a := start(t, config)
	deploy(t, a, `
process "sticks" {
  each "twice" {
    items = [1, 2]
    step "do" {
      service = "echo"
      compensate { service = "refuse" }
    }
  }
  fail "then" { code = "oops" }
}
process "waits" {
  wait "go" { signal = "go" }
}`)
	expect := func(live, stuck int) {
		t.Helper()
		eventually(t, "the counts were right", func() bool {
			seen := activity(t, a, 1).Peers[0]
			return seen.Live == live && seen.Stuck == stuck && seen.Running+seen.Queued == 0
		})
	}
	first, second := run(t, a, "sticks", nil), run(t, a, "sticks", nil)
	must(a.Start(t.Context(), "waits", "key", nil))
	expect(3, 2)
	stop(t, a)
	a = start(t, config)
	expect(3, 2)
	must(a.peer.Retry(t.Context(), first.ID, true, nil))
	expect(2, 1)
	must(a.peer.Cancel(t.Context(), second.ID, true))
	expect(1, 0)
}
