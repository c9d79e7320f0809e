package repo

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

// gatherTime is how long a listing of services waits for the other voters.
const gatherTime = 200 * time.Millisecond

// providerList is a service's topic, decoded.
type providerList struct {
	providers []call.Provider
	reported  map[wire.Seat]int64 // the serial of each provider's last report
	suspected map[wire.Seat]int64 // the highest serial at which it was found out of reach
}

func (l providerList) find(seat wire.Seat) (call.Provider, bool) {
	if i := slices.IndexFunc(l.providers, func(p call.Provider) bool { return p.Seat == seat }); i >= 0 {
		return l.providers[i], true
	}
	return call.Provider{}, false
}

func (r *repo) Providers(service string) ([]call.Provider, bool) {
	list, known := r.lists.ask(service)
	return list.providers, known
}

func (r *repo) Suspect(service string, seat wire.Seat) {
	list, _ := r.lists.peek(service)
	if p, listed := list.find(seat); !listed || p.Suspect || seat == r.Self().Seat {
		return
	}
	id := providerID(suspicionClass, service, r.host.ID())
	id.Key = strconv.Itoa(int(seat))
	r.publish(record.Record{ID: id, Value: wire.Encode(suspicion{Seat: seat, Serial: list.reported[seat]})})
}

// loadProviders needs r.mu.
func (r *repo) loadProviders(service string) {
	before, knownBefore := r.lists.peek(service)
	known := r.replica.Synced(providersTopics + service) // before reading, or a snapshot could come between
	list := r.readProviders(service)
	self, provides := list.find(r.Self().Seat)
	known = known || provides
	r.lists.set(service, list, known)
	switch {
	case known != knownBefore || !slices.EqualFunc(before.providers, list.providers, sameButForCalls):
		r.notify(cluster.Change{Service: service})
	case !slices.EqualFunc(before.providers, list.providers, func(a, b call.Provider) bool { return a.Load == b.Load }):
		r.notify(cluster.Change{Service: service, LoadOnly: true})
	}
	if self.Suspect {
		r.refute(service, list.suspected[self.Seat])
	}
}

func sameButForCalls(a, b call.Provider) bool {
	return a.Seat == b.Seat && a.Suspect == b.Suspect && a.Load.Broken == b.Load.Broken &&
		a.Cost == b.Cost && a.Concurrency == b.Concurrency && maps.Equal(a.Labels, b.Labels)
}

func (r *repo) readProviders(service string) providerList {
	list := providerList{reported: map[wire.Seat]int64{}, suspected: map[wire.Seat]int64{}}
	loads := map[wire.Seat]call.Load{}
	members := r.roster.Load().byID
	for _, rec := range r.replica.List(providersTopics + service) {
		var (
			offer call.Offer
			news  report
			doubt suspicion
		)
		switch owner, member := members[rec.Owner]; {
		case !member:
		case rec.Class == offerClass && r.decode(rec, &offer):
			list.providers = append(list.providers, call.Provider{Offer: offer, Peer: owner.Name, Seat: owner.Seat})
		case rec.Class == loadClass && r.decode(rec, &news):
			loads[owner.Seat], list.reported[owner.Seat] = news.Load, news.Serial
		case rec.Class == suspicionClass && r.decode(rec, &doubt):
			list.suspected[doubt.Seat] = max(list.suspected[doubt.Seat], doubt.Serial)
		}
	}
	for i := range list.providers {
		p := &list.providers[i]
		serial, suspected := list.suspected[p.Seat]
		p.Load, p.Suspect = loads[p.Seat], suspected && serial >= list.reported[p.Seat]
	}
	slices.SortFunc(list.providers, func(a, b call.Provider) int { return strings.Compare(a.Peer, b.Peer) })
	return list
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
		kind, name := splitTopic(topic)
		if kind != providersTopics {
			continue
		}
		service := api.Service{Name: name}
		for _, p := range r.readProviders(name).providers {
			host, _ := r.Member(seating.Peer(p.Seat))
			charted, _ := liveness.Roster.Chart.Member(host.Peer)
			labels := map[string]string{}
			maps.Copy(labels, p.Labels)
			service.Providers = append(service.Providers, api.Provider{
				Peer: p.Peer, Concurrency: p.Concurrency, Cost: p.Cost, Labels: labels,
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
