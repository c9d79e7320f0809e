package scale

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// peer is one member. It is the engine.World of its seats, and the Host, Link and Gossip of its replica.
type peer struct {
	*world
	metadata
	id     transport.PeerID
	number seating.Peer
	voter  bool
	asked  map[string]bool // the kinds of work that are about to be done

	connections, sessions map[seating.Peer]time.Time // when each was last used

	host   *seats.Host
	disk   kv.MemoryDisk
	posted []func(*seats.Host)
	alarm  time.Time
}

// soon does some work, once for all who ask before it begins.
func (p *peer) soon(kind string, work func()) {
	if !p.asked[kind] {
		p.asked[kind] = true
		p.after(0, func() {
			delete(p.asked, kind)
			work()
		})
	}
}

func (p *peer) post(event func(*seats.Host)) {
	p.posted = append(p.posted, event)
	p.soon("turn", p.turn)
}

// turn has the duties that package seats gives to a driver.
func (p *peer) turn() {
	events := p.posted
	p.posted = nil
	p.host.Tick(p.now)
	for _, event := range events {
		event(p.host)
	}
	if changes := p.host.Cut(); len(changes) > 0 {
		p.after(latency, func() {
			p.post(func(h *seats.Host) {
				p.disk.Apply(changes)
				h.Committed()
			})
		})
	}
	p.carryOut(p.host.Effects())
	if at, due := p.host.Deadline(); due && (!p.alarm.After(p.now) || at.Before(p.alarm)) {
		p.alarm = at
		p.after(at.Sub(p.now), func() { p.soon("turn", p.turn) })
	}
}

func (p *peer) carryOut(effects seats.Effects) {
	if effects.Consult || len(effects.Changes)+len(effects.Fetches)+len(effects.Suspects)+len(effects.Warnings) > 0 {
		p.t.Fatalf("peer %d has an effect that only a fault should cause: %+v", p.number, effects)
	}
	for _, send := range effects.Sends {
		p.sendFrame(p.byNumber[send.To], send.Envelope)
	}
	for _, number := range effects.Wants {
		p.after(latency, func() { p.openSession(p.byNumber[number]) })
	}
	for _, run := range effects.Runs {
		p.steps++
		p.after(serviceTime, func() {
			p.post(func(h *seats.Host) { h.Finished(run.ID, call.Outcome{Kind: call.Succeeded, Output: run.Input}) })
		})
	}
	for _, news := range effects.Loads {
		p.publishLoad(news.Service, news.Load)
	}
	for _, batch := range effects.Released {
		for _, instance := range batch.Settled {
			if instance.Status != api.Completed || string(instance.Output) != input {
				p.t.Fatalf("%s is %s, with %s", instance.ID, instance.Status, instance.Output)
			}
			p.unfinished--
		}
	}
}

func (p *peer) Providers(service string) ([]call.Provider, bool) {
	list, known := p.lists[service]
	if !known {
		p.t.Fatalf("peer %d needs the providers of %s, which its subscriptions have not brought", p.number, service)
	}
	return list, true
}

func (p *peer) Plan(hash string) *plan.Process { return p.plans[hash] }

func (p *peer) Current(process string) (*plan.Process, int, bool) {
	whole, known := p.definitions[process]
	return whole, 1, known
}

func (p *peer) Fresh(other seating.Peer) bool {
	_, open := p.sessions[other]
	return open
}
