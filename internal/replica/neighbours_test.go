package replica

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// crowd is a host among many members, with no source in reach and no gossip. It notes who is called.
type crowd struct {
	idle
	members []transport.PeerID
	called  map[transport.PeerID]bool
}

func (c *crowd) Members() []transport.PeerID        { return slices.Clone(c.members) }
func (c *crowd) Reconcile(peer transport.PeerID)    { c.called[peer] = true }
func (c *crowd) Deliver(peer transport.PeerID)      { c.called[peer] = true }
func (*crowd) Try(transport.PeerID) bool            { return false }
func (*crowd) Due() bool                            { return false }
func (*crowd) ListenTo([]string)                    {}
func (*crowd) Send(string, News) []transport.PeerID { return nil }

// newCrowd returns a replica that has had its snapshots, in which all members subscribe to "a".
func newCrowd(t *testing.T) (*crowd, *Replica) {
	c, source := &crowd{idle: idle{"peer100"}, called: map[transport.PeerID]bool{}}, newPeer("source", "source")
	for i := range 200 {
		id := transport.PeerID(fmt.Sprintf("peer%03d", i))
		c.members = append(c.members, id)
		source.store.Put(Sign(idle{id}, record.Record{ID: store.Subscription("a", id), Version: 1}))
	}
	r := New(Config{
		Store: store.New(c.id, nil), Host: c, Driver: c, Logger: hclog.NewNullLogger(), Common: "common",
		Now: func() time.Time { return time.Unix(1, 0) }, Random: rand.New(rand.NewPCG(1, 2)).Int64N,
		MayWrite:  func(record.Record) bool { return true },
		Sources:   func() []transport.PeerID { return []transport.PeerID{"source"} },
		Connected: func(peer transport.PeerID) bool { return c.called[peer] },
	})
	r.Subscribe("a", "common")
	reconcile(t, r, source)
	return c, r
}

func TestAChangeIsPushedToFewOfManySubscribers(t *testing.T) {
	c, r := newCrowd(t)
	check := func(what string, subscribers int, source bool) {
		t.Helper()
		r.Announce(c)
		told := c.called["source"]
		if delete(c.called, "source"); len(c.called) != subscribers || told != source {
			t.Errorf("%s goes to %d subscribers, and to the source: %t", what, len(c.called), told)
		}
		clear(c.called)
	}
	check("a subscription", 0, true)
	id := publish(t, r, "published")
	check("a published record", pushWidth, true)
	testbed.Must(t, r.Mention(record.Record{ID: id}))
	check("a mentioned record", pushWidth, false)
	id.Topic = "common"
	testbed.Must(t, r.Publish(record.Record{ID: id}))
	check("a common record", 0, true)
	if flushed := r.Audience("common"); len(flushed) != len(c.members)-1 {
		t.Errorf("a flush of the common topic goes to %d", len(flushed))
	}
}

func TestAnOutageDoesNotConnectAPeerToAll(t *testing.T) {
	c, r := newCrowd(t)
	c.called["peer007"] = true
	if !slices.Contains(r.fallback(nil), "peer007") {
		t.Error("a connected peer is passed over")
	}
	for range 100 {
		r.RepairRound(c)
	}
	if len(c.called) > fallbackPeers+1 {
		t.Errorf("it has called %d members", len(c.called))
	}
	for _, peer := range c.members[:199] {
		r.SetDown(peer, true)
	}
	if !slices.Contains(r.fallback(nil), c.members[199]) {
		t.Error("the only member that may be up is passed over")
	}
}

// stalled is a link that runs a function while it waits for its answer.
type stalled struct {
	direct
	meanwhile func()
}

func (s stalled) Compare(transport.PeerID, CompareRequest) (CompareReply, error) {
	s.meanwhile()
	return CompareReply{}, nil
}

func TestASlowSourceIsWaitedForUntilItIsDown(t *testing.T) {
	c, r := newCrowd(t)
	_, err := r.Reconcile(stalled{meanwhile: func() {
		if r.RepairRound(c); len(c.called) > 0 {
			t.Errorf("it has turned to %d members", len(c.called))
		}
		r.SetDown("source", true)
		if r.RepairRound(c); len(c.called) < fallbackPeers {
			t.Errorf("it has turned to only %d members", len(c.called))
		}
	}}, "source", nil, false)
	testbed.Must(t, err)
}
