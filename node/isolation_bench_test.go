package node

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// BenchmarkNames compares one-step instances that name nothing with those that each write a name of
// their own. The home is a voter that does not lead, and the step runs on the third.
func BenchmarkNames(b *testing.B) {
	const writes = `writes = ["item/${input}"]`
	for _, c := range []struct{ name, onProcess, onStep string }{{"none", "", ""}, {"process", writes, ""}, {"step", "", writes}} {
		b.Run(c.name, func(b *testing.B) {
			leader := start(b, loopback(b, "a", nil))
			home := start(b, loopback(b, "b", leader))
			start(b, loopback(b, "c", leader, echo("work")))
			for slices.ContainsFunc(must(leader.peer.Peers(b.Context())).Peers, func(p api.Peer) bool { return !p.Backbone }) {
				time.Sleep(10 * time.Millisecond)
			}
			deploy(b, home, fmt.Sprintf("process \"p\" {\n%s\nstep \"only\" {\nservice = \"work\"\n%s\n}\n}", c.onProcess, c.onStep))
			var serial atomic.Int64
			b.SetParallelism(256)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					complete(b, home, fmt.Sprint(serial.Add(1)))
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "instances/s")
		})
	}
}
