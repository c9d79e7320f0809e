package node

import (
	"fmt"
	"slices"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
)

const takeSecond = `
step "second" {
  service = "do"
  writes  = [input[1]]
}
`

const callChild = `
step "call" {
  process = "child"
  input   = input
}
`

// crossing takes the first name of its input, waits for a signal, and then runs the blocks.
func crossing(blocks string) string {
	return fmt.Sprintf(`
process "child" {%s}
process "crossing" {
  step "first" {
    service = "do"
    writes  = [input[0]]
    compensate { service = "work" }
  }
  wait "go" { signal = "go" }
  %s
  output = step.go
}`, takeSecond, blocks)
}

// deadlock brings two instances of crossing to wait for each other.
func deadlock(a, b at) (older, younger string) {
	older = a.holds(a.begin("crossing", []string{"x", "y"})).ID
	younger = b.holds(b.begin("crossing", []string{"y", "x"})).ID
	b.proceed(younger)
	a.table(row("x write", older, "|", younger), row("y write", younger, "|"))
	a.proceed(older)
	return older, younger
}

func TestTheYoungerOfADeadlockBeginsAgainWithItsSignalsAndFreshKeys(t *testing.T) {
	caught := func(blocks string) string {
		return "try \"t\" {\noption \"a\" {" + blocks + "}\noption \"b\" {\nfail \"caught\" { code = \"caught\" }\n}\n}"
	}
	forked := func(blocks string) string {
		return "parallel \"p\" {\nbranch \"a\" {" + blocks + "}\nbranch \"b\" {\nstep \"beside\" { service = \"do\" }\n}\n}"
	}
	for name, blocks := range map[string]string{
		"step": takeSecond, "try": caught(takeSecond), "branch": forked(takeSecond),
		"child": callChild, "child in a try": caught(callChild), "child in a branch": forked(callChild),
	} {
		t.Run(name, func(t *testing.T) {
			a, b := twoHomes(t, crossing(blocks), echo("work"))
			older, younger := deadlock(a, b)
			if got := a.ends(older, api.Completed).Restarts; got != 0 {
				t.Errorf("the older one has %d restarts", got)
			}
			ended := a.ends(younger, api.Completed)
			if ended.Restarts != 1 || string(ended.Output) != `"`+younger+`"` {
				t.Errorf("the younger one has %d restarts, and the signal %s", ended.Restarts, ended.Output)
			}
			var course []string
			keys := map[string]bool{}
			for _, step := range ended.Steps {
				if keys[step.Key] = true; step.Name == "first" {
					course = append(course, fmt.Sprint(step.Action, step.Restarts))
				}
			}
			if !slices.Equal(course, []string{"do0", "undo0", "do1"}) || len(keys) != len(ended.Steps) {
				t.Errorf("its steps: %+v", ended.Steps)
			}
			a.table()
		})
	}
}

func TestACancelDuringTheUndoOfARestartEndsTheInstance(t *testing.T) {
	undos, release := make(chan Call, 2), make(chan struct{})
	a, b := twoHomes(t, crossing(takeSecond), held(undos, release))
	older, younger := deadlock(a, b)
	<-undos
	b.cancel(younger, false)
	a.table(row("x write", older, "|"), row("y write", younger, "|", older))
	close(release)
	if ended := b.ends(younger, api.Cancelled); ended.Restarts != 0 || len(ended.Steps) != 2 {
		t.Errorf("%d restarts, and the steps %+v", ended.Restarts, ended.Steps)
	}
	a.ends(older, api.Completed)
	a.table()
}

func TestAChildFailsWithDeadlockIfPivotsKeepEveryoneFromRestarting(t *testing.T) {
	a, b := twoHomes(t, `
process "child" {`+takeSecond+`}
process "crossing" {
  step "first" {
    service = "do"
    writes  = [input[0]]
    pivot   = true
  }
  wait "go" { signal = "go" }
  try "t" {
    option "a" {`+callChild+`}
    option "b" { output = error.code }
  }
}`)
	older, younger := deadlock(a, b)
	if ended := b.ends(younger, api.Completed); string(ended.Output) != `"deadlock"` || ended.Restarts != 0 {
		t.Errorf("%s after %d restarts", ended.Output, ended.Restarts)
	}
	a.ends(older, api.Completed)
	a.table()
}
