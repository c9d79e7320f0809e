package repo

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// gatherTime is how long a listing of services waits for the other voters.
const gatherTime = 200 * time.Millisecond

func (r *repo) Providers(service string) ([]call.Provider, bool) {
	list, known := r.lists.ask(service)
	return list.Providers, known
}

func (r *repo) Suspect(service string, seat wire.Seat) {
	list, _ := r.lists.peek(service)
	if p, listed := list.Find(seat); !listed || p.Suspect || seat == r.Self().Seat {
		return
	}
	id := schema.ProviderID(schema.SuspicionClass, service, r.host.ID())
	id.Key = strconv.Itoa(int(seat))
	r.publish(record.Record{ID: id, Value: wire.Encode(schema.Suspicion{Seat: seat, Serial: list.Reported[seat]})})
}

// loadProviders needs r.mu.
func (r *repo) loadProviders(service string) {
	before, knownBefore := r.lists.peek(service)
	known := r.replica.Synced(schema.ProvidersTopics + service) // before reading, or a snapshot could come between
	list := r.readProviders(service)
	self, provides := list.Find(r.Self().Seat)
	known = known || provides
	r.lists.set(service, list, known)
	switch {
	case known != knownBefore || !slices.EqualFunc(before.Providers, list.Providers, sameButForCalls):
		r.notify(cluster.Change{Service: service})
	case !slices.EqualFunc(before.Providers, list.Providers, func(a, b call.Provider) bool { return a.Load == b.Load }):
		r.notify(cluster.Change{Service: service, LoadOnly: true})
	}
	if self.Suspect {
		r.refute(service, list.Suspected[self.Seat])
	}
}

func sameButForCalls(a, b call.Provider) bool {
	return a.Seat == b.Seat && a.Suspect == b.Suspect && a.Load.Broken == b.Load.Broken &&
		a.Cost == b.Cost && a.Concurrency == b.Concurrency && maps.Equal(a.Labels, b.Labels) && slices.Equal(a.Allow, b.Allow)
}

func (r *repo) readProviders(service string) schema.ProviderList {
	return schema.ReadProviders(r.replica.List(schema.ProvidersTopics+service), r.roster.Load().byID, r.decode)
}

func (r *repo) Services(ctx context.Context) (api.Services, error) {
	if services, err := r.servicesRoute.Try(ctx, struct{}{}, readTime); err == nil {
		return services, nil
	}
	return api.Services{Services: r.heldServices(r.backbone.Glance(ctx)), Partial: true}, nil
}

func (r *repo) reportServices(ctx context.Context, _ transport.PeerID, _ struct{}) (api.Services, error) {
	// A provider's load has reached one voter, by its last round of repair.
	gathering, cancel := context.WithTimeout(ctx, gatherTime)
	defer cancel()
	_ = r.replica.Refresh(gathering) // the figures are older without it
	return api.Services{Services: r.heldServices(r.backbone.Liveness(ctx))}, nil
}

func (r *repo) heldServices(liveness backbone.Liveness) []api.Service {
	services := []api.Service{}
	for _, topic := range r.replica.Topics() {
		kind, name := schema.SplitTopic(topic)
		if kind != schema.ProvidersTopics {
			continue
		}
		service := api.Service{Name: name}
		for _, p := range r.readProviders(name).Providers {
			host, _ := r.Member(seating.Peer(p.Seat))
			charted, _ := liveness.Roster.Chart.Member(host.Peer)
			labels := map[string]string{}
			maps.Copy(labels, p.Labels)
			service.Providers = append(service.Providers, api.Provider{
				Peer: p.Peer, Concurrency: p.Concurrency, Cost: p.Cost, Labels: labels, Allow: p.Allow,
				Load: float64(p.Load.Calls) / float64(max(p.Concurrency, 1)),
				Up:   slices.Contains(liveness.Up, host.ID) && !charted.Away(time.Now()) && !p.Suspect && !p.Load.Broken,
			})
		}
		if service.Providers != nil {
			services = append(services, service)
		}
	}
	return services
}
