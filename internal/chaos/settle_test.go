//go:build linux

package chaos

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// shownFindings is how many findings of each rule are printed.
const shownFindings = 8

// await reports whether a condition came to hold. Unlike Eventually it leaves the judge to say what went wrong.
func (l *load) await(holds func() bool) bool {
	for deadline := time.Now().Add(testbed.Patience); !holds(); time.Sleep(100 * time.Millisecond) {
		for _, p := range l.running() {
			p.mustRun()
		}
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (l *load) running() []*peer {
	return slices.DeleteFunc(slices.Clone(l.peers), func(p *peer) bool { return p.down.Load() })
}

// awaitFinishes waits until so many more instances have finished.
func (l *load) awaitFinishes(count int64, when string) {
	before := l.finished.Load()
	if !l.await(func() bool { return l.finished.Load() >= before+count }) {
		l.t.Fatalf("%s, %d instances finished, want %d", when, l.finished.Load()-before, count)
	}
}

// mustDrain waits until every client has seen its instance end.
func (l *load) mustDrain(when string) {
	if !l.await(func() bool { return l.open.Load() == 0 }) {
		l.t.Errorf("%s, %d transfers did not finish", when, l.open.Load())
		l.pronounce(0)
		l.t.FailNow()
	}
}

// settle lets everything end once the load has stopped, and has it judged.
func (l *load) settle(faults int) {
	began := time.Now()
	l.mustDrain("after the faults")
	l.dismissClients()
	// A start that was not acknowledged may have made an instance, which may want its signals.
	for _, instance := range l.list("&active=true") {
		if n := numberOf(instance); n >= 0 && n < len(l.stories) && len(l.stories[n].acknowledged) == 0 {
			c := &client{load: l, story: l.stories[n], via: l.peers}
			l.open.Add(1)
			l.clients.Go(func() { c.follow(instance.ID) })
		}
	}
	l.mustDrain("of those whose start got no answer")
	l.t.Logf("the last instance ended %.1f s after the load had stopped", time.Since(began).Seconds())
	l.pronounce(faults)
}

// dismissClients makes the stories safe to read.
func (l *load) dismissClients() {
	l.giveUp()
	l.clients.Wait()
	l.ctx, l.giveUp = context.WithCancel(l.t.Context())
}

// list returns the instances, once all running peers answer.
func (l *load) list(filter string) (instances []api.Instance) {
	var after string
	var err error
	running := l.running()
	if !l.await(func() bool {
		var page api.Instances
		err = running[0].ask(l.ctx, "GET /v1/instances?limit=1000&waiting=true"+filter+"&after="+url.QueryEscape(after), nil, &page)
		if slices.ContainsFunc(running, func(p *peer) bool { return slices.Contains(page.Unreachable, p.name) }) {
			err = fmt.Errorf("%v are unreachable", page.Unreachable)
		}
		if err == nil {
			instances, after = append(instances, page.Instances...), page.Next
		}
		return err == nil && after == ""
	}) {
		l.t.Fatalf("list the instances on %s: %v", running[0].name, err)
	}
	return instances
}

func (l *load) pronounce(faults int) {
	l.dismissClients()
	e := evidence{stories: l.stories, listed: l.list(""), faults: faults, logs: map[string]string{}}
	e.requests, e.balances = l.ledger.books()
	for _, p := range l.running() {
		p.mustRun()
	}
	for _, p := range l.peers {
		log, err := os.ReadFile(p.log())
		testbed.Must(l.t, err)
		e.logs[p.name] = string(log)
	}
	counts := map[string]int{}
	for _, f := range judge(e) {
		if counts[f.rule]++; counts[f.rule] <= shownFindings {
			l.t.Errorf("%s: %s", f.rule, f.detail)
		}
	}
	if len(counts) > 0 {
		l.t.Errorf("findings by rule: %v", counts)
	}
	l.t.Log(e.summary())
}

func (e evidence) summary() string {
	statuses, amid, keys := map[string]int{}, map[string]int{}, map[string]string{}
	var unanswered, elsewhere int
	for _, instance := range e.listed {
		statuses[instance.Status]++
	}
	for _, s := range e.stories {
		if len(s.acknowledged) == 0 {
			unanswered++
		}
		if s.finishedIn > 0 {
			amid[flavour(s.failover)]++
		}
	}
	for _, r := range e.requests {
		if peer, repeated := keys[r.Key]; repeated && peer != r.Peer {
			elsewhere++
		}
		keys[r.Key] = r.Peer
	}
	return fmt.Sprintf("%d starts, %d not acknowledged; %d instances: %v; finished amid faults: %v; %d requests, %d repeated, %d of those by another peer",
		len(e.stories), unanswered, len(e.listed), statuses, amid, len(e.requests), len(e.requests)-len(keys), elsewhere)
}
