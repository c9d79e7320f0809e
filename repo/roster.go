package repo

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// storePause is the time between attempts to store a roster.
const storePause = 500 * time.Millisecond

// roster is the backbone's roster, indexed, with the addresses that members last published.
// It is replaced, never changed.
type roster struct {
	backbone.Roster
	self    cluster.Member
	members []cluster.Member
	voters  []transport.PeerID
	byPeer  map[seating.Peer]cluster.Member
	byID    map[transport.PeerID]cluster.Member
	addrs   map[transport.PeerID][]string
}

func newRoster(agreed backbone.Roster, self transport.PeerID, published map[transport.PeerID][]string) *roster {
	r := &roster{
		Roster: agreed, voters: agreed.Voters(),
		byPeer: map[seating.Peer]cluster.Member{}, byID: map[transport.PeerID]cluster.Member{}, addrs: map[transport.PeerID][]string{},
	}
	for _, m := range agreed.Members {
		member := cluster.Member{Name: m.Name, ID: m.ID, Peer: m.Peer(), Seat: m.Seat}
		r.members = append(r.members, member)
		r.byPeer[member.Peer], r.byID[m.ID], r.addrs[m.ID] = member, member, m.Addrs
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

func (r *repo) Cluster() string           { return r.roster.Load().Cluster }
func (r *repo) Self() cluster.Member      { return r.roster.Load().self }
func (r *repo) Members() []cluster.Member { return r.roster.Load().members }

func (r *repo) Chart() seating.Chart { return r.roster.Load().Chart }

func (r *repo) Member(peer seating.Peer) (cluster.Member, bool) {
	m, ok := r.roster.Load().byPeer[peer]
	return m, ok
}

func (r *repo) MemberByID(id transport.PeerID) (cluster.Member, bool) {
	m, ok := r.roster.Load().byID[id]
	return m, ok
}

func (r *repo) Host(seat wire.Seat) (cluster.Member, bool) {
	roster := r.roster.Load()
	placement, _ := roster.Chart.Placement(seat)
	m, ok := roster.byPeer[placement.Primary]
	return m, ok
}

func (r *repo) Peers(ctx context.Context) (api.Peers, error) {
	liveness := r.backbone.Liveness(ctx)
	_ = r.learnRoster(liveness.Roster) // the listing is right even so
	addrs := r.roster.Load().addrs
	var peers []api.Peer
	for _, m := range liveness.Roster.Members {
		charted, _ := liveness.Roster.Chart.Member(m.Peer())
		status, until := "down", time.Time{}
		if charted.Away(time.Now()) {
			status, until = "away", time.Unix(0, charted.AwayUntil).UTC()
		} else if slices.Contains(liveness.Up, m.ID) {
			status = "up"
		}
		peers = append(peers, api.Peer{
			Name: m.Name, ID: m.ID.String(), Status: status, Addresses: append([]string{}, addrs[m.ID]...),
			Backbone: m.Role == backbone.Voter, Leader: m.ID == liveness.Leader, Self: m.ID == r.host.ID(),
			AwayUntil: until, Leaving: charted.Leaving,
		})
	}
	slices.SortFunc(peers, func(a, b api.Peer) int { return strings.Compare(a.Name, b.Name) })
	return api.Peers{Peers: peers}, nil
}

// learnRoster takes a roster that came by another way than the replica.
func (r *repo) learnRoster(agreed backbone.Roster) error {
	if agreed.Index <= r.roster.Load().Index {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.subscribed == nil {
		return api.Errorf(api.CodeUnavailable, "this peer is stopping")
	}
	return r.adopt(agreed)
}

// refreshRoster looks for news, because a stranger may be a member that has just joined.
func (r *repo) refreshRoster(ctx context.Context, _ transport.PeerID) {
	if err := r.replica.Refresh(ctx, schema.RosterTopic); err != nil {
		r.log.Debug("cannot refresh the roster", "reason", err)
	}
}

// loadRoster needs r.mu.
func (r *repo) loadRoster() {
	var agreed backbone.Roster
	before := r.membership.Roster.Index
	if rec, ok := r.replica.Get(schema.RosterID); ok {
		r.decode(rec, &agreed)
	}
	if r.adopt(agreed) != nil || agreed.Index <= before {
		r.showRoster() // the addresses may be new
	}
}

// adopt takes a roster if it is the newest, but only once it is stored: seats act on the chart, so
// it must not go back in a restart. It needs r.mu.
func (r *repo) adopt(agreed backbone.Roster) error {
	if agreed.Index <= r.membership.Roster.Index || !agreed.Sound(r.membership.Roster.Cluster) {
		return nil
	}
	if r.expel(fateIn(agreed, r.membership.Roster, r.host.ID())); r.membership.Fate != stays {
		return r.membership.Fate.explain(r.Self().Name, r.config.Dir)
	}
	next := r.membership
	next.Roster = agreed
	if err := next.save(r.config.DB); err != nil {
		r.adoptLater(agreed, err)
		return err
	}
	gone := agreed.Former[min(len(r.membership.Roster.Former), len(agreed.Former)):]
	sameSources := slices.Equal(r.membership.Roster.Voters(), agreed.Voters())
	r.membership = next
	r.showRoster()
	r.backbone.Adopted()
	r.dropRecords(gone)
	if !sameSources {
		r.replica.Repair()
	}
	r.notify(cluster.Change{})
	for topic := range r.subscribed {
		if kind, service := schema.SplitTopic(topic); kind == schema.ProvidersTopics {
			r.loadProviders(service)
		}
	}
	return nil
}

func (r *repo) dropRecords(gone []backbone.Former) {
	for _, former := range gone {
		r.replica.Drop(former.ID)
	}
}

// adoptLater keeps trying the newest roster that could not be stored. It needs r.mu.
func (r *repo) adoptLater(agreed backbone.Roster, cause error) {
	if r.unstored != nil {
		if agreed.Index > r.unstored.Index {
			r.unstored = &agreed
		}
		return
	}
	r.log.Error("keeping the old roster until the new one can be stored", "error", cause)
	r.unstored = &agreed
	r.spawn(func() {
		for stored := false; !stored && r.pause(storePause); {
			r.mu.Lock()
			if stored = r.adopt(*r.unstored) == nil || r.membership.Fate != stays; stored {
				r.unstored = nil
			}
			r.mu.Unlock()
		}
	})
}

// showRoster puts the stored roster, with the replica's addresses, to use. It needs r.mu.
func (r *repo) showRoster() {
	roster := newRoster(r.membership.Roster, r.host.ID(), r.publishedAddresses())
	r.roster.Store(roster)
	r.host.SetRoster(roster.contacts())
	r.replica.HoldEverything(slices.Contains(roster.voters, r.host.ID()))
}

func (r *repo) publishedAddresses() map[transport.PeerID][]string {
	published := map[transport.PeerID][]string{}
	for _, rec := range r.replica.List(schema.RosterTopic) {
		var list schema.AddressList
		if rec.Class == schema.AddressClass && r.decode(rec, &list) {
			published[rec.Owner] = list.Addrs
		}
	}
	return published
}

func (r *repo) publishAddresses() {
	if addrs := r.host.Addrs(); !slices.Equal(addrs, r.roster.Load().addrs[r.host.ID()]) {
		r.publish(record.Record{ID: schema.AddressID(r.host.ID()), Value: wire.Encode(schema.AddressList{Addrs: addrs})})
	}
}
