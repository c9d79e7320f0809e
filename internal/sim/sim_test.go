package sim

import (
	"cmp"
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

const defaultSeeds = 300

var (
	first    = flag.Uint64("first", 1, "the first seed to simulate")
	seeds    = flag.Uint64("seeds", 0, "how many seeds to simulate, in place of each test's usual number")
	tolerate = flag.Int("failures", 1, "after how many failed seeds to stop")
	story    = flag.Bool("story", false, "print each seed's processes and what happens")
)

// situations must all come up, or the checks would pass for want of anything to check.
var situations = []string{
	"crash before a commit", "crash after a commit", "clean restart", "lost call", "repeat after a crash",
	"broken session", "partition", "unavailable", "fetch", "interrupt",
	"sponsored", "shared service", "key refused", "undone after a loss", "lost part",
	"start of unknown outcome",

	"step", "start", "let", "parallel", "each", "choose", "try", "loop", "wait", "sleep", "fail", "gather",
	"skipped", "race", "caught", "caught by on", "child", "child failed", "retried", "wait timed out",
	"pivot", "pivot in doubt", "at_most_once gave up", "each with many effects", "loop with many effects",
	"long undo", "undo of an unknown outcome",

	"completed", "failed", "cancelled", "terminated", "process timed out",
	"stuck undoing", "stuck with declined", "stuck with unknown",
	"error declined", "error exit", "error timeout", "error unknown", "error bad_output", "error no_provider",
	"error expression", "error loop_limit", "error too_few",
}

// upheavals must come up among generated processes, and among transfers.
var upheavals = []string{
	"freeze", "one-way partition", "adrift", "no quorum", "clock set back", "clock set forward", "stalled disk", "late change", "straggler",
	"takeover", "takeover from a live peer", "new standby", "third epoch", "swap of a dead peer", "takeover before the history",
	"away", "departure", "join", "death", "death without removal", "removal of a live peer", "removal of several",
	"lost seat", "lost mirrored seat", "lost home", "expired", "retirement",
}

type simulation func(uint64, Options) (Report, error)

func simulate(t *testing.T, run simulation, seed uint64, options Options) Report {
	t.Helper()
	report, err := run(seed, options)
	if err != nil {
		t.Errorf("%.4000v\nreplay: go test ./internal/sim -run %s -first %d -seeds 1 -story", err, t.Name(), seed)
	}
	return report
}

// explore runs the seeds of the flags, or else the usual number. It returns how many reached each
// situation, and how many there were. Enough of them must reach all that are given.
func explore(t *testing.T, run simulation, usual uint64, situations []string) (seen map[string]uint64, count uint64) {
	var options Options
	if *story {
		options.Trace = os.Stdout
	}
	seen, count = map[string]uint64{}, cmp.Or(*seeds, usual)
	for seed, failures := *first, 0; seed < *first+count; seed++ {
		report := simulate(t, run, seed, options)
		if report.Seen == nil {
			if failures++; failures == *tolerate {
				t.FailNow()
			}
		}
		for situation, reached := range report.Seen {
			if reached {
				seen[situation]++
			}
		}
	}
	t.Logf("seeds that reached each situation: %v", seen)
	if seen["given up"] > 1+count/100 {
		t.Errorf("%d seeds were given up", seen["given up"])
	}
	for _, situation := range situations {
		if count >= usual && seen[situation] == 0 {
			t.Errorf("no seed reached %q", situation)
		}
	}
	return seen, count
}

func TestSeeds(t *testing.T) {
	t.Parallel()
	if seen, count := explore(t, Run, defaultSeeds, slices.Concat(situations, upheavals)); count >= defaultSeeds && seen["undecided"] > count/50 {
		t.Errorf("in %d seeds the reference could not follow every way", seen["undecided"])
	}
}

func TestTransferSeeds(t *testing.T) {
	t.Parallel()
	explore(t, RunTransfers, 300, slices.Concat(upheavals, []string{
		"crash before a commit", "crash after a commit", "lost call", "late call", "undone write",
		"no quorum", "snapshot", "lost exchange", "repeated exchange", "withdrawal", "deadlock",
		"audit", "timed out", "terminated", "restarted twice", "restarted and completed", "restarted and failed", "restarted and cancelled",
		"restart with upgrade", "restart with child", "restart with items", "restart with branches", "restart with options",
		"restart with race", "restart with signals", "restart with pivot", "restart with names past a pivot",
		"restart with process names", "restart with time limit",
	}))
}

func TestTransfersWithoutNamesFailEachCheck(t *testing.T) {
	t.Parallel()
	findings := []string{"the total is off", "the audit", "the balances are", "not serializable"}
	for seed := uint64(1); seed <= 100 && len(findings) > 0; seed++ {
		if _, err := RunTransfers(seed, Options{NoNames: true}); err != nil {
			findings = slices.DeleteFunc(findings, func(finding string) bool { return strings.Contains(err.Error(), finding) })
		}
	}
	if len(findings) > 0 {
		t.Errorf("no seed found %q", findings)
	}
}

func TestTriggerSeeds(t *testing.T) {
	t.Parallel()
	explore(t, RunTriggers, 200, []string{
		"takeover", "departure", "death without removal", "lost home", "retirement",
		"crash before a commit", "crash after a commit", "event read again", "call event",
		"lane", "repeated id", "failed event", "not deployed", "burst", "sponsored", "call event of a mirrored seat",
	})
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	digests := map[uint64]bool{}
	for seed := range uint64(30) {
		run := []simulation{Run, Run, Run, RunTransfers, RunTriggers}[seed%5]
		digest := simulate(t, run, seed, Options{}).Digest
		if simulate(t, run, seed, Options{}).Digest != digest || digests[digest] {
			t.Errorf("seed %d does not have one run of its own", seed)
		}
		digests[digest] = true
	}
}

// Every run also fails if a peer that has its fragments asks for more.
func TestFragmentsRunAsTheWholeDefinitionDoes(t *testing.T) {
	t.Parallel()
	for seed := uint64(100); seed < 130; seed++ {
		report := simulate(t, Run, seed, Options{})
		if !report.Seen["fetch for an adopted seat"] && report.Digest != simulate(t, Run, seed, Options{WholePlans: true}).Digest {
			t.Errorf("seed %d commits something else when all peers hold whole plans", seed)
		}
	}
}
