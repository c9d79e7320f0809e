package node

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// Calls pile up wherever their instances have got to, so a peer with a full backlog tells all others,
// for as long as that lasts. Without one, nothing is sent.
const (
	queryCongested = "congested"
	congestedEvery = 2 * time.Second
	// congestedFor outlasts a lost report, and ends the refusals if the peer dies.
	congestedFor = 5 * congestedEvery
)

// congestion is what this peer knows of full backlogs.
type congestion struct {
	mu      sync.RWMutex
	own     map[string]bool
	reports map[transport.PeerID]congestionReport
	changed chan struct{}
}

type congestionReport struct {
	services []string
	heard    time.Time
}

// services returns those whose backlog is full on this peer.
func (c *congestion) services() []string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Sorted(maps.Keys(c.own))
}

func (p *peer) watchCongestion() {
	c := &p.congestion
	c.own, c.reports, c.changed = map[string]bool{}, map[transport.PeerID]congestionReport{}, make(chan struct{}, 1)
	transport.Serve(p.host, queryCongested, func(_ context.Context, from transport.PeerID, services []string) (struct{}, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.reports[from] = (congestionReport{services, time.Now()}); len(services) == 0 {
			delete(c.reports, from)
		}
		return struct{}{}, nil
	})
	p.tasks.Go(p.reportCongestion)
}

func (p *peer) noteCongestion(news engine.Congestion) {
	c := &p.congestion
	c.mu.Lock()
	defer c.mu.Unlock()
	if news.Congested {
		c.own[news.Service] = true
		p.log.Warn("so many calls wait that starts which need their service are refused", "service", news.Service, "calls", p.config.MaxBacklog)
	} else {
		delete(c.own, news.Service)
		p.log.Info("the backlog has shrunk, and starts are taken again", "service", news.Service)
	}
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (p *peer) reportCongestion() {
	c := &p.congestion
	for again := (<-chan time.Time)(nil); ; {
		select {
		case <-c.changed:
		case <-again:
		case <-p.life.Done():
			return
		}
		services := c.services()
		if again = nil; len(services) > 0 {
			again = time.After(congestedEvery)
		}
		var telling sync.WaitGroup
		for _, member := range p.repo.Members() {
			if member.ID != p.host.ID() {
				telling.Go(func() { _, _ = transport.Ask[struct{}](p.life, p.host, member.ID, queryCongested, services) })
			}
		}
		telling.Wait()
	}
}

// overloaded refuses a start of a process that calls a service whose backlog is full on any peer.
func (p *peer) overloaded(process *plan.Process) error {
	c := &p.congestion
	c.mu.RLock()
	defer c.mu.RUnlock()
	if len(c.own)+len(c.reports) == 0 {
		return nil
	}
	for _, service := range process.Called() {
		if c.own[service] {
			return backlogFull(service, p.repo.Self().Name)
		}
		for id, report := range c.reports {
			if member, ok := p.repo.MemberByID(id); ok && time.Since(report.heard) < congestedFor && slices.Contains(report.services, service) {
				return backlogFull(service, member.Name)
			}
		}
	}
	return nil
}

func backlogFull(service, peer string) error {
	return api.Errorf(api.CodeOverloaded, "nothing was started: the calls of %q that wait on the peer %s have reached its --max-backlog; "+
		"try again later, and see in `osiris services` whether it needs more providers", service, peer)
}

// hookFeed refuses events under overload. Other sources keep theirs, and can be read at any pace.
type hookFeed struct {
	*feed
	process, traceparent string
}

func (f hookFeed) Emit(events []json.RawMessage, position []kv.Write) ([]string, error) {
	p, waiting := f.peer, 0
	if version, _ := p.repo.Current(f.process); version.Plan != nil {
		if err := p.overloaded(version.Plan); err != nil {
			return nil, err
		}
	}
	_ = p.peek(p.plainSeat(), func(store kv.Reader) { waiting = engine.StateOf(store, f.trigger).Backlog }) // Emit then fails too
	if waiting >= p.config.MaxBacklog {
		return nil, api.Errorf(api.CodeOverloaded, "nothing was started: %d events of the trigger %q wait, which is this peer's --max-backlog; "+
			"try again later, and see in `osiris triggers` what holds them up", waiting, f.trigger)
	}
	return f.emit(events, position, f.traceparent)
}
