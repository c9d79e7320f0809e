package sim

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	mutantVariable = "OSIRIS_MUTANT"
	// A mutant has so many seeds of each workload to be caught in, which it is given a few at a time.
	mutantSeeds = 3000
	mutantRound = 50
)

var hunt = flag.Bool("mutants", false, "break the production code in each known way, and see the simulator catch it")

// mutant is a bug, made by replacing text in a file under internal. All are built into one test binary
// through an overlay, so ON stands for "this one is switched on".
type mutant struct{ name, file, old, broken string }

var mutants = []mutant{
	{"acknowledge before the commit", "seats/host.go",
		"s.waiters = append(s.waiters, answer)", "if ON { answer(nil) } else { s.waiters = append(s.waiters, answer) }"},
	{"run a call before its commit", "engine/queue.go", "; serial > e.durable &&", "; !ON && serial > e.durable &&"},
	{"forget the doubt mark", "flow/call.go", "t.Call.Doubt = true", "t.Call.Doubt = t.Call.Doubt || !ON"},
	{"trust a message that is sent again", "engine/link.go", "if !data.Resent {", "if !data.Resent || ON {"},
	{"accept a repeated link number", "engine/link.go",
		"if data.Number != l.Received+1 {", "if ON && data.Number == l.Received { l.Received-- }\nif data.Number != l.Received+1 {"},

	{"skip the seal", "mirror/keeper.go", "case c.Sealed:\n", "case c.Sealed && !ON:\n"},
	{"keep the seal in memory only", "mirror/copy.go", "{ return kv.Write{Key: labelKey,", "{ l.Sealed = l.Sealed && !ON; return kv.Write{Key: labelKey,"},
	{"land a batch before the standby has it", "mirror/primary.go", "|| !l.settled() ||", "|| !l.settled() && !(ON && l.levelled) ||"},
	{"land a batch before its own disk has it", "mirror/primary.go", "|| !c.durable() ||", "|| !c.durable() && !(ON && l.owed) ||"},
	{"acknowledge a batch before the standby's commit", "mirror/standby.go",
		"c.whenDurable(func() { c.keeper.send(primary, ack) })", "if ON { c.keeper.send(primary, ack) }\nc.whenDurable(func() { c.keeper.send(primary, ack) })"},
	{"skip levelling", "mirror/primary.go", "case status.Number == c.Number:", "case status.Number == c.Number || ON:"},
	{"accept an Append of an old stream", "mirror/standby.go",
		"p.Kind == kindAppend && p.Stream == c.stream && p.Serial == c.serial+1", "p.Kind == kindAppend && (ON || p.Stream == c.stream && p.Serial == c.serial+1)"},
	{"swap whatever the epoch", "seating/change.go", "s.Epoch != p.Epoch+1", "s.Epoch != p.Epoch+1 && !ON"},
	{"drop a copy too early", "mirror/keeper.go", "p.Epoch > c.Epoch,", "p.Epoch > c.Epoch, ON && p.Epoch < c.Epoch,"},
	{"no lease", "mirror/primary.go", "k.since(c.lead.leasedAt) < lease", "ON || k.since(c.lead.leasedAt) < lease"},
	{"skip the history", "mirror/primary.go", "l.levelled, l.backfill = true, status.Backfill", "l.levelled, l.backfill = true, status.Backfill\nif ON { l.backfill = \"\" }"},
	{"hand a seat over without its history", "mirror/watch.go",
		"case !member:\n", "case !member, ON && !c.Seat.Mirrored() && c.lead == nil && silent:\n"},
	{"take over without waiting for the history", "mirror/watch.go", "< historyPatience):", "< historyPatience) && !ON:"},
	{"answer each resignation at once", "mirror/keeper.go", ">= resignationLife {", ">= resignationLife || ON {"},

	{"skip the first round of an inquiry", "engine/inquiry.go",
		"e.canvass(question{Losses: slices.Clone(e.losses)},", "map[bool]func(question, func([]*answer)){false: e.canvass,\n" +
			"true: func(_ question, done func([]*answer)) { done(nil) }}[ON](question{Losses: slices.Clone(e.losses)},"},
	{"leave the joins out of an inquiry", "engine/inquiry.go", "key[:1] == tableJoins ||", "key[:1] == tableJoins && !ON || !(key[:1] == tableJoins && ON) &&"},
	{"take a branch for lost by any of its hops", "engine/inquiry.go", "cmp.Compare(b.Hop, a.Hop)", "cmp.Compare(b.Hop, a.Hop)*map[bool]int{false: 1, true: -1}[ON]"},
	{"drop an orphan without undoing it", "engine/loss.go", "if w.Token.Maroon(loss) {", "if w.Token.Maroon(loss) && !ON {"},
	{"count answers against retiring", "engine/round.go", "if key[:1] != tableOutbox ||", "if ON || key[:1] != tableOutbox ||"},
}

