package node

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// BenchmarkWebhook measures from the sending of a request to the start of its first step, on another peer.
func BenchmarkWebhook(b *testing.B) {
	started := make(chan time.Time, 1)
	home := start(b, loopback(b, "a", nil))
	start(b, loopback(b, "b", home, Func("work", func(context.Context, any) (any, error) {
		started <- time.Now()
		return nil, nil
	})))
	deploy(b, home, oneStep("p", "work", ""))
	register(b, home, "", triggerBlock("t", hookSource))
	var latencies []time.Duration
	for b.Loop() {
		sent := time.Now()
		fire(b, home, `{"n":1}`)
		latencies = append(latencies, (<-started).Sub(sent))
	}
	slices.Sort(latencies)
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(latencies[len(latencies)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkFiles measures from the registering of a trigger on a full folder until each file's step has run.
func BenchmarkFiles(b *testing.B) {
	for _, size := range testbed.Sizes() {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			dir := b.TempDir()
			for i := range size {
				testbed.Must(b, os.WriteFile(filepath.Join(dir, fmt.Sprintf("picture-%06d.jpg", i)), nil, 0o600))
			}
			var calls atomic.Int64
			n := start(b, loopback(b, "a", nil, Func("work", func(context.Context, any) (int64, error) { return calls.Add(1), nil })))
			deploy(b, n, oneStep("p", "work", ""))
			debug.FreeOSMemory()
			var peak float64
			for b.Loop() {
				calls.Store(0)
				register(b, n, dir, triggerBlock("t", "files {\ndir = \".\"\nsettle = \"0s\"\n}", "order_by = event.path"))
				for ; calls.Load() < int64(size); time.Sleep(20 * time.Millisecond) {
					peak = max(peak, residentMiB())
				}
				if events := listedTriggers(n)[0].Events; events != uint64(size) {
					b.Fatalf("%d events", events)
				}
				testbed.Must(b, n.peer.Unregister(b.Context(), "t"))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/file")
			b.ReportMetric(peak, "rss-MiB")
		})
	}
}

// residentMiB includes the mapped store. It is zero on other systems than Linux.
func residentMiB() (size float64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	_, _ = fmt.Sscan(rest, &size)
	return size / 1024
}
