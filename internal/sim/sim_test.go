package sim

import (
	"flag"
	"os"
	"testing"
)

var (
	first = flag.Uint64("first", 1, "the first seed to simulate")
	seeds = flag.Uint64("seeds", 400, "how many seeds to simulate")
	trace = flag.Bool("trace", false, "print each seed's processes and what happens")
)

func TestSeeds(t *testing.T) {
	var options Options
	if *trace {
		options.Trace = os.Stdout
	}
	seen, failures := map[string]int{}, 0
	for seed := *first; seed < *first+*seeds && failures < 10; seed++ {
		report, err := Run(seed, options)
		if err != nil {
			failures++
			t.Errorf("%.3000v\nreplay: go test ./internal/sim -run Seeds -first %d -seeds 1 -trace", err, seed)
		}
		for situation, reached := range report.Seen {
			if reached {
				seen[situation]++
			}
		}
	}
	t.Log(seen)
}
