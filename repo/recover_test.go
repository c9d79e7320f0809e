package repo

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// recover stops the peer, and answers the question whether to go ahead.
func (p *peer) recover(answer error) (intent cluster.Recovery, err error) {
	p.stop()
	db := must(bbolt.Open(filepath.Join(p.wanted.Dir, "store.db"), 0o600, nil))
	host := must(transport.New(transport.Config{Key: p.key, Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()}))
	defer func() { p.ok(errors.Join(host.Close(), db.Close())) }()
	err = Recover(p.t.Context(), cluster.Config{Dir: p.wanted.Dir, DB: db, Host: host}, func(r cluster.Recovery) error {
		intent = r
		return answer
	})
	return intent, err
}

func TestAVoterThatIsBehindRecoversTheBackbone(t *testing.T) {
	t.Parallel()
	a, b, c := threeVoters(t)
	edge := a.addEdge("edge", "x")
	a.deploy(chain("whole", "x"), chain("part", "x"), chain("old", "y"))
	claim := cluster.Claim{Process: "old", Key: "k", Instance: "first"}
	must(a.Claim(t.Context(), claim))
	eventually(t, "c has the log", func() bool { return c.backbone.LogIndex() == a.backbone.LogIndex() })
	_, err := c.recover(nil)
	refused(t, err, api.CodeConflict, "the backbone works")

	a.deploy(chain("whole", "x", "x"), chain("part", "x", "x"))
	edge.resolve("whole")
	seat := edge.Chart().Mirror(4)
	edge.swap(seat, 4, 3)
	a.stop()
	b.stop()
	_, err = c.recover(errors.New("no"))
	says(t, err, "no")
	same(t, "intent", must(c.recover(nil)), cluster.Recovery{
		Peer: "c", HasLog: true, Voters: []string{"a", "b", "c"}, Survivors: []string{"edge"}, Silent: []string{"a", "b"},
		Processes: []string{"old", "whole"}, LostProcesses: []string{"part"},
	})
	placed, _ := c.up().Chart().Placement(seat)
	same(t, "standby", placed.Standby, 3)
	same(t, "holder", must(edge.Claim(t.Context(), cluster.Claim{Process: "old", Key: "k", Instance: "second"})), claim)
	edge.deploy(chain("part", "x"))
	same(t, "replica", edge.holds(), "part@3[s1] whole@2[s1 s2] x=[edge]")

	// The old majority comes back, and meets nobody else at first.
	c.stop()
	edge.stop()
	a.up()
	b.up()
	eventually(t, "they have a leader of their own", func() bool { return a.Consult(t.Context()) == nil })
	c.up()
	edge.up()
	eventually(t, "they follow", func() bool { return a.roster.Load().Era > 0 && b.roster.Load().Era > 0 })
	edge.awaitVoters("a", "b", "c")
	c.stop()
	same(t, "deployed", edge.deploy(chain("part", "x")), []api.Deployed{{Name: "part", Version: 3}})
}

func TestAPeerWithNoLogRebuildsTheBackbone(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	edge, other, absent := hub.addEdge("edge"), hub.addEdge("other", "x"), hub.addEdge("absent")
	hub.deploy(chain("p", "x"))
	other.resolve("p")
	_, err := hub.recover(nil)
	refused(t, err, api.CodeConflict, "not lost")
	edge.stop()
	other.stop()
	hub.up()
	absent.swap(absent.Chart().Mirror(4), 4, 1)
	late := hub.addEdge("late")
	for _, p := range []*peer{hub, absent, late} {
		p.stop()
	}
	other.up()
	intent := must(edge.recover(nil))
	same(t, "intent", []any{intent.HasLog, intent.Processes}, []any{false, []string{"p"}})
	same(t, "version", edge.up().resolve("p").Number, 1)
	other.remove(1)
	says(t, hub.tryUp(), "was removed")
	says(t, absent.tryUp(), "lacks changes")
	says(t, late.tryUp(), "lacks changes")
	if newcomer := other.addVoter("new").Self().Peer; newcomer <= 5 {
		t.Errorf("the number %d was given out again", newcomer)
	}
}

func TestRecoveryIsLeftToTheSurvivorWithTheLog(t *testing.T) {
	t.Parallel()
	a, b, c := threeVoters(t)
	edge := a.addEdge("edge")
	a.stop()
	b.stop()
	_, err := edge.recover(nil)
	refused(t, err, api.CodeConflict, "c holds more")
	c.stop()
	_, err = edge.recover(errors.New("it would"))
	says(t, err, "it would")
}
