package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	queryPresent = "peer.present"
	// presencePatience is how long a peer has to show that it is up.
	presencePatience = 3 * time.Second
)

func (p *peer) serveMembership() {
	transport.Serve(p.host, queryPresent, func(context.Context, transport.PeerID, struct{}) (bool, error) { return p.life.Err() == nil, nil })
	serveSurvey(p, queryStakes, p.serveStakes)
	serveSurvey(p, queryBranches, p.serveBranches)
}

// named finds a member on a chart.
func named(chart seating.Chart, name string) (seating.Member, error) {
	if i := slices.IndexFunc(chart.Members, func(m seating.Member) bool { return m.Name == name }); i >= 0 {
		return chart.Members[i], nil
	}
	if slices.Contains(chart.Former, name) {
		return seating.Member{}, api.Errorf(api.CodeNotFound, "the peer %s has already left, or was removed", name)
	}
	return seating.Member{}, api.Errorf(api.CodeNotFound, "there is no peer %.200q; `osiris peers` lists the members.%s",
		name, source.DidYouMean(name, namesOf(chart.Members)))
}

func namesOf(members []seating.Member) (names []string) {
	for _, m := range members {
		names = append(names, m.Name)
	}
	slices.Sort(names)
	return names
}

// answering returns some members that answer now: all that do, or at least as many as are enough.
// The backbone's view of who is up lags by seconds, and says nothing of the way from here.
func (p *peer) answering(ctx context.Context, members []seating.Member, enough int) (up []seating.Member) {
	ctx, cancel := context.WithTimeout(ctx, presencePatience)
	defer cancel()
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
	)
	for _, m := range members {
		if member, ok := p.repo.Member(m.Peer); ok {
			asking.Go(func() {
				if present, _ := transport.Ask[bool](ctx, p.host, member.ID, queryPresent, struct{}{}); present {
					mu.Lock()
					defer mu.Unlock()
					if up = append(up, m); len(up) == enough {
						cancel()
					}
				}
			})
		}
	}
	asking.Wait()
	return up
}

// providedOnlyBy returns the services that no other peers provide, and whether that list may be wrong.
func (p *peer) providedOnlyBy(ctx context.Context, peers ...string) (services []string, partial bool) {
	listing, err := p.repo.Services(ctx)
	for _, service := range listing.Services {
		if !slices.ContainsFunc(service.Providers, func(provider api.Provider) bool { return !slices.Contains(peers, provider.Peer) }) {
			services = append(services, service.Name)
		}
	}
	slices.Sort(services)
	return services, err != nil || listing.Partial
}
