//go:build linux

package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// sound is a run with nothing wrong. Its requests are numbered for the test below.
func sound() evidence {
	e := evidence{faults: 10, logs: map[string]string{"peer1": "is ready\n"}}
	bank := newLedger()
	add := func(t transfer, calls ...string) {
		t.Number, t.From, t.To, t.Amount = len(e.stories), "ann", "bob", 8
		input, _ := json.Marshal(t) // cannot fail
		instance := api.Instance{ID: fmt.Sprint("id", t.Number), Input: input, Status: api.Completed, Output: []byte(`["clerk","manager"]`)}
		if t.Doomed {
			instance.Status, instance.Error = api.Failed, &api.Failure{Code: "refused"}
		}
		for _, call := range calls {
			leg, undo := strings.CutPrefix(call, "undo ")
			r := request{Transfer: t.Number, Leg: leg, Account: t.To, Amount: t.Amount, Doomed: t.Doomed, Instance: instance.ID, Key: instance.ID + call}
			if undo {
				r.Undoes = instance.ID + leg
			} else if leg == "debit" {
				r.Account, r.Amount = t.From, -t.Amount
			}
			bank.book(r)
		}
		e.listed = append(e.listed, instance)
		e.stories = append(e.stories, &story{
			transfer: t, acknowledged: []string{instance.ID}, finishedIn: 1,
			sightings: []api.Instance{{Status: api.Running}, instance},
		})
	}
	add(transfer{shape: signed, failover: true}, "debit", "credit", "debit", "check")                                          // 0-3: with a late repeat
	add(transfer{shape: plain, Doomed: true}, "debit", "credit", "check", "undo credit", "undo debit", "undo debit")           // 4-9
	add(transfer{shape: locked}, "debit", "credit", "check")                                                                   // 10-12
	add(transfer{shape: locked}, "debit", "credit", "check")                                                                   // 13-15
	add(transfer{shape: spread, Doomed: true}, "debit", "credit", "check", "undo part0", "undo credit", "undo debit", "part0") // 16-22: an undo before its call
	e.stories = append(e.stories, &story{transfer: transfer{Number: 5, shape: plain}})                                         // a start that never arrived
	e.requests, e.balances = bank.books()
	return e
}

func TestTheJudgeAcceptsRepeatsAndLateCalls(t *testing.T) {
	if found := judge(sound()); len(found) > 0 {
		t.Errorf("found %+v", found)
	}
}

func TestTheJudgeFindsEachBrokenPromise(t *testing.T) {
	swap := func(i, j int) func(*evidence) {
		return func(e *evidence) { e.requests[i], e.requests[j] = e.requests[j], e.requests[i] }
	}
	omit := func(i int) func(*evidence) {
		return func(e *evidence) { e.requests = slices.Delete(e.requests, i, i+1) }
	}
	for _, c := range []struct {
		rule, what string
		doctor     func(*evidence)
	}{
		{"lost", "an acknowledged start", func(e *evidence) { e.stories[5].acknowledged = []string{"id5"} }},
		{"lost", "an instance that only the ledger saw", func(e *evidence) { e.stories[0].acknowledged, e.listed = nil, e.listed[1:] }},
		{"invented", "a request", func(e *evidence) { e.requests[0].Transfer = 99 }},
		{"invented", "an instance", func(e *evidence) { e.listed = append(e.listed, api.Instance{ID: "other"}) }},
		{"one instance", "two for a start key", func(e *evidence) { e.stories[0].acknowledged = []string{"id0", "other"} }},
		{"one instance", "two at the ledger", func(e *evidence) { e.requests[2].Instance = "other" }},
		{"one instance", "listed twice", func(e *evidence) { e.listed = append(e.listed, e.listed[0]) }},
		{"answer", "a 404", func(e *evidence) { e.stories[0].surprises = []string{"404"} }},
		{"unfinished", "stuck", func(e *evidence) { e.listed[0].Status = api.Stuck }},
		{"status", "failed without cause", func(e *evidence) { e.listed[0].Status = api.Failed }},
		{"status", "completed though refused", func(e *evidence) { e.listed[1].Status = api.Completed }},
		{"status", "another error", func(e *evidence) { e.listed[1].Error = &api.Failure{Code: "timeout"} }},
		{"status", "a refusal that the bank never gave", omit(6)},
		{"final", "running again", func(e *evidence) { slices.Reverse(e.stories[0].sightings) }},
		{"final", "ended twice", func(e *evidence) { e.listed[0].Finished = time.Unix(1, 0) }},
		{"signals", "doubled", func(e *evidence) { e.listed[0].Output = []byte(`["clerk","clerk"]`) }},
		{"whole", "a step left out", omit(3)},
		{"whole", "undone though completed", func(e *evidence) {
			e.requests = append(e.requests, request{Leg: "credit", Instance: "id0", Key: "new", Undoes: "id0credit"})
		}},
		{"undone", "an undo left out", omit(7)},
		{"undone", "a late call took effect", func(e *evidence) { e.requests[22].Moved = 2 }},
		{"step order", "swapped", swap(10, 11)},
		{"step order", "the first step left out", omit(10)},
		{"undo order", "oldest first", swap(7, 8)},
		{"undo order", "before a branch", swap(19, 21)},
		{"one key", "a repeat with a new key", func(e *evidence) { e.requests[2].Key = "new" }},
		{"one call", "a key used again", func(e *evidence) { e.requests[13].Key = e.requests[10].Key }},
		{"one effect", "a repeat took effect", func(e *evidence) { e.requests[2].Moved = -8 }},
		{"money", "made", func(e *evidence) { e.balances["bob"]++ }},
		{"balance", "in the wrong account", func(e *evidence) { e.balances["bob"]--; e.balances["eve"]++ }},
		{"isolation", "interleaved", swap(11, 13)},
		{"progress", "one flavour stands still", func(e *evidence) { e.stories[0].finishedIn = 0 }},
		{"progress", "only at first", func(e *evidence) { e.faults = 2 * stretch }},
		{"panic", "in a log", func(e *evidence) { e.logs["peer1"] += "panic: nil map\n" }},
	} {
		e := sound()
		c.doctor(&e)
		if found := judge(e); !slices.ContainsFunc(found, func(f finding) bool { return f.rule == c.rule }) {
			t.Errorf("%s (%s): found only %+v", c.rule, c.what, found)
		}
	}
}

func TestASeedFixesAScheduleOfAThousandFaultsInAQuarterHour(t *testing.T) {
	faults := schedule(1, 1000, 5)
	same := func(a, b fault) bool { return fmt.Sprint(a) == fmt.Sprint(b) }
	if !slices.EqualFunc(faults, schedule(1, 1000, 5), same) || slices.EqualFunc(faults, schedule(2, 1000, 5), same) {
		t.Error("the schedule is not a function of the seed")
	}
	var total time.Duration
	long := map[*kind]bool{}
	for _, f := range faults {
		total += f.pause
		if f.length >= 5*time.Second {
			long[f.kind] = true
		}
	}
	if total > 15*time.Minute || len(long) != len(kinds) {
		t.Errorf("the faults take %v, and %d of %d kinds ever last long", total, len(long), len(kinds))
	}
}
