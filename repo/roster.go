package repo

import (
	"context"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

// roster is the backbone's roster, indexed, with the addresses that members last published.
// It is replaced, never changed.
type roster struct {
	backbone.Roster
	self    cluster.Member
	members []cluster.Member
	voters  []transport.PeerID
	bySeat  map[wire.Seat]cluster.Member
	byID    map[transport.PeerID]cluster.Member
	addrs   map[transport.PeerID][]string
}

func newRoster(agreed backbone.Roster, self transport.PeerID, published map[transport.PeerID][]string) *roster {
	r := &roster{
		Roster: agreed, voters: agreed.Voters(),
		bySeat: map[wire.Seat]cluster.Member{}, byID: map[transport.PeerID]cluster.Member{}, addrs: map[transport.PeerID][]string{},
	}
	for _, m := range agreed.Members {
		member := cluster.Member{Name: m.Name, ID: m.ID, Seat: m.Seat}
		r.members = append(r.members, member)
		r.bySeat[m.Seat], r.byID[m.ID], r.addrs[m.ID] = member, member, m.Addrs
		if addrs, ok := published[m.ID]; ok {
			r.addrs[m.ID] = addrs
		}
	}
	r.self = r.byID[self]
	return r
}

func (r *roster) contacts() []transport.Member {
	contacts := make([]transport.Member, len(r.members))
	for i, m := range r.members {
		contacts[i] = transport.Member{ID: m.ID, Addrs: r.addrs[m.ID]}
	}
	return contacts
}

// ranked lists the members in the order in which to ask them: the given one, the voters, the rest.
func (r *roster) ranked(first transport.PeerID) []transport.PeerID {
	var head, voters, rest []transport.PeerID
	for _, m := range r.Members {
		switch {
		case m.ID == first:
			head = append(head, m.ID)
		case m.Role == backbone.Voter:
			voters = append(voters, m.ID)
		default:
			rest = append(rest, m.ID)
		}
	}
	return slices.Concat(head, voters, rest)
}

func (r *repo) Self() cluster.Member      { return r.roster.Load().self }
func (r *repo) Members() []cluster.Member { return r.roster.Load().members }

func (r *repo) Host(seat wire.Seat) (cluster.Member, bool) {
	m, ok := r.roster.Load().bySeat[seat]
	return m, ok
}

func (r *repo) Peers(ctx context.Context) (api.Peers, error) {
	liveness := r.backbone.Liveness(ctx)
	r.learnRoster(liveness.Roster)
	addrs := r.roster.Load().addrs
	var peers []api.Peer
	for _, m := range liveness.Roster.Members {
		status := "down"
		if slices.Contains(liveness.Up, m.ID) {
			status = "up"
		}
		peers = append(peers, api.Peer{
			Name: m.Name, ID: m.ID.String(), Status: status, Addresses: append([]string{}, addrs[m.ID]...),
			Backbone: m.Role == backbone.Voter, Leader: m.ID == liveness.Leader, Self: m.ID == r.host.ID(),
		})
	}
	slices.SortFunc(peers, func(a, b api.Peer) int { return strings.Compare(a.Name, b.Name) })
	return api.Peers{Peers: peers}, nil
}

// learnRoster takes a roster that came by another way than the replica.
func (r *repo) learnRoster(agreed backbone.Roster) {
	if agreed.Index <= r.roster.Load().Index {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.subscribed != nil {
		r.adopt(agreed)
	}
}

// refreshRoster looks for news, because a stranger may be a member that has just joined.
func (r *repo) refreshRoster(ctx context.Context, _ transport.PeerID) {
	if err := r.replica.Refresh(ctx, rosterTopic); err != nil {
		r.log.Debug("cannot refresh the roster", "reason", err)
	}
}

// loadRoster needs r.mu.
func (r *repo) loadRoster() {
	var agreed backbone.Roster
	if rec, ok := r.replica.Get(rosterID); ok {
		r.decode(rec, &agreed)
	}
	r.adopt(agreed)
}

// adopt takes a roster if it is the newest, and the replica's addresses in any case. It needs r.mu.
func (r *repo) adopt(agreed backbone.Roster) {
	newer := agreed.Index > r.membership.Roster.Index
	if newer {
		r.membership.Roster = agreed
		if err := r.membership.save(r.config.DB); err != nil {
			r.log.Error("the new roster is only in memory", "error", err)
		}
	}
	roster := newRoster(r.membership.Roster, r.host.ID(), r.publishedAddresses())
	r.roster.Store(roster)
	r.host.SetRoster(roster.contacts())
	r.replica.HoldEverything(slices.Contains(roster.voters, r.host.ID()))
	if !newer {
		return
	}
	r.replica.Repair() // the sources may differ, and records of new members were refused
	r.notify(cluster.Change{})
	for topic := range r.subscribed {
		if kind, service := splitTopic(topic); kind == providersTopics {
			r.loadProviders(service)
		}
	}
}

func (r *repo) publishedAddresses() map[transport.PeerID][]string {
	published := map[transport.PeerID][]string{}
	for _, rec := range r.replica.List(rosterTopic) {
		var list addressList
		if rec.Class == addressClass && r.decode(rec, &list) {
			published[rec.Owner] = list.Addrs
		}
	}
	return published
}

func (r *repo) publishAddresses() {
	if addrs := r.host.Addrs(); !slices.Equal(addrs, r.roster.Load().addrs[r.host.ID()]) {
		r.publish(record.Record{ID: addressID(r.host.ID()), Value: wire.Encode(addressList{addrs})})
	}
}
