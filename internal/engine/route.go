package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/loadbalance"
)

// standing is what this seat can tell of a provider.
type standing uint8

const (
	available standing = iota
	unprobed           // it may be available, but a call is bound only to a seat that was just heard from
	broken
	unreachable
)

// choice is the provider that a call should go to; seat is 0 if there is none.
type choice struct {
	seat     wire.Seat
	standing standing
	idle     bool
}

// providers returns a service's provider list, with the seats of this one's kind.
func (e *Engine) providers(service string) ([]call.Provider, bool) {
	if call.Builtin(service) { // asking would subscribe to a list that nobody is on
		return nil, true
	}
	providers, known := e.world.Providers(service)
	return e.ofOwnKind(providers), known
}

func (e *Engine) ofOwnKind(providers []call.Provider) []call.Provider {
	if !e.seat.Mirrored() {
		return providers
	}
	mirrored := make([]call.Provider, 0, len(providers))
	for _, p := range providers {
		if p.Seat = e.mirrors[seating.Peer(p.Seat)]; p.Seat != 0 {
			mirrored = append(mirrored, p)
		}
	}
	return mirrored
}

// route queues a call here, hands it to a better provider, or parks it until there is one.
func (e *Engine) route(w *work) {
	t, c, now := w.Token, w.Token.Call, e.now.UnixNano()
	if w.bound == c {
		if q := e.queue(c.Service); e.serves(q) && q.Allow.Admits(t.Authority()) {
			e.enqueue(w, q)
			return
		}
		w.bound = nil
		c.Bounce(e.now)
	}
	if c.Deadline != 0 && now >= c.Deadline {
		return // its gather has closed
	}
	if c.NotBefore > now {
		e.park(w, listPrefix(tableRetrying, c.Service)+e.nextSerial(), c.NotBefore)
		return
	}
	c.NotBefore = 0
	switch best := e.choose(t); {
	case best.seat == e.seat:
		e.enqueue(w, e.queue(c.Service))
	case best.seat != 0 && best.standing == available:
		e.handOff(w, best.seat)
	case best.seat != 0:
		e.awaitProvider(w, c.Deadline)
	case c.Placement.Peer != "" && slices.Contains(e.chart.Former, c.Placement.Peer):
		t.Forsake()
		e.schedule(w)
	default:
		if denial := e.denial(t); denial != "" {
			t.Deny(denial)
		} else {
			t.Unprovided(e.now, e.lack(t))
		}
		if t.Runnable() {
			e.schedule(w)
		} else {
			e.awaitProvider(w, max(c.GiveUp, c.Deadline))
		}
	}
}

func (e *Engine) awaitProvider(w *work, timer int64) {
	service := w.Token.Call.Service
	e.watchProviders(e.block(w, topicService+service, timer), service)
}

// watchProviders keeps probing a service's providers while calls wait for one.
func (e *Engine) watchProviders(b *backlog, service string) {
	e.once(&b.watching, probeEvery, func() {
		if _, blocked := kv.First(e.store, listPrefix(tableBlocked, b.topic)); blocked == nil {
			return
		}
		if call.Builtin(service) {
			e.probeMissed()
		}
		providers, _ := e.providers(service)
		for _, p := range providers {
			if p.Seat != e.seat {
				e.probe(e.link(p.Seat))
				e.noticeRecovery(p)
			}
		}
		e.watchProviders(b, service)
	})
}

// noticeRecovery wakes the calls that wait because a receipt said that a provider was broken. If the
// provider list never showed that, then the recovery is no change to it, and causes no event.
func (e *Engine) noticeRecovery(p call.Provider) {
	l := e.link(p.Seat)
	if receipted := l.loads[p.Service]; receipted.Broken && receipted.Stamp < p.Load.Stamp {
		delete(l.loads, p.Service)
		e.wake(topicService + p.Service)
	}
}

// choose picks a call's provider, and probes those that it could not use for want of a session.
func (e *Engine) choose(t *flow.Token) choice {
	c, by := t.Call, t.Authority()
	providers, _ := e.candidates(c)
	candidates := make([]loadbalance.Candidate, 0, 8)
	choices := make([]choice, 0, 8)
	for _, p := range providers {
		if !c.Placement.Admits(p) || by != nil && !e.allowOf(p).Admits(by) {
			continue
		}
		load, standing := e.assess(p)
		if standing == unreachable {
			e.probe(e.link(p.Seat))
		}
		if standing == available || standing == unprobed {
			candidates = append(candidates, loadbalance.Candidate{
				Rank: c.Rank(p.Peer), Calls: load.Calls, Concurrency: p.Concurrency, Cost: p.Cost, Took: load.Took, Local: p.Seat == e.seat,
			})
			choices = append(choices, choice{seat: p.Seat, standing: standing, idle: load.Calls < p.Concurrency})
		}
	}
	e.turn++
	i := loadbalance.Pick(candidates, c.Placement.Prefer, e.turn+uint64(e.seat))
	if i < 0 {
		return choice{}
	}
	if choices[i].standing == unprobed {
		l := e.link(choices[i].seat)
		e.probe(l)
		if !slices.Contains(l.probedFor, c.Service) {
			l.probedFor = append(l.probedFor, c.Service)
		}
	}
	return choices[i]
}

// assess combines a provider's last report with the calls that this seat has sent it since.
func (e *Engine) assess(p call.Provider) (call.Load, standing) {
	if p.Seat == e.seat {
		if q := e.queue(p.Service); e.serves(q) {
			return q.load(), available
		}
		return call.Load{}, broken
	}
	l, load := e.link(p.Seat), p.Load
	if receipted, ok := l.loads[p.Service]; ok && receipted.Stamp > load.Stamp {
		load = receipted
	}
	load.Calls += l.unacked[p.Service]
	switch placement, _ := e.chart.Placement(p.Seat); {
	case placement.Adopted: // it runs no calls, and counts on getting none when it retires
		return load, broken
	case l.closed(), l.ready && !e.fresh(p.Seat), !l.ready && (l.down || p.Suspect):
		return load, unreachable
	case load.Broken:
		return load, broken
	case l.ready:
		return load, available
	}
	return load, unprobed
}

// lack says why a call has no provider.
func (e *Engine) lack(t *flow.Token) string {
	c := t.Call
	providers, known := e.candidates(c)
	if len(providers) == 0 && !known {
		return fmt.Sprintf("%s has found no peer yet that knows who provides %q", e.peer, c.Service)
	}
	if len(providers) == 0 {
		return fmt.Sprintf("no peer has registered the service %q", c.Service)
	}
	var reasons []string
	for _, p := range providers[:min(len(providers), 8)] {
		reason := "is being contacted"
		switch _, standing := e.assess(p); {
		case c.Placement.Peer != "" && c.Placement.Peer != p.Peer:
			reason = "is not " + c.Placement.Peer + ", where the call must run"
		case !c.Placement.Admits(p):
			reason = "is ruled out by `where`"
		case !e.allowOf(p).Admits(t.Authority()):
			reason = "does not allow " + t.Starter.String()
		case standing == broken:
			reason = "cannot run it"
		case standing == unreachable:
			reason = "is out of reach"
		}
		reasons = append(reasons, p.Peer+" "+reason)
	}
	why := fmt.Sprintf("no provider of %q is available: %s", c.Service, strings.Join(reasons, ", "))
	if c.Setback != nil {
		why += "; last error: " + c.Setback.Message
	}
	return why
}
