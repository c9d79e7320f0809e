package scale

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// figures are by unit. Those of an ordinary peer are means, unless they say otherwise.
type figures map[string]float64

func per(count, among int) float64 { return float64(count) / float64(among) }

func (w *world) count(phase func()) traffic {
	w.traffic, w.steps = traffic{}, 0
	phase()
	return w.traffic
}

func (w *world) connections() (mean, most float64) {
	for _, p := range w.ordinary {
		mean, most = mean+per(len(p.connections), len(w.ordinary)), max(most, float64(len(p.connections)))
	}
	return mean, most
}

// measure returns the figures that should not follow the size of the cluster, and those that do.
func measure(t testing.TB, size int) (flat, growing figures) {
	const busySeconds, idleSeconds = 6, 30
	w, flat, growing := newWorld(t, size), figures{}, figures{}
	w.work(2) // opens the sessions
	busy := w.count(func() { w.work(busySeconds - 1) })
	steps := w.steps
	flat["conns-busy"], growing["conns-busy-max"] = w.connections()

	w.run(2*transport.IdleTime + idleSeconds*time.Second) // for sessions to end, and then connections
	idle := w.count(func() { w.run(idleSeconds * time.Second) })
	flat["conns-idle"], _ = w.connections()
	flat["reports/step"] = per(busy.reports, steps)
	flat["frames/step"] = per(busy.frames, steps)
	flat["metadata-msgs/step"] = per(busy.metadata-idle.metadata*busySeconds/idleSeconds, steps)
	flat["idle-msgs/s"] = per(idle.ordinary, idleSeconds*len(w.ordinary))
	flat["backbone-msgs/peer/s-busy"] = per(busy.backbone, busySeconds*size)
	flat["backbone-msgs/peer/s-idle"] = per(idle.backbone, idleSeconds*size)
	for _, p := range w.ordinary {
		records, bytes := p.holdings()
		flat["topics"] += per(len(p.store.Subscriptions()), len(w.ordinary))
		flat["records"] += per(records, len(w.ordinary))
		flat["replica-B"] += per(bytes, len(w.ordinary))
	}

	_, held := w.leader.holdings()
	growing["voter-replica-KiB"] = per(held, 1<<10)
	growing["backbone-idle-KiB/s"] = per(idle.bytes, idleSeconds<<10)
	growing["roster-KiB"] = per(len(wire.Encode(w.roster)), 1<<10)
	growing["roster-change-MiB"] = per(w.count(w.publishRoster).bytes, 1<<20)
	return flat, growing
}

func TestAnOrdinaryPeerDoesNotFollowTheSizeOfItsCluster(t *testing.T) {
	const slack = 1.3 // in a small cluster, more of a peer's processes share their services
	small, _ := measure(t, 40)
	large, _ := measure(t, 120)
	for unit, value := range large {
		if value <= 0 || value > slack*small[unit] {
			t.Errorf("%s: %.2f among 40 peers, and %.2f among 120", unit, small[unit], value)
		}
	}
	if large["reports/step"] >= 1 {
		t.Errorf("a lightly loaded provider reports its load %.2f times for each step", large["reports/step"])
	}
	if large["conns-idle"] > voters {
		t.Errorf("an idle peer has %.2f connections, and needs only the %d voters", large["conns-idle"], voters)
	}
}

func TestTheBackbonesTrafficDoesNotFollowTheSteps(t *testing.T) {
	const seconds = 10
	w := newWorld(t, 30)
	w.work(2)
	idle := w.count(func() { w.run(seconds * time.Second) })
	busy := w.count(func() { w.work(seconds - 1) })
	// A round of repair may now find new reports of load, and trade them in one more call.
	if rounds := len(w.peers) * int(seconds*time.Second/replica.RepairInterval+1); busy.backbone > idle.backbone+2*rounds {
		t.Errorf("%d messages when idle, and %d during %d steps", idle.backbone, busy.backbone, w.steps)
	}
}

func TestARunRepeatsItself(t *testing.T) {
	first, _ := measure(t, 12)
	if second, _ := measure(t, 12); !maps.Equal(first, second) {
		t.Errorf("first %v, then %v", first, second)
	}
}

func BenchmarkCluster(b *testing.B) {
	sizes := []int{100, 1000}
	if testing.Short() {
		sizes = []int{10, 20}
	}
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				flat, growing := measure(b, size)
				maps.Copy(flat, growing)
				for unit, value := range flat {
					b.ReportMetric(value, unit)
				}
			}
		})
	}
}
