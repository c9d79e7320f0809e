package sim

import (
	"encoding/json"
	"fmt"
	"runtime"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const (
	rounds = `
  loop "rounds" {
    while = loop.index < input.count
    step "work" {
      service = "work"
      input   = { n = loop.index }
      compensate { service = "undo" }
    }
    step "next" { service = "next" }
  }`
	items = `
  each "items" {
    items = input.items
    step "work" {
      service = "work"
      input   = { n = each.key, of = input.count }
      compensate { service = "undo" }
    }
  }`
	children = `
  each "items" {
    items = input.items
    step "item" { process = "child" }
  }`
	thenFail = `
  fail "end" { code = "enough" }`
)

type workload struct{ name, body, status string }

var workloads = []workload{
	{"loop", rounds, api.Completed},
	{"loop undone", rounds + thenFail, api.Failed},
	{"each", items, api.Completed},
	{"each undone", items + thenFail, api.Failed},
	{"each of children", children, api.Completed},
}

// cost runs a workload across three seats, and returns the bytes that a round or an item takes.
// Those allocated include the simulator's own.
func (w workload) cost(t testing.TB, count int) (written, allocated float64) {
	text := "process \"child\" {\n step \"work\" { service = \"work\" }\n}\nprocess \"p\" {" + w.body + "\n}"
	s := newScene(t, text, []string{"work", "undo"}, []string{"next"})
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf("a/file/of/the/batch/%09d", i)
	}
	s.input, _ = json.Marshal(map[string]any{"count": count, "items": list})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.expect(s.start(), w.status)
	runtime.ReadMemStats(&after)
	return float64(s.written) / float64(count), float64(after.TotalAlloc-before.TotalAlloc) / float64(count)
}

func TestCostOfARoundOrItemDoesNotGrow(t *testing.T) {
	for _, w := range workloads {
		written, allocated := w.cost(t, 150)
		if moreWritten, moreAllocated := w.cost(t, 1500); moreWritten > 1.2*written || moreAllocated > 1.2*allocated {
			t.Errorf("%s: at ten times the size, the bytes written go from %.0f to %.0f, and those allocated from %.0f to %.0f",
				w.name, written, moreWritten, allocated, moreAllocated)
		}
	}
}

func BenchmarkGrowth(b *testing.B) {
	for _, w := range workloads {
		for _, count := range testbed.Sizes() {
			b.Run(fmt.Sprint(w.name, "/", count), func(b *testing.B) {
				var written, allocated float64
				for b.Loop() {
					written, allocated = w.cost(b, count)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/unit")
				b.ReportMetric(written, "written-B/unit")
				b.ReportMetric(allocated, "allocated-B/unit")
			})
		}
	}
}
