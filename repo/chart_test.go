package repo

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

func (p *peer) reseat(change seating.Change) {
	p.t.Helper()
	p.ok(p.Reseat(p.t.Context(), change))
}

func (p *peer) swap(seat wire.Seat, primary, standby seating.Peer) {
	p.t.Helper()
	placed, _ := p.Chart().Placement(seat)
	p.reseat(seating.Change{Swap: &seating.Swap{Seat: seat, Epoch: placed.Epoch + 1, Primary: primary, Standby: standby}})
}

// leave hands the peer's seats to an heir, and departs.
func (p *peer) leave(heir *peer) {
	p.t.Helper()
	self := p.Self().Peer
	p.reseat(seating.Change{Leave: self})
	for _, placed := range p.Chart().Seats {
		if placed.Primary == self && placed.Open() {
			p.swap(placed.Seat, self, heir.Self().Peer)
			p.swap(placed.Seat, heir.Self().Peer, 0)
		}
	}
	p.reseat(seating.Change{Depart: self})
}

func (p *peer) remove(peers ...seating.Peer) { p.reseat(seating.Change{Remove: peers}) }

func (p *peer) awaitVoters(names ...string) {
	p.t.Helper()
	eventually(p.t, "the voters are "+strings.Join(names, ", "), func() bool { return slices.Equal(p.peers(isVoter), names) })
}

func says(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want an error with %q", err, words)
	}
}

func TestASwapSpreadsAndIsStoredBeforeItShows(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	edge, other := hub.addEdge("edge"), hub.addEdge("other")
	seat := hub.Chart().Mirror(2)
	edge.swap(seat, 2, 3)
	other.ok(other.Consult(t.Context()))
	other.swap(seat, 3, 1)
	eventually(t, "the origin hears of it", func() bool { host, _ := edge.Host(seat); return host.Name == "other" })
	index := other.roster.Load().Index
	other.reseat(seating.Change{Swap: &seating.Swap{Seat: seat, Epoch: 2, Primary: 2}})
	same(t, "index after a swap that came too late", other.roster.Load().Index, index)

	before := edge.Chart()
	store := func(db *bbolt.DB) *bbolt.DB {
		edge.repo.mu.Lock()
		defer edge.repo.mu.Unlock()
		db, edge.config.DB = edge.config.DB, db
		return db
	}
	closed := must(bbolt.Open(filepath.Join(t.TempDir(), "closed.db"), 0o600, nil))
	edge.ok(closed.Close())
	working := store(closed)
	other.swap(seat, 1, 3)
	says(t, edge.Consult(t.Context()), "store the roster")
	same(t, "chart while the store fails", edge.Chart(), before)
	hub.stop()
	store(working)
	eventually(t, "it takes the chart up", func() bool { return edge.Chart().Equal(other.Chart()) })
	refused(t, edge.Consult(t.Context()), api.CodeUnavailable)
}

func TestARemovedPeerFindsOutAndStaysOut(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	running, stopped, witness := hub.addEdge("running", "x"), hub.addEdge("stopped", "x"), hub.addEdge("witness", "x")
	id := running.host.ID()
	stopped.stop()
	hub.remove(2, 3)
	same(t, "providers", witness.holds(), "x=[witness]")
	for _, p := range []*peer{hub, witness} {
		_, held := p.replica.Get(schema.ProviderID(schema.OfferClass, "x", id))
		same(t, "its offer is held", held, false)
	}
	eventually(t, "it knows", running.isExpelled)
	says(t, running.Expulsion(), "was removed")
	says(t, stopped.tryUp(), "was removed")

	stopped.wanted.Dir = t.TempDir()
	refused(t, stopped.tryUp(), api.CodeInvalid, "was removed")
	same(t, "the number of the name's next peer", hub.addEdge("running").Self().Peer, 5)
	for _, p := range []*peer{hub, witness, running} {
		p.stop()
	}
	says(t, running.tryUp(), "empty data folder")
}

func TestRemovingALiveVoterBesideADeadOneKeepsTheQuorum(t *testing.T) {
	t.Parallel()
	a, b, c := threeVoters(t)
	c.stop()
	b.remove(1) // the leader
	same(t, "voters", b.peers(isVoter), []string{"b"})
	eventually(t, "the leader knows", a.isExpelled)
	b.remove(3)
	b.deploy(chain("p", "x"))
}

func TestLeadersLeaveOneAfterAnother(t *testing.T) {
	t.Parallel()
	a, b, c := threeVoters(t)
	edge := a.addEdge("edge")
	a.deploy(chain("p", "x"))
	refused(t, a.Reseat(t.Context(), seating.Change{Depart: 1}), api.CodeConflict, "handed over")
	a.leave(edge)
	same(t, "members", []int{len(b.Members()), len(c.Members()), len(edge.Members())}, []int{3, 3, 3})
	same(t, "expelled", a.isExpelled(), true)
	a.ok(a.Expulsion())
	a.stop()
	says(t, a.tryUp(), "has left")

	eventually(t, "one votes", func() bool { return len(edge.peers(isVoter)) == 1 })
	if !b.backbone.Leads() {
		b, c = c, b
	}
	b.leave(edge)
	edge.awaitVoters(c.Self().Name)
	refused(t, c.Reseat(t.Context(), seating.Change{Leave: c.Self().Peer}), api.CodeConflict, "--backbone=false")
	same(t, "version", edge.resolve("p").Number, 1)
}

func TestAPeerThatIsAwayIsNeitherUsedNorPromoted(t *testing.T) {
	t.Parallel()
	a := found(t, "a")
	b := a.addVoter("b").offer("x")
	until := time.Now().Add(time.Hour).UTC()
	b.reseat(seating.Change{Away: &seating.Absence{Peer: 2, Until: until.UnixNano()}})
	same(t, "away", a.peers(func(p api.Peer) bool { return p.Status == "away" && p.AwayUntil.Equal(until) }), []string{"b"})
	same(t, "its provider is up", must(a.Services(t.Context())).Services[0].Providers[0].Up, false)
	a.addVoter("c")
	a.addVoter("d")
	a.awaitVoters("a", "c", "d")

	b.reseat(seating.Change{Away: &seating.Absence{Peer: 2}})
	same(t, "its provider is up", must(a.Services(t.Context())).Services[0].Providers[0].Up, true)
	a.reseat(seating.Change{Leave: 1})
	b.awaitVoters("b", "c", "d")
	same(t, "leaving", b.peers(func(p api.Peer) bool { return p.Leaving }), []string{"a"})
}
