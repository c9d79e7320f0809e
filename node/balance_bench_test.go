package node

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

const providerPlaces = 4

// addProvider joins a peer whose service "work" takes a fixed time, and waits until the home uses it.
func addProvider(b *testing.B, home *Node, number int, takes time.Duration) {
	work := Func("work", func(context.Context, any) (any, error) {
		time.Sleep(takes)
		return nil, nil
	})
	work.Concurrency = providerPlaces
	name := fmt.Sprint("w", number)
	start(b, loopback(b, name, home, work))
	completeAs(b, home, "chosen", fmt.Sprintf("%q", name))
}

func balancingHome(b *testing.B) *Node {
	home := start(b, loopback(b, "home", nil))
	deploy(b, home, oneStep("load", "work", "")+
		oneStep("latency", "work", `prefer = "latency"`)+
		oneStep("chosen", "work", "where = provider.name == input"))
	return home
}

// BenchmarkProviders adds providers whose calls take 50 ms, with two clients for each place.
func BenchmarkProviders(b *testing.B) {
	home, providers, ofOne := balancingHome(b), 0, 0.0
	sizes := []int{1, 2, 4, 10, 16}
	if testing.Short() {
		sizes = sizes[:2]
	}
	for _, size := range sizes {
		for ; providers < size; providers++ {
			addProvider(b, home, providers, 50*time.Millisecond)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			done, stop := closedLoop(2*providerPlaces*size, func() { completeAs(b, home, "load", "null") })
			defer stop()
			time.Sleep(window(time.Second / 2))
			before, cpu := done.Load(), cpuTime()
			for b.Loop() {
				time.Sleep(window(3 * time.Second))
			}
			rate := float64(done.Load()-before) / b.Elapsed().Seconds()
			if size == 1 {
				ofOne = rate
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(rate, "calls/s")
			b.ReportMetric((cpuTime()-cpu).Seconds()/b.Elapsed().Seconds(), "cores")
			if ofOne > 0 {
				b.ReportMetric(100*rate/ofOne/float64(size), "%linear")
			}
		})
	}
}

// BenchmarkUnequal compares ways to choose among providers of unequal speed. For round-robin and
// random the client chooses, and a `where` binds the call. Those two overload the slowest provider
// from 44% of what all could do together.
func BenchmarkUnequal(b *testing.B) {
	home, capacity := balancingHome(b), 0.0
	speeds := []time.Duration{25 * time.Millisecond, 50 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond}
	for i, takes := range speeds {
		addProvider(b, home, i, takes)
		capacity += providerPlaces / takes.Seconds()
	}
	inTurn := func(i int) int { return i % len(speeds) }
	atRandom := func(i int) int { return rand.New(rand.NewPCG(3, uint64(i))).IntN(len(speeds)) }
	for _, percent := range []float64{40, 70} {
		for _, way := range []struct {
			name, process string
			choose        func(int) int
		}{{"least-loaded", "load", inTurn}, {"latency", "latency", inTurn}, {"round-robin", "chosen", inTurn}, {"random", "chosen", atRandom}} {
			b.Run(fmt.Sprintf("%v%%/%s", percent, way.name), func(b *testing.B) {
				var took latencies
				for b.Loop() {
					took = openLoop(capacity*percent/100, window(4*time.Second), func(i int) {
						completeAs(b, home, way.process, fmt.Sprintf(`"w%d"`, way.choose(i)))
					})
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(took.ms(50), "p50-ms")
				b.ReportMetric(took.ms(99), "p99-ms")
			})
		}
	}
}