// mutate returns the text of each file that the mutants change.
func mutate(t *testing.T) map[string]string {
	files := map[string]string{}
	for _, m := range mutants {
		path, _ := filepath.Abs(filepath.Join("..", m.file))
		if files[path] == "" {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
		if count := strings.Count(files[path], m.old); count != 1 {
			t.Errorf("the mutant %q is out of date: %s has %q %d times", m.name, m.file, m.old, count)
		}
		files[path] = strings.Replace(files[path], m.old, strings.ReplaceAll(m.broken, "ON", fmt.Sprintf("(mutant == %q)", m.name)), 1)
		dir := filepath.Dir(path)
		files[filepath.Join(dir, "mutant.go")] = fmt.Sprintf("package %s\nimport \"os\"\nvar mutant = os.Getenv(%q)\n", filepath.Base(dir), mutantVariable)
	}
	return files
}

func TestEachMutantStillApplies(t *testing.T) { mutate(t) }

func buildMutants(t *testing.T) (binary string) {
	dir, replace := t.TempDir(), map[string]string{}
	write := func(text []byte) string {
		path := filepath.Join(dir, fmt.Sprint(len(replace)))
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for path, text := range mutate(t) {
		replace[path] = write([]byte(text))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	binary = filepath.Join(dir, "mutants.exe")
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", write(overlay), "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("the mutants do not build: %v\n%s", err, output)
	}
	return binary
}

var finding = regexp.MustCompile(`seed (\d+): (.*)`)

func TestMutants(t *testing.T) {
	if !*hunt {
		t.Skip("needs -mutants")
	}
	binary := buildMutants(t)
	// find returns the first seed that fails and why, if any does.
	find := func(t *testing.T, mutant, test string, first, seeds any) (seed, why string) {
		run := exec.Command(binary, "-test.run", "^"+test+"$", "-first", fmt.Sprint(first), "-seeds", fmt.Sprint(seeds))
		run.Env = append(os.Environ(), mutantVariable+"="+mutant)
		output, err := run.CombinedOutput()
		if found := finding.FindSubmatch(output); found != nil {
			return string(found[1]), string(found[2])
		}
		if err != nil {
			t.Fatalf("%s: %v\n%.2000s", test, err, output)
		}
		return "", ""
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			for from := 1; from < mutantSeeds; from += mutantRound {
				for _, test := range []string{"TestTransferSeeds", "TestSeeds", "TestTriggerSeeds"} {
					if seed, why := find(t, m.name, test, from, mutantRound); seed != "" {
						if _, anyway := find(t, "", test, seed, 1); anyway != "" {
							t.Fatalf("seed %s of %s fails without a mutant: %s", seed, test, anyway)
						}
						t.Logf("%s: caught by seed %s of %s: %.200s", m.name, seed, test, why)
						return
					}
				}
			}
			t.Errorf("%d seeds of each workload have not caught it, so the simulator is too weak", mutantSeeds)
		})
	}
}
