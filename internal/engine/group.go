package engine

import (
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// World is what a peer knows of the cluster. It answers from memory. When an answer changes, the
// driver says so through ServiceChanged, ProcessChanged, PlanChanged or Heard.
type World interface {
	// Providers returns a service's providers by peer name, and whether that list is held.
	Providers(service string) ([]call.Provider, bool)
	// Plan returns what is held of a plan, or nil.
	Plan(hash string) *plan.Process
	// Current returns a process's current version; p is nil if it is not deployed or not known.
	Current(process string) (p *plan.Process, version int, known bool)
	// Fresh reports whether a connected peer was heard from a moment ago.
	Fresh(peer seating.Peer) bool
}

// Group is the engines of one peer, and what they share: the clock, the chart and the services, whose
// concurrency and rate hold for the peer as a whole.
type Group struct {
	self    seating.Peer
	peer    string // its name
	world   World
	chart   seating.Chart
	mirrors map[seating.Peer]wire.Seat
	engines []*Engine // those that are open

	now       time.Time
	steady    time.Time // advances with now, and never goes back
	alarms    alarmHeap
	alarmsSet uint64

	services   btree.Map[string, *service]
	watched    map[string]bool // the services whose calls are a trigger's events
	launched   map[uint64]*run // by the ID of its Run
	launches   uint64
	paused     bool
	maxBacklog int

	effects    Effects
	quietUntil time.Time // no dropped token is warned of before
}

// NewGroup returns a group with no engines yet, for a member of the chart.
func NewGroup(self seating.Peer, chart seating.Chart, world World, now time.Time) *Group {
	member, _ := chart.Member(self)
	g := &Group{self: self, peer: member.Name, world: world, now: now, steady: now, launched: map[uint64]*run{}}
	g.Reseat(chart)
	return g
}

// Reseat takes a newer chart. The engines of seats that have moved must be closed first.
func (g *Group) Reseat(chart seating.Chart) {
	g.chart, g.mirrors = chart, map[seating.Peer]wire.Seat{}
	for _, p := range chart.Seats {
		if p.Seat.Mirrored() {
			g.mirrors[p.Origin] = p.Seat
		}
	}
	g.each(func(e *Engine) {
		e.closeLinks()
		e.wakeServices()
	})
}

// Pause keeps calls from starting, or lets them again. Those that are queued go to other providers.
func (g *Group) Pause(paused bool) {
	if g.paused != paused {
		g.paused = paused
		g.each((*Engine).reviewServices)
	}
}

// Launching reports whether the next Effects start calls.
func (g *Group) Launching() bool { return len(g.effects.Runs) > 0 }

// Running returns the number of calls that hold a place.
func (g *Group) Running() (count int) {
	g.services.Scan(func(_ string, s *service) bool {
		count += s.running
		return true
	})
	return count
}

// Unreachable says that a probe of a seat has failed.
func (g *Group) Unreachable(seat wire.Seat) {
	g.each(func(e *Engine) {
		if l, ok := e.links.Get(seat); ok {
			e.miss(l)
		}
	})
}

// Heard says that a connected peer, which had fallen silent, is fresh again.
func (g *Group) Heard() { g.each((*Engine).wakeServices) }

// Effects returns what has come up since it was last called.
func (g *Group) Effects() Effects {
	if g.maxBacklog > 0 {
		g.reviewBacklogs()
	}
	effects := g.effects
	g.effects = Effects{}
	return effects
}

func (g *Group) each(event func(*Engine)) {
	for _, e := range g.engines {
		event(e)
		e.settle()
	}
}

func (g *Group) forget(e *Engine) {
	g.engines = slices.DeleteFunc(slices.Clone(g.engines), func(other *Engine) bool { return other == e })
	for _, q := range e.queues.Values() {
		q.queues = slices.DeleteFunc(q.queues, func(other *queue) bool { return other == q })
	}
}

// hostName returns the name of the peer that hosts a seat.
func (g *Group) hostName(seat wire.Seat) string {
	p, _ := g.chart.Placement(seat)
	host, _ := g.chart.Member(p.Primary)
	return host.Name
}

func (g *Group) fresh(seat wire.Seat) bool {
	p, _ := g.chart.Placement(seat)
	return p.Primary == g.self || g.world.Fresh(p.Primary)
}
