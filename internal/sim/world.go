package sim

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/process"
)

// repairTime is how long a replica may lack a record whose gossip was lost.
const repairTime = 3 * time.Second

// offer is a peer's registration of a service.
type offer struct {
	call.Offer
	interval  time.Duration
	withdrawn bool
	listedAt  time.Time // until then lists lack it, or show it although it is withdrawn
	load      call.Load // as last published
	suspect   bool
}

// world is a peer's replica. It outlasts restarts, and holds only what the peer has a reason to hold.
type world struct {
	peer      *peer
	plans     map[string]*plan.Process
	providers map[string][]call.Provider
	asked     map[string]bool // the provider lists that it holds or awaits
	current   map[string]bool // the processes that it awaits (false) or holds the version of
	// lagging says that its fragments did not come, so that it has to fetch plans.
	lagging bool
	adopter bool // it has run a seat of another peer, whose tokens are not those of its fragments
}

func newWorld(p *peer) *world {
	return &world{peer: p, plans: map[string]*plan.Process{}, providers: map[string][]call.Provider{}, asked: map[string]bool{}, current: map[string]bool{}}
}

func (w *world) holdWholePlans() {
	for _, p := range w.peer.plans {
		w.plans[p.Hash] = p
	}
}

func (w *world) holdFragments() {
	if w.lagging {
		return
	}
	for _, p := range w.peer.plans {
		if w.plans[p.Hash] == p {
			continue
		}
		for _, o := range w.peer.offers {
			w.plans[p.Hash] = plan.Merge(w.plans[p.Hash], process.Fragment(p, o.Service))
		}
	}
}

func (w *world) fetch(hash string) {
	p := w.peer
	if !w.lagging && !w.adopter {
		violated("%s needs more of a plan than its fragments hold", p.name)
	}
	p.seen[map[bool]string{true: "fetch", false: "fetch for an adopted seat"}[w.lagging]] = true
	p.after(p.within(time.Second), func() {
		w.holdWholePlans()
		p.post(func(h *seats.Host) { h.PlanChanged(hash) })
	})
}

func (w *world) Plan(hash string) *plan.Process { return w.plans[hash] }

func (w *world) Current(name string) (*plan.Process, int, bool) {
	p := w.peer
	held, asked := w.current[name]
	if !asked {
		w.current[name] = false
		p.after(p.gossipTime(), func() {
			w.current[name] = true
			p.post(func(h *seats.Host) { h.ProcessChanged(name) })
		})
	}
	if !held || p.undeployed[name] {
		return nil, 0, held
	}
	return p.process(name), 1, true
}

func (w *world) Providers(service string) ([]call.Provider, bool) {
	list, held := w.providers[service]
	if !held && !w.asked[service] {
		w.asked[service] = true
		w.peer.after(w.peer.gossipTime(), func() { w.refresh(service) })
	}
	return list, held
}

// refresh takes a snapshot of a provider list. As in a peer, a change of load alone is no event.
func (w *world) refresh(service string) {
	p := w.peer
	var list []call.Provider
	for _, other := range p.peers {
		if o := other.offer(service); o != nil && p.now.Before(o.listedAt) == o.withdrawn && other.member() {
			list = append(list, call.Provider{Offer: o.Offer, Peer: other.name, Seat: other.id.Seat(), Load: o.load, Suspect: o.suspect})
		}
	}
	old, held := w.providers[service]
	w.providers[service] = list
	if !held || !slices.EqualFunc(old, list, func(a, b call.Provider) bool {
		return a.Seat == b.Seat && a.Suspect == b.Suspect && a.Load.Broken == b.Load.Broken && len(a.Labels) == len(b.Labels)
	}) {
		p.post(func(h *seats.Host) { h.ServiceChanged(service) })
	}
}

func (w *world) Fresh(other seating.Peer) bool {
	if other == 0 {
		return false
	}
	n := w.peer.sessions[w.peer.peer(other)]
	return n != nil && n.freshAt(w.peer)
}

func (p *peer) offer(service string) *offer {
	if i := slices.IndexFunc(p.offers, func(o offer) bool { return o.Service == service }); i >= 0 {
		return &p.offers[i]
	}
	return nil
}

// gossip brings the replicas that hold a provider list up to date, each in its own time.
func (c *cluster) gossip(service string) {
	for _, p := range c.peers {
		if p.world.asked[service] {
			c.after(c.gossipTime(), func() { p.world.refresh(service) })
		}
	}
}

func (c *cluster) gossipAll() {
	for _, p := range c.peers {
		for _, o := range p.offers {
			if !p.member() {
				c.gossip(o.Service)
			}
		}
	}
}

func (p *peer) publishLoad(service string, load call.Load) {
	p.offer(service).load, p.offer(service).suspect = load, false
	p.gossip(service)
}

// suspect marks a provider as out of reach, which it refutes as soon as it can.
func (p *peer) suspect(service string) {
	o := p.offer(service)
	o.suspect = true
	p.gossip(service)
	p.later(max(0, p.adriftUntil.Sub(p.now))+p.gossipTime(), func() { p.publishLoad(service, o.load) })
}
