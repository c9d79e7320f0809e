package node

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// BenchmarkItems updates items of 200 bytes through the HTTP API, and ends when a watcher at the API of another
// peer has had every version. The latency is from before a put until the watcher has it.
func BenchmarkItems(b *testing.B) {
	for _, via := range []string{"owner", "other"} {
		for _, writers := range []int{1, 64, 512} {
			if testing.Short() && writers > 1 {
				break
			}
			b.Run(fmt.Sprintf("via=%s/writers=%d", via, writers), func(b *testing.B) { benchmarkItems(b, via, writers) })
		}
	}
}

type stamped struct {
	Sent    int64
	Padding string
}

func benchmarkItems(b *testing.B, via string, writers int) {
	const keys = 1024
	peers := map[string]*Node{"owner": start(b, loopback(b, "owner", nil))}
	for _, name := range []string{"other", "watcher"} {
		peers[name] = start(b, loopback(b, name, peers["owner"]))
	}
	clientOf := func(n *Node) *api.Client { return api.NewClient(api.Endpoint{URL: n.URL(), Token: n.Token()}) }
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	var tasks sync.WaitGroup
	for i := range keys {
		tasks.Go(func() { must(peers["owner"].PutItem(ctx, fmt.Sprint("bench/", i), 0, ItemOptions{})) })
	}
	tasks.Wait()

	var latencies []time.Duration
	versions, ready := map[string]uint64{}, make(chan struct{})
	begin := sync.OnceFunc(func() { close(ready) })
	tasks.Go(func() {
		defer begin()
		err := clientOf(peers["watcher"]).WatchItems(ctx, api.ItemWatch{Pattern: "bench/*"}, func(events []api.ItemEvent) error {
			switch c := events[0].Change; {
			case events[0].Status != nil:
				begin()
			case c == nil:
			case c.Version != versions[c.Key]+1:
				return fmt.Errorf("version %d of %s follows %d", c.Version, c.Key, versions[c.Key])
			default:
				if versions[c.Key]++; !c.Present {
					latencies = append(latencies, time.Since(time.Unix(0, decoded[stamped](c.Value).Sent)))
				}
			}
			if len(latencies) == b.N {
				return errEnough
			}
			return nil
		})
		if len(latencies) < b.N {
			b.Error(err)
		}
	})
	<-ready
	b.ResetTimer()
	var next atomic.Int64
	writer, padding := clientOf(peers[via]), strings.Repeat("x", 160)
	for range writers {
		tasks.Go(func() {
			for i := next.Add(1); i <= int64(b.N); i = next.Add(1) {
				value := must(json.Marshal(stamped{time.Now().UnixNano(), padding}))
				must(writer.PutItem(ctx, api.ItemWrite{Key: fmt.Sprint("bench/", i%keys), Value: value}))
			}
		})
	}
	tasks.Wait()
	b.StopTimer()
	if slices.Sort(latencies); len(latencies) > 0 {
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "updates/s")
		b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "p50-ms")
		b.ReportMetric(latencies[len(latencies)*99/100].Seconds()*1000, "p99-ms")
	}
}

// BenchmarkManyItems publishes so many keys on one peer, and lists them on another, which takes copies.
func BenchmarkManyItems(b *testing.B) {
	for _, keys := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			if testing.Short() {
				keys /= 100
			}
			owner := start(b, loopback(b, "owner", nil))
			reader, began := start(b, edge(b, "reader", owner)), time.Now()
			var writers sync.WaitGroup
			for first := range 256 {
				writers.Go(func() {
					for i := first; i < keys; i += 256 {
						must(owner.PutItem(b.Context(), fmt.Sprint("many/", i), i, ItemOptions{}))
					}
				})
			}
			writers.Wait()
			published := time.Now()
			if listed := must(reader.ListItems(b.Context(), "many/*")); len(listed.Items) != keys {
				b.Fatalf("%d items are listed", len(listed.Items))
			}
			b.ReportMetric(float64(published.Sub(began).Microseconds())/float64(keys), "µs/published")
			b.ReportMetric(float64(time.Since(published).Microseconds())/float64(keys), "µs/listed")
		})
	}
}
