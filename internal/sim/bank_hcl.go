package sim

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// bankProcess describes a generated process to the clients that start it.
type bankProcess struct {
	name     string
	audit    bool
	pivot    bool
	signals  int
	features []string
}

// bankWriter writes the bank's processes. The input of each is a ticket.
type bankWriter struct {
	*rand.Rand
	text strings.Builder
	*bankProcess
}

const (
	quickRetry = `defaults {
  retry { backoff = "20ms" }
}
`
	// glance reads an account that may be none of the legs.
	glance = `step "glance" {
  service = "read"
  input = { txn = step.open.txn, account = input.other }
  reads = [input.other]
}
`
)

var namesLine = regexp.MustCompile(`(?m)^ *(reads|writes) = .*\n`)

// writeBank returns an audit and some kinds of transfer, and their text.
func writeBank(seed uint64, withNames bool) (processes []*bankProcess, text string) {
	w := &bankWriter{Rand: rand.New(rand.NewPCG(seed, 3))}
	w.children()
	for n := range 2 + w.IntN(3) {
		w.bankProcess = &bankProcess{name: fmt.Sprint("p", n), audit: n == 0}
		w.process()
		processes = append(processes, w.bankProcess)
	}
	if !withNames {
		return processes, namesLine.ReplaceAllString(w.text.String(), "")
	}
	return processes, w.text.String()
}

func (w *bankWriter) printf(format string, args ...any) { fmt.Fprintf(&w.text, format+"\n", args...) }

// has gives the process a feature, once in so many times.
func (w *bankWriter) has(feature string, odds int) bool {
	if w.IntN(odds) != 0 {
		return false
	}
	w.features = append(w.features, feature)
	return true
}

// children writes the processes that move one leg: by names of their steps, by their own, and by a child.
func (w *bankWriter) children() {
	w.printf("process \"child0\" {\n%s", quickRetry)
	w.readAndWrite("it", "input.txn", "input.leg", "reads", false)
	w.printf("}\nprocess \"child1\" {\n%swrites = [input.leg.account]", quickRetry)
	w.readAndWrite("it", "input.txn", "input.leg", "", false)
	w.printf(`}
process "child2" {
  step "it" {
    process = "child0"
    input = input
    compensate {
      service = "undo"
      input = step.it
    }
  }
}
process "peek" {
  step "it" {
    service = "read"
    input = input
    reads = [input.account]
  }
}`)
}

func (w *bankWriter) process() {
	w.printf("process %q {\n%s", w.name, quickRetry)
	if w.has("time limit", 5) {
		w.printf(`timeout = "%dms"`, 100+w.IntN(3000))
	}
	whole := w.has("process names", 5)
	if whole {
		w.printf("%s = [for leg in input.legs : leg.account]", map[bool]string{true: "reads", false: "writes"}[w.audit])
	}
	w.printf("step \"open\" {\nservice = \"open\"\ncompensate { service = \"undo\" }\n}")
	var heard []string
	if w.has("signals", 3) {
		for w.signals = 0; w.signals < 2; w.signals++ {
			w.printf(`wait "go%d" { signal = "go" }`, w.signals)
			heard = append(heard, fmt.Sprint("step.go", w.signals))
		}
	}
	if w.has("race", 4) {
		w.printf("parallel \"race\" {\nneed = 1\nbranch \"look\" {\n%s}\nbranch \"tire\" {", glance)
		w.printf("sleep \"tire\" { duration = \"%dms\" }\n}\n}", 1+w.IntN(200))
	}
	total := "0"
	if w.audit {
		total = w.sum(whole)
	} else {
		w.transfer(whole)
	}
	w.printf("output = { total = %s, signals = [%s] }\n}", total, strings.Join(heard, ", "))
}

