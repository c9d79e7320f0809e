package sim

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/process"
)

// repairTime is how long a replica may lack a record whose gossip was lost.
const repairTime = 3 * time.Second

// offer is a seat's registration of a service.
type offer struct {
	call.Offer
	interval  time.Duration
	withdrawn bool
	listedAt  time.Time // until then lists lack it, or show it although it is withdrawn
	load      call.Load // as last published
	suspect   bool
}

// world is a seat's replica. It outlasts restarts, and holds only what the seat has a reason to hold.
type world struct {
	seat      *seat
	plans     map[string]*plan.Process
	providers map[string][]call.Provider
	asked     map[string]bool // the provider lists that it holds or awaits
	current   map[string]bool // the processes that it awaits (false) or holds the version of
	// lagging says that its fragments did not come, so that it has to fetch plans.
	lagging bool
}

func newWorld(s *seat) *world {
	return &world{seat: s, plans: map[string]*plan.Process{}, providers: map[string][]call.Provider{}, asked: map[string]bool{}, current: map[string]bool{}}
}

func (w *world) holdWholePlans() {
	for _, p := range w.seat.plans {
		w.plans[p.Hash] = p
	}
}

func (w *world) holdFragments() {
	for _, p := range w.seat.plans {
		for _, o := range w.seat.offers {
			w.plans[p.Hash] = plan.Merge(w.plans[p.Hash], process.Fragment(p, o.Service))
		}
	}
}

func (w *world) fetch(hash string) {
	s := w.seat
	if !w.lagging {
		violated("%s needs more of a plan than its fragments hold", s.name)
	}
	s.seen["fetch"] = true
	s.after(s.within(time.Second), func() {
		w.holdWholePlans()
		s.post(func(e *engine.Engine) { e.PlanChanged(hash) })
	})
}

func (w *world) Plan(hash string) *plan.Process { return w.plans[hash] }

func (w *world) Current(name string) (*plan.Process, int, bool) {
	s := w.seat
	held, asked := w.current[name]
	if !asked {
		w.current[name] = false
		s.after(s.gossipTime(), func() {
			w.current[name] = true
			s.post(func(e *engine.Engine) { e.ProcessChanged(name) })
		})
	}
	if !held || s.undeployed[name] {
		return nil, 0, held
	}
	return s.process(name), 1, true
}

func (w *world) Providers(service string) ([]call.Provider, bool) {
	list, held := w.providers[service]
	if !held && !w.asked[service] {
		w.asked[service] = true
		w.seat.after(w.seat.gossipTime(), func() { w.refresh(service) })
	}
	return list, held
}

// refresh takes a snapshot of a provider list. As in a peer, a change of load alone is no event.
func (w *world) refresh(service string) {
	s := w.seat
	var list []call.Provider
	for _, peer := range s.seats {
		if o := peer.offer(service); o != nil && s.now.Before(o.listedAt) == o.withdrawn {
			list = append(list, call.Provider{Offer: o.Offer, Peer: peer.name, Seat: peer.id, Load: o.load, Suspect: o.suspect})
		}
	}
	old, held := w.providers[service]
	w.providers[service] = list
	if !held || !slices.EqualFunc(old, list, func(a, b call.Provider) bool {
		return a.Seat == b.Seat && a.Suspect == b.Suspect && a.Load.Broken == b.Load.Broken
	}) {
		s.post(func(e *engine.Engine) { e.ServiceChanged(service) })
	}
}

func (w *world) Fresh(peer seating.Peer) bool {
	n := w.seat.sessions[peer.Seat()]
	return n != nil && n.fresh()
}

func (s *seat) offer(service string) *offer {
	if i := slices.IndexFunc(s.offers, func(o offer) bool { return o.Service == service }); i >= 0 {
		return &s.offers[i]
	}
	return nil
}

// gossip brings the replicas that hold a provider list up to date, each in its own time.
func (c *cluster) gossip(service string) {
	for _, s := range c.seats {
		if s.world.asked[service] {
			c.after(c.gossipTime(), func() { s.world.refresh(service) })
		}
	}
}

func (s *seat) publishLoad(service string, load call.Load) {
	s.offer(service).load, s.offer(service).suspect = load, false
	s.gossip(service)
}

// suspect marks a provider as out of reach, which it refutes as soon as it can.
func (s *seat) suspect(service string) {
	o := s.offer(service)
	o.suspect = true
	s.gossip(service)
	s.later(max(0, s.cutOffUntil.Sub(s.now))+s.gossipTime(), func() { s.publishLoad(service, o.load) })
}
