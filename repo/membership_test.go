package repo

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/ticket"
)

func TestARefusedJoinChangesNothing(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	good := hub.ticket(time.Hour)
	wrong := must(ticket.Parse(good))
	wrong.Secret = []byte("another secret")
	gone := found(t, "gone")
	dead := gone.ticket(time.Hour)
	gone.stop()

	p := newPeer(t, cluster.Config{Name: "new", Backbone: true})
	for _, c := range []struct {
		name, ticket, code, words string
	}{
		{"new", "", api.CodeInvalid, "--bootstrap, or use --join"},
		{"new", good[:len(good)-3], api.CodeInvalid, "damaged"},
		{"new", wrong.Encode(), api.CodeInvalid, "does not know"},
		{"new", hub.ticket(time.Nanosecond), api.CodeInvalid, "expired"},
		{"new", dead, api.CodeUnavailable, gone.listen},
		{"HUB", good, api.CodeConflict, "in use"},
		{"a/b", good, api.CodeInvalid, "cannot name"},
		{"no spaces", good, api.CodeInvalid, "--name"},
	} {
		p.wanted.Name, p.wanted.Ticket = c.name, c.ticket
		refused(t, p.tryUp(), c.code, c.words)
	}
	same(t, "members", len(hub.Members()), 1)
	same(t, "a log was made", backbone.HasLog(p.wanted.Dir), false)

	p.wanted.Name = "new"
	same(t, "seat", p.up().Self().Seat, 2)
	secret := must(ticket.Parse(good)).Secret
	hub.stop()
	same(t, "the secret is stored", bytes.Contains(must(os.ReadFile(filepath.Join(hub.wanted.Dir, "raft.db"))), secret), false)
}

func TestAJoinReachesAllMembersAndMayBeRepeated(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	edge := hub.addEdge("edge")
	edge.told(cluster.Change{})
	late := edge.addEdge("late")
	for _, p := range []*peer{hub, edge} {
		host, _ := p.Host(3)
		same(t, "seat 3", host, late.Self())
	}
	same(t, "told of the roster", edge.told(cluster.Change{}), true)

	late.stop()
	late.wanted.Dir = t.TempDir() // as if it had crashed before it stored the answer
	same(t, "seat", late.up().Self().Seat, 3)
	same(t, "members up", late.peers(isUp), []string{"edge", "hub", "late"})
	same(t, "voters", late.peers(isVoter), []string{"hub"})

	late.stop()
	late.wanted.Name = "other"
	refused(t, late.tryUp(), api.CodeInvalid, `"late"`)
	late.wanted.Name, late.wanted.Ticket, late.wanted.Bootstrap = "", "ignored", true
	same(t, "name", late.up().Self().Name, "late")
}

func TestAMemberThatWasAwayLearnsOfNewMembersAndAddresses(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	away, mover := hub.addEdge("away"), hub.addEdge("mover")
	away.stop()
	hub.addEdge("new")
	mover.stop()
	mover.listen = freeAddress()
	mover.up()
	away.up()
	eventually(t, "it has the news", func() bool {
		return len(away.Members()) == 4 && slices.Equal(away.roster.Load().addrs[mover.host.ID()], []string{mover.listen})
	})
	hub.stop()
	away.stop()
	same(t, "address after a restart", away.up().roster.Load().addrs[mover.host.ID()], []string{mover.listen})
	same(t, "up, with no backbone", away.peers(isUp), []string{"away", "mover", "new"})
}

func threeVoters(t testing.TB) (a, b, c *peer) {
	a = found(t, "a")
	b = a.addVoter("b")
	same(t, "voters of two", b.peers(isVoter), []string{"a"})
	c = b.addVoter("c")
	eventually(t, "there are three voters", func() bool { return len(c.peers(isVoter)) == 3 })
	return a, b, c
}

func TestTheBackboneOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	a, b, c := threeVoters(t)
	edge := c.addEdge("edge", "x")
	edge.deploy(chain("p", "x"))
	first := cluster.Claim{Process: "p", Key: "k", Instance: "first"}
	must(edge.Claim(t.Context(), first))

	a.stop()
	same(t, "deployed", edge.deploy(chain("p", "x", "y")), []api.Deployed{{Name: "p", Version: 2, Changed: true}})
	same(t, "replica", edge.holds(), "p@2[s1] x=[edge] y=[]")
	same(t, "holder", must(b.Claim(t.Context(), cluster.Claim{Process: "p", Key: "k", Instance: "second"})), first)
	same(t, "up", edge.peers(isUp), []string{"b", "c", "edge"})

	b.stop()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	refused(t, edge.Undeploy(ctx, "p"), api.CodeUnavailable, "backbone")
	a.up()
	same(t, "deployed", a.deploy(chain("p", "x", "y")), []api.Deployed{{Name: "p", Version: 2}})
}

func TestASpareTakesTheVoteOfASilentPeer(t *testing.T) {
	t.Parallel()
	a, b, _ := threeVoters(t)
	a.addVoter("spare")
	b.stop()
	eventually(t, "the spare votes", func() bool { return slices.Equal(a.peers(isVoter), []string{"a", "c", "spare"}) })
	b.up()
	eventually(t, "the former voter knows", func() bool { return !slices.Contains(b.roster.Load().voters, b.host.ID()) })
}

func TestEachKeyHasOneHolder(t *testing.T) {
	t.Parallel()
	a, b, c := threeVoters(t)
	const keys = 50
	var holders [3][keys]cluster.Claim
	var claiming sync.WaitGroup
	for i, p := range []*peer{a, b, c} {
		for key := range keys {
			claiming.Go(func() {
				holders[i][key] = must(p.Claim(t.Context(), cluster.Claim{Process: "p", Key: fmt.Sprint(key), Instance: p.Self().Name}))
			})
		}
	}
	claiming.Wait()
	same(t, "holders at b", holders[1], holders[0])
	same(t, "holders at c", holders[2], holders[0])

	b.ok(b.Release(t.Context(), []cluster.Claim{holders[0][0], {Process: "p", Key: "1", Instance: "not the holder"}}))
	for key, want := range []string{"next", holders[0][1].Instance} {
		same(t, "holder", must(c.Claim(t.Context(), cluster.Claim{Process: "p", Key: fmt.Sprint(key), Instance: "next"})).Instance, want)
	}
}

func BenchmarkClaim(b *testing.B) {
	_, follower, _ := threeVoters(b)
	b.SetParallelism(128)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			must(follower.Claim(b.Context(), cluster.Claim{Process: "p", Key: time.Now().String(), Instance: "i"}))
		}
	})
}
