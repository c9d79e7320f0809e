package node

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/query"
	"github.com/osiris-hdb/osiris/internal/service"
)

func (p *peer) openDatabases() {
	p.Databases = query.New(query.Config{Life: p.life, Host: p.host, Directory: p.repo, Own: p.registry.databases.sorted})
}

// offerDatabases tells the cluster which source blocks this peer has.
func (r *registry) offerDatabases(ctx context.Context) error {
	var offers []cluster.SourceOffer
	for _, s := range r.databases.sorted() {
		offers = append(offers, cluster.SourceOffer{Name: s.Name, Driver: string(s.Driver), Topics: s.Topics, Allow: s.Allow})
	}
	return r.peer.repo.OfferSources(ctx, offers)
}

// connectStatements lets the sql services find their sources, which may come and go after them.
func (r *registry) connectStatements(change blocks) {
	for _, s := range change.services {
		if s != nil && s.SQL != nil {
			s.SQL.Find = r.databases.get
		}
	}
}

// allowOf returns whom a service's calls are routed here for. A sql service checks its source's roles too when it runs.
func (r *registry) allowOf(s *service.Service) access.Allow {
	if s.SQL != nil && s.Offer.Allow == nil {
		if from := r.databases.get(s.SQL.Source); from != nil {
			return from.Allow
		}
	}
	return s.Offer.Allow
}

func (r *registry) closeDatabases() error {
	for _, s := range r.databases.sorted() {
		s.Close()
	}
	return nil
}

// databaseWarnings are about the sources and sql services that are being registered. A database may be down for now.
func (p *peer) databaseWarnings(ctx context.Context, added blocks) (warnings []string) {
	problems := query.Ping(ctx, slices.Collect(maps.Values(added.databases)))
	for _, name := range slices.Sorted(maps.Keys(added.databases)) {
		if problem := problems[name]; problem != "" {
			warnings = append(warnings, fmt.Sprintf("the source %q cannot be used for now: %s", name, problem))
		}
		warnings = append(warnings, p.unknownRoles(fmt.Sprintf("the source %q", name), added.databases[name].Allow)...)
	}
	for _, name := range slices.Sorted(maps.Keys(added.services)) {
		if st := added.services[name].SQL; st != nil && added.databases[st.Source] == nil && p.registry.databases.get(st.Source) == nil {
			warnings = append(warnings, fmt.Sprintf("the service %q cannot run until the source %q is registered on this peer", name, st.Source))
		}
	}
	return warnings
}