func (w *bankWriter) sum(whole bool) string {
	w.printf("each \"all\" {\nitems = input.legs\nconcurrency = %d\nstep \"look\" {", 1+w.IntN(3))
	w.printf("input = { txn = step.open.txn, account = each.value.account }")
	switch {
	case whole:
		w.printf(`service = "read"`)
	case w.has("child", 3):
		w.printf(`process = "peek"`)
	default:
		w.printf("service = \"read\"\nreads = [each.value.account]")
	}
	w.printf("}\n}")
	return "sum([for seen in step.all : seen.balance])"
}

// transfer moves three legs, whose amounts add up to nothing.
func (w *bankWriter) transfer(whole bool) {
	switch {
	case w.has("items", 4):
		w.printf("each \"legs\" {\nitems = slice(input.legs, 0, 2)\nconcurrency = %d", 1+w.IntN(2))
		w.leg("item", "each.value", whole)
		w.printf("}")
	case w.has("branches", 3):
		w.printf("parallel \"legs\" {\nbranch \"one\" {")
		w.leg("first", "input.legs[0]", whole)
		w.printf("}\nbranch \"two\" {")
		w.leg("second", "input.legs[1]", whole)
		w.printf("}\n}")
	case w.has("options", 3):
		w.printf("try \"legs\" {\noption \"one\" {")
		w.leg("first", "input.legs[0]", whole)
		w.leg("second", "input.legs[1]", whole)
		w.printf("fail \"doubt\" {\ncode = \"doubt\"\nwhen = input.legs[0].amount %% 2 == 0\n}\n}\noption \"two\" {")
		w.leg("second_again", "input.legs[1]", whole)
		w.leg("first_again", "input.legs[0]", whole)
		w.printf("}\n}")
	default:
		w.leg("first", "input.legs[0]", whole)
		w.leg("second", "input.legs[1]", whole)
	}
	w.printf("fail \"regret\" {\ncode = \"regret\"\nwhen = input.fail\n}")
	if w.pivot = w.has("pivot", 3); !w.pivot {
		w.leg("third", "input.legs[2]", whole)
		return
	}
	w.readAndWrite("third", "step.open.txn", "input.legs[2]", "reads", true)
	if w.has("names past a pivot", 2) {
		w.printf("try \"after\" {\noption \"look\" {\nstep \"peek\" {\nprocess = \"peek\"")
		w.printf("input = { txn = step.open.txn, account = input.other }\n}\n}")
		w.printf("option \"leave\" {\nlet \"left\" { value = 0 }\n}\n}")
	}
}

func (w *bankWriter) leg(name, leg string, whole bool) {
	switch {
	case w.has("child", 4):
		w.printf("step %q {\nprocess = \"child%d\"\ninput = { txn = step.open.txn, leg = %s }", name, w.IntN(3), leg)
		w.printf("compensate {\nservice = \"undo\"\ninput = step.%s\n}\n}", name)
	case whole:
		w.readAndWrite(name, "step.open.txn", leg, "", false)
	case w.has("upgrade", 2):
		w.readAndWrite(name, "step.open.txn", leg, "reads", false)
	default:
		w.readAndWrite(name, "step.open.txn", leg, "writes", false)
	}
}

// readAndWrite changes a balance in two steps. Mode is how the first names the account, if it does.
func (w *bankWriter) readAndWrite(name, txn, leg, mode string, pivot bool) {
	w.printf("step \"%s_read\" {\nservice = \"read\"\ninput = { txn = %s, account = %s.account }", name, txn, leg)
	if mode != "" {
		w.printf("%s = [%s.account]", mode, leg)
	}
	w.printf("}\nstep %q {\nservice = \"write\"", name)
	w.printf("input = { txn = %s, account = %s.account, balance = step.%s_read.balance + %[2]s.amount }", txn, leg, name)
	if mode == "reads" {
		w.printf("writes = [%s.account]", leg)
	}
	if pivot {
		w.printf("pivot = true\n}")
	} else {
		w.printf("compensate { service = \"undo\" }\n}")
	}
}
