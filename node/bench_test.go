package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func threePeers(b *testing.B, process string) *Node {
	home := start(b, loopback(b, "a", nil, echo("on.a")))
	start(b, loopback(b, "b", home, echo("on.b")))
	start(b, loopback(b, "c", home, echo("on.c")))
	deploy(b, home, process)
	return home
}

func complete(b *testing.B, home *Node, input string) { completeAs(b, home, "p", input) }

// BenchmarkChain is the workload of `osiris bench` in one process and without HTTP, for profiling.
func BenchmarkChain(b *testing.B) {
	home := threePeers(b, chainOf("p", "bcabc", "LAST"))
	input := `{"counter":0,"pad":"` + strings.Repeat("x", 178) + `"}`
	b.SetParallelism(256)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			complete(b, home, input)
		}
	})
}

func BenchmarkEach(b *testing.B) {
	scale(b, "item", `process "p" {
  each "all" {
    items = range(input)
    step "work" {
      service = "on.b"
      input   = each.value
      compensate { service = "on.c" }
    }
  }
}`)
}

func BenchmarkLoop(b *testing.B) {
	scale(b, "round", `process "p" {
  loop "again" {
    while = loop.index < input
    step "work" {
      service = "on.b"
      input   = loop.index
      compensate { service = "on.c" }
    }
  }
}`)
}

func scale(b *testing.B, unit, process string) {
	for _, size := range testbed.Sizes() {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			home := threePeers(b, process)
			for b.Loop() {
				complete(b, home, fmt.Sprint(size))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/"+unit)
		})
	}
}
