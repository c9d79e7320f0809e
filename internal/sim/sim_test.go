package sim

import (
	"flag"
	"os"
	"testing"
)

const defaultSeeds = 300

var (
	first = flag.Uint64("first", 1, "the first seed to simulate")
	seeds = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate")
	story = flag.Bool("story", false, "print each seed's processes and what happens")
)

// situations must all come up, or the checks would pass for want of anything to check.
var situations = []string{
	"crash before a commit", "crash after a commit", "clean restart", "lost call", "repeat after a crash",
	"broken session", "partition", "unavailable", "fetch", "interrupt",

	"step", "start", "let", "parallel", "each", "choose", "try", "loop", "wait", "sleep", "fail", "gather",
	"skipped", "race", "caught", "caught by on", "child", "child failed", "retried", "wait timed out",
	"pivot", "pivot in doubt", "at_most_once gave up", "each with many effects", "loop with many effects",
	"long undo", "undo of an unknown outcome",

	"completed", "failed", "cancelled", "terminated", "process timed out",
	"stuck undoing", "stuck with declined", "stuck with unknown",
	"error declined", "error exit", "error timeout", "error unknown", "error bad_output", "error no_provider",
	"error expression", "error loop_limit", "error too_few",
}

func simulate(t *testing.T, seed uint64, options Options) Report {
	t.Helper()
	report, err := Run(seed, options)
	if err != nil {
		t.Fatalf("%.4000v\nreplay: go test ./internal/sim -run Seeds -first %d -seeds 1 -story", err, seed)
	}
	return report
}

func TestSeeds(t *testing.T) {
	t.Parallel()
	var options Options
	if *story {
		options.Trace = os.Stdout
	}
	seen := map[string]uint64{}
	for seed := *first; seed < *first+*seeds; seed++ {
		for situation, reached := range simulate(t, seed, options).Seen {
			if reached {
				seen[situation]++
			}
		}
	}
	t.Logf("seeds that reached each situation: %v", seen)
	if *seeds < defaultSeeds {
		return
	}
	for _, situation := range situations {
		if seen[situation] == 0 {
			t.Errorf("no seed reached %q", situation)
		}
	}
	if seen["undecided"] > *seeds/50 {
		t.Errorf("in %d seeds the reference could not follow every way", seen["undecided"])
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	digests := map[uint64]bool{}
	for seed := range uint64(25) {
		digest := simulate(t, seed, Options{}).Digest
		if simulate(t, seed, Options{}).Digest != digest || digests[digest] {
			t.Errorf("seed %d does not have one run of its own", seed)
		}
		digests[digest] = true
	}
}

// Every run also fails if a seat that has its fragments asks for more.
func TestFragmentsRunAsTheWholeDefinitionDoes(t *testing.T) {
	t.Parallel()
	for seed := uint64(100); seed < 130; seed++ {
		if simulate(t, seed, Options{}).Digest != simulate(t, seed, Options{WholePlans: true}).Digest {
			t.Errorf("seed %d commits something else when all seats hold whole plans", seed)
		}
	}
}
