//go:build linux

package chaos

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/osiris-hdb/osiris/internal/api"
)

// stretch is a number of faults, about half a minute of them, in which each flavour must finish something.
const stretch = 40

// story is what the clients were told about one transfer.
type story struct {
	transfer
	acknowledged []string       // the id in each answer to a start
	sightings    []api.Instance // in order
	surprises    []string       // answers that no fault excuses
	finishedIn   int            // how many faults had begun when it was seen final; 0 outside the faults

	begun, ended atomic.Bool // it is known to have started, or to be final; these alone may be read meanwhile
}

// evidence is all that the judge knows, once the faults are healed and the instances have had time to end.
type evidence struct {
	stories  []*story // by number
	requests []request
	balances map[string]int
	listed   []api.Instance
	faults   int
	logs     map[string]string // by peer
}

// finding is a broken promise.
type finding struct{ rule, detail string }

type verdict []finding

func (v *verdict) add(rule, format string, args ...any) {
	*v = append(*v, finding{rule, fmt.Sprintf(format, args...)})
}

func judge(e evidence) (v verdict) {
	requests, listed := map[int][]request{}, map[int][]api.Instance{}
	for _, r := range e.requests {
		requests[r.Transfer] = append(requests[r.Transfer], r)
	}
	for _, instance := range e.listed {
		listed[numberOf(instance)] = append(listed[numberOf(instance)], instance)
	}
	due := map[string]int{}
	for _, s := range e.stories {
		var own verdict
		own.identity(s, requests[s.Number], listed[s.Number])
		status := own.outcome(s, requests[s.Number], listed[s.Number])
		own.effects(s, requests[s.Number], status)
		own.order(s, requests[s.Number])
		for _, f := range own {
			v.add(f.rule, "transfer %d (%s, %v): %s", s.Number, s.process(), s.acknowledged, f.detail)
		}
		if status == api.Completed {
			due[s.From] -= s.Amount
			due[s.To] += s.Amount
		}
		delete(requests, s.Number)
		delete(listed, s.Number)
	}
	if len(requests)+len(listed) > 0 {
		v.add("invented", "nobody asked for %+v %+v", requests, listed)
	}
	v.money(e.balances, due)
	v.keys(e.requests)
	v.isolation(e)
	v.progress(e)
	v.panics(e.logs)
	return v
}

// numberOf returns the transfer that an instance makes, or -1.
func numberOf(instance api.Instance) int {
	input := transfer{Number: -1}
	_ = json.Unmarshal(instance.Input, &input) // leaves -1
	return input.Number
}

// identity holds because a start is repeated only with a key.
func (v *verdict) identity(s *story, requests []request, listed []api.Instance) {
	ids := slices.Clone(s.acknowledged)
	for _, r := range requests {
		ids = append(ids, r.Instance)
	}
	for _, instance := range listed {
		ids = append(ids, instance.ID)
	}
	slices.Sort(ids)
	if ids = slices.Compact(ids); len(ids) > 1 || len(listed) > 1 {
		v.add("one instance", "it has the ids %v, and is listed %d times", ids, len(listed))
	}
}

// outcome returns the last status, which is empty if the transfer has no instance.
func (v *verdict) outcome(s *story, requests []request, listed []api.Instance) string {
	for _, surprise := range s.surprises {
		v.add("answer", "%s", surprise)
	}
	if len(listed) == 0 {
		if len(s.acknowledged)+len(requests) > 0 {
			v.add("lost", "it is not listed, and made %d requests", len(requests))
		}
		return ""
	}
	seen := slices.Concat(s.sightings, listed)
	for i, later := range seen[1:] {
		if earlier := seen[i]; api.Final(earlier.Status) && (earlier.Status != later.Status || !earlier.Finished.Equal(later.Finished)) {
			v.add("final", "it was %s at %v, and then %s at %v", earlier.Status, earlier.Finished, later.Status, later.Finished)
		}
	}
	last := listed[0]
	var signals []string
	switch {
	case !api.Final(last.Status):
		v.add("unfinished", "%s is %s, and waits for %+v; error: %+v", last.ID, last.Status, last.Waiting, last.Error)
	case s.Doomed:
		refused := slices.ContainsFunc(requests, func(r request) bool { return r.Refused })
		if last.Status != api.Failed || last.Error == nil || last.Error.Code != "refused" || !refused {
			v.add("status", "it is %s with the error %+v, but should have failed by the bank's refusal", last.Status, last.Error)
		}
	case last.Status != api.Completed:
		v.add("status", "it is %s with the error %+v, but should have completed", last.Status, last.Error)
	case s.shape.signals != nil && (json.Unmarshal(last.Output, &signals) != nil || !slices.Equal(signals, s.shape.signals)):
		v.add("signals", "it received %s, but was sent %q", last.Output, s.shape.signals)
	}
	return last.Status
}

