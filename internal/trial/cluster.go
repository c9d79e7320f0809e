package trial

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// unlimited is the concurrency of a mock.
const unlimited = math.MaxInt32

// cluster is one engine for each peer that the mocks name, on a network that loses nothing and
// takes no time. It is also their engine.World.
type cluster struct {
	peers     []*peer // seat n is peers[n-1]; the first is the home
	chart     seating.Chart
	processes map[string]*plan.Process
	plans     map[string]*plan.Process
	providers map[string][]call.Provider
	names     *locks.Table
	unmocked  string // the first service that was asked for and has no mock
	commits   int    // that wrote something
}

type peer struct {
	*engine.Engine
	name  string
	seat  wire.Seat
	store kv.Memory
	mocks map[string]*mock
}

func newCluster(processes map[string]*plan.Process, mocks []*mock, now time.Time) *cluster {
	c := &cluster{
		processes: processes, plans: map[string]*plan.Process{}, providers: map[string][]call.Provider{}, names: locks.New(),
	}
	for _, p := range processes {
		c.plans[p.Hash] = p
	}
	c.peer(homePeer)
	services := map[*peer][]engine.Service{}
	for _, m := range slices.SortedStableFunc(slices.Values(mocks), func(a, b *mock) int { return cmp.Compare(a.peer, b.peer) }) {
		p, list := c.peer(m.peer), c.providers[m.service]
		if !m.unavailable {
			offer := call.Offer{Service: m.service, Labels: m.labels, Cost: m.cost, Concurrency: unlimited}
			list = append(list, call.Provider{Offer: offer, Peer: p.name, Seat: p.seat})
			services[p] = append(services[p], engine.Service{Name: m.service, Concurrency: unlimited})
		}
		p.mocks[m.service], c.providers[m.service] = m, list
	}
	for _, p := range c.peers {
		for _, name := range call.Builtins {
			p.mocks[name], services[p] = c.home().mocks[name], append(services[p], engine.Service{Name: name, Concurrency: unlimited})
		}
		p.Engine = engine.NewGroup(seating.Peer(p.seat), c.chart, c, now).Open(p.seat, &p.store)
		p.Provide(services[p])
		for _, other := range c.peers {
			if other != p {
				p.Connected(other.seat)
			}
		}
	}
	return c
}

// peer returns the peer of that name, adding it if it is new.
func (c *cluster) peer(name string) *peer {
	if i := slices.IndexFunc(c.peers, func(p *peer) bool { return p.name == name }); i >= 0 {
		return c.peers[i]
	}
	var admitted seating.Peer
	c.chart, admitted = c.chart.Admit(name)
	c.chart.Seats = slices.DeleteFunc(c.chart.Seats, func(p seating.Placement) bool { return p.Seat.Mirrored() }) // no peer fails here
	p := &peer{name: name, seat: admitted.Seat(), mocks: map[string]*mock{}}
	c.peers = append(c.peers, p)
	return p
}

func (c *cluster) home() *peer { return c.peers[0] }

// exchange has each peer commit once and delivers the frames. It reports whether any had a batch.
// Stops go first, so that a cancel reaches the next step before that starts, wherever it runs.
func (c *cluster) exchange() bool {
	var committing []*peer
	var frames []engine.Frame
	var asked []locks.Exchange
	for _, p := range c.peers {
		if p.Dirty() {
			batch := p.Cut()
			p.store.Apply(batch.Writes)
			c.commits += min(len(batch.Writes), 1)
			committing, frames = append(committing, p), append(frames, batch.Frames...)
			if batch.Locks != nil {
				asked = append(asked, *batch.Locks)
			}
		}
	}
	c.deliver(frames, true)
	for _, p := range committing {
		p.Committed()
	}
	c.deliver(frames, false)
	for _, x := range asked { // all are the home's, so a reply has every verdict that they cause
		c.peers[x.Seat-1].Arbitrated(c.names.Apply(x))
	}
	return len(committing) > 0
}

func (c *cluster) deliver(frames []engine.Frame, stops bool) {
	for _, frame := range frames {
		if (frame.Stop != nil) != stops {
			continue
		}
		if err := c.peers[frame.To-1].Receive(frame); err != nil {
			panic("an engine refused another's frame: " + err.Error())
		}
	}
}

func (c *cluster) Providers(service string) ([]call.Provider, bool) {
	providers, mocked := c.providers[service]
	if !mocked {
		c.unmocked = cmp.Or(c.unmocked, service)
	}
	return providers, true
}

func (c *cluster) Plan(hash string) *plan.Process { return c.plans[hash] }

func (c *cluster) Current(process string) (*plan.Process, int, bool) {
	return c.processes[process], 1, true
}

func (c *cluster) Fresh(seating.Peer) bool { return true }
