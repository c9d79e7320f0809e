package schema

import (
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// LightDelay is how long the report of a light load waits for later ones. Otherwise each call of a
// mostly idle provider would cost two reports to all its subscribers.
const LightDelay = 2 * time.Second

// Light tells whether under a quarter of a provider's places are taken, before and after a change.
func Light(before, after call.Load, concurrency int) bool {
	return 4*max(before.Calls, after.Calls) < concurrency
}

// ProviderList is a service's topic, decoded.
type ProviderList struct {
	Providers []call.Provider
	Reported  map[wire.Seat]int64 // the serial of each provider's last report
	Suspected map[wire.Seat]int64 // the highest serial at which it was found out of reach
}

// Find returns the provider with a seat.
func (l ProviderList) Find(seat wire.Seat) (call.Provider, bool) {
	if i := slices.IndexFunc(l.Providers, func(p call.Provider) bool { return p.Seat == seat }); i >= 0 {
		return l.Providers[i], true
	}
	return call.Provider{}, false
}

// ReadProviders reads the members' records among those of a service's topic. Decode reports whether
// it could read a value.
func ReadProviders(records []record.Record, members map[transport.PeerID]cluster.Member, decode func(record.Record, any) bool) ProviderList {
	list := ProviderList{Reported: map[wire.Seat]int64{}, Suspected: map[wire.Seat]int64{}}
	loads := map[wire.Seat]call.Load{}
	for _, rec := range records {
		var (
			offer call.Offer
			news  Report
			doubt Suspicion
		)
		switch owner, member := members[rec.Owner]; {
		case !member:
		case rec.Class == OfferClass && decode(rec, &offer):
			list.Providers = append(list.Providers, call.Provider{Offer: offer, Peer: owner.Name, Seat: owner.Seat})
		case rec.Class == LoadClass && decode(rec, &news):
			loads[owner.Seat], list.Reported[owner.Seat] = news.Load, news.Serial
		case rec.Class == SuspicionClass && decode(rec, &doubt):
			list.Suspected[doubt.Seat] = max(list.Suspected[doubt.Seat], doubt.Serial)
		}
	}
	for i := range list.Providers {
		p := &list.Providers[i]
		serial, suspected := list.Suspected[p.Seat]
		p.Load, p.Suspect = loads[p.Seat], suspected && serial >= list.Reported[p.Seat]
	}
	slices.SortFunc(list.Providers, func(a, b call.Provider) int { return strings.Compare(a.Peer, b.Peer) })
	return list
}
