package engine

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/seating"
)

// candidates returns the providers that a call may go to, before its placement is heeded. Every member
// has the built-in services, so the chart stands for their lists, and this peer is enough if it will do.
func (e *Engine) candidates(c *flow.Call) ([]call.Provider, bool) {
	if !call.Builtin(c.Service) {
		return e.providers(c.Service)
	}
	provider := func(peer seating.Peer, name string) call.Provider {
		return call.Provider{Offer: call.Offer{Service: c.Service, Concurrency: e.service(c.Service).Concurrency}, Peer: name, Seat: peer.Seat()}
	}
	providers := []call.Provider{provider(e.self, e.peer)}
	if !c.Placement.Admits(providers[0]) {
		for _, member := range e.chart.Members {
			if member.Peer != e.self {
				providers = append(providers, provider(member.Peer, member.Name))
			}
		}
	}
	return e.ofOwnKind(providers), true
}

// probeMissed stands in for probing the providers of a built-in service, which would be all members.
func (e *Engine) probeMissed() {
	for _, l := range e.links.Values() {
		if l.down {
			e.probe(l)
		}
	}
}
