package node

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const listen = `wait "go" { signal = "go" }`

func startOffBackbone(t *testing.T, name string, member *Node, services ...Service) *Node {
	config := loopback(t, name, member, services...)
	config.OffBackbone = true
	return start(t, config)
}

func awaitSignalWait(t *testing.T, n *Node, id string) {
	t.Helper()
	eventually(t, id+" waits for its signal", func() bool {
		waiting := must(n.peer.Inspect(t.Context(), id, api.InspectOptions{})).Waiting
		return len(waiting) > 0 && strings.Contains(waiting[0].Reason, "signal")
	})
}

func TestStakesCountAllAndNameTheNewest(t *testing.T) {
	a := start(t, loopback(t, "a", nil))
	gone, silent := startOffBackbone(t, "gone", a, echo("book"), echo("unbook")), startOffBackbone(t, "silent", a)
	deploy(t, a, `process "idle" {
  `+listen+`
}
process "booked" {
  parallel "fork" {
    branch "one" {
      step "book" {
        service = "book"
        compensate {
          service      = "unbook"
          same_peer_as = "book"
        }
      }
    }
  }
  `+listen+`
}`)
	booked := must(a.Start(t.Context(), "booked", "", nil))
	awaitSignalWait(t, a, booked)
	must(a.Start(t.Context(), "idle", "", nil)) // not at stake
	var homed []string
	for range namedStakes + 3 {
		homed = append(homed, must(gone.Start(t.Context(), "idle", "", nil)))
	}
	slices.Reverse(homed)
	stop(t, silent)

	stakes := must(a.peer.Stakes(t.Context(), []string{"gone"}))
	if stakes.Homed.Count != len(homed) || !slices.Equal(stakes.Homed.Instances, homed[:namedStakes]) || stakes.Branches.Count+stakes.Records.Count != 0 ||
		!slices.Equal(stakes.Undos.Instances, []string{booked}) || !slices.Equal(stakes.Unreachable, []string{"silent"}) {
		t.Errorf("stakes: %+v", stakes)
	}
}

func TestALeaveThatCouldNotFinishIsRefusedUnmarked(t *testing.T) {
	a := start(t, loopback(t, "a", nil))
	nodes := map[string]*Node{"a": a}
	for _, name := range []string{"b", "c", "d"} {
		nodes[name] = startOffBackbone(t, name, a)
	}
	deploy(t, a, "process \"p\" {\n failover = true\n"+listen+"\n}")
	must(nodes["d"].Start(t.Context(), "p", "", nil))
	must(a.peer.Away(t.Context(), "d", time.Hour))
	chart := nodes["d"].peer.repo.Chart()
	mirrored, _ := chart.Placement(chart.Mirror(nodes["d"].peer.repo.Self().Peer))
	standby, _ := chart.Member(mirrored.Standby)
	leaver, other := nodes[standby.Name].peer, nodes["c"]
	if standby.Name == "c" {
		other = nodes["b"]
	}
	stop(t, nodes["d"])
	_, err := leaver.Leave(t.Context(), 0)
	refusal(t, err, api.CodeUnavailable, "nothing was changed", "osiris peer back d")
	stop(t, other)
	_, err = leaver.Leave(t.Context(), 0)
	refusal(t, err, api.CodeUnavailable, "nothing was changed", "two other peers")
	if leaver.leaving() {
		t.Error("it is marked as leaving")
	}
}