// effects checks that a transfer is whole or wholly undone.
func (v *verdict) effects(s *story, requests []request, status string) {
	done, undone := firsts(requests)
	left := map[string]int{}
	for _, r := range requests {
		left[r.Leg] += r.Moved
	}
	for _, leg := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.shape.chains...)))) {
		switch {
		case status == api.Completed && (done[leg] == 0 || undone[leg] != 0):
			v.add("whole", "it completed, but %s is missing or undone", leg)
		case status != api.Completed && api.Final(status) && left[leg] != 0:
			v.add("undone", "it is %s, but %s has left %d", status, leg, left[leg])
		}
	}
}

// firsts returns the place, from 1, of the first call and the first undo of each leg. A repeat may come at any time.
func firsts(requests []request) (done, undone map[string]int) {
	done, undone = map[string]int{}, map[string]int{}
	for i, r := range slices.Backward(requests) {
		if r.Undoes == "" {
			done[r.Leg] = i + 1
		} else {
			undone[r.Leg] = i + 1
		}
	}
	return done, undone
}

func (v *verdict) order(s *story, requests []request) {
	done, undone := firsts(requests)
	for _, chain := range s.shape.chains {
		for i, earlier := range chain {
			for _, later := range chain[i+1:] {
				if done[later] != 0 && (done[earlier] == 0 || done[earlier] > done[later]) {
					v.add("step order", "%s came before %s", later, earlier)
				}
				if undone[earlier] != 0 && undone[later] > undone[earlier] {
					v.add("undo order", "%s was undone before %s", earlier, later)
				}
			}
		}
	}
}

func (v *verdict) money(balances, due map[string]int) {
	total := 0
	for account, balance := range balances {
		total += balance
		due[account] -= balance
	}
	if total != 0 {
		v.add("money", "the accounts add up to %d", total)
	}
	for account, missing := range due {
		if missing != 0 {
			v.add("balance", "%s is off by %d from what the completed transfers give", account, -missing)
		}
	}
}

func (v *verdict) keys(requests []request) {
	type call struct {
		transfer int
		leg      string
		undo     bool
	}
	keyOf, callOf, moved := map[call]string{}, map[string]call{}, map[string]bool{}
	for _, r := range requests {
		c := call{r.Transfer, r.Leg, r.Undoes != ""}
		if key, seen := keyOf[c]; seen && key != r.Key {
			v.add("one key", "%+v has the keys %s and %s", c, key, r.Key)
		}
		if other, seen := callOf[r.Key]; seen && other != c {
			v.add("one call", "%+v and %+v share the key %s", other, c, r.Key)
		}
		if r.Moved != 0 && moved[r.Key] {
			v.add("one effect", "%+v moved money twice", c)
		}
		keyOf[c], callOf[r.Key], moved[r.Key] = r.Key, c, moved[r.Key] || r.Moved != 0
	}
}

// isolation checks that transfers which write an account's name move their money one after the other.
func (v *verdict) isolation(e evidence) {
	turns := map[string][]int{}
	for _, r := range e.requests {
		if r.Moved == 0 || r.Transfer < 0 || r.Transfer >= len(e.stories) || !e.stories[r.Transfer].shape.isolated {
			continue
		}
		s := e.stories[r.Transfer]
		for _, name := range []string{s.From, s.To} {
			before := turns[name]
			if i := slices.Index(before, s.Number); i < 0 {
				turns[name] = append(before, s.Number)
			} else if i < len(before)-1 {
				v.add("isolation", "transfer %d ran while transfer %d held %s", before[i+1], s.Number, name)
			}
		}
	}
}

// progress gives failover three stretches: long faults that overlap can take the quorum, and with it
// every takeover, for more than one.
func (v *verdict) progress(e evidence) {
	v.finishesEvery(stretch, ordinary, e)
	v.finishesEvery(3*stretch, mirrored, e)
}

func (v *verdict) finishesEvery(faults int, failover bool, e evidence) {
	for first, last := 1, 0; first <= e.faults; first = last + 1 {
		if last = first + faults - 1; e.faults-last < faults {
			last = e.faults
		}
		if !slices.ContainsFunc(e.stories, func(s *story) bool {
			return s.failover == failover && first <= s.finishedIn && s.finishedIn <= last
		}) {
			v.add("progress", "no %s instance finished during faults %d to %d", flavour(failover), first, last)
		}
	}
}

// panics also finds those that were recovered, as by an HTTP server.
func (v *verdict) panics(logs map[string]string) {
	for peer, log := range logs {
		for line := range strings.Lines(log) {
			if strings.Contains(line, "panic") || strings.HasPrefix(line, "fatal error:") {
				v.add("panic", "%s logged %q", peer, line)
			}
		}
	}
}
