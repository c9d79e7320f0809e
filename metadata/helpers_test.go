package metadata

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/record"
	core "github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// deadline only turns a hang into a failure.
const deadline = 60 * time.Second

const (
	stored   record.Class = "stored"
	fleeting record.Class = "fleeting"
)

// Each tuning leaves one way for a change to travel.
var (
	onlyGossip = tuning{repairInterval: time.Hour, noPushing: true}
	onlyRepair = tuning{repairInterval: 30 * time.Millisecond, noAnnouncing: true}
	onlyAsked  = tuning{repairInterval: time.Hour, noAnnouncing: true}
	noRepair   = tuning{repairInterval: time.Hour}
)

type testCluster struct {
	t       *testing.T
	ctx     context.Context
	tuning  tuning
	peers   []*testPeer
	sources []transport.PeerID
}

type testPeer struct {
	*replica
	cluster *testCluster
	id      transport.PeerID
	key     []byte
	path    string
	network *transport.Host
	stop    func()
	told    sync.Map // topic → its values when Changed was last called
}

// startCluster starts size peers, of which the first are the sources.
func startCluster(t *testing.T, tuning tuning, size, sources int) *testCluster {
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	t.Cleanup(cancel)
	c := &testCluster{t: t, ctx: ctx, tuning: tuning}
	for i := range size {
		p := &testPeer{cluster: c, key: transport.NewKey(), path: filepath.Join(t.TempDir(), "store.db")}
		p.listen()
		c.peers = append(c.peers, p)
		if i < sources {
			c.sources = append(c.sources, p.id)
		}
	}
	for i, p := range c.peers {
		p.open()
		p.HoldEverything(i < sources)
	}
	for _, p := range c.peers[:sources] {
		testbed.Must(t, p.Await(ctx, "any topic"))
	}
	return c
}

func (c *testCluster) roster() (roster []transport.Member) {
	for _, p := range c.peers {
		roster = append(roster, transport.Member{ID: p.id, Addrs: p.network.Addrs()})
	}
	return roster
}

func (p *testPeer) listen() {
	var err error
	p.network, err = transport.New(transport.Config{Key: p.key, Listen: "127.0.0.1:0"})
	testbed.Must(p.cluster.t, err)
	p.id = p.network.ID()
}

func (p *testPeer) open() {
	c, host := p.cluster, p.network
	host.SetRoster(c.roster())
	db, err := bbolt.Open(p.path, 0o600, &bbolt.Options{Timeout: time.Second, NoSync: true})
	testbed.Must(c.t, err)
	var r *replica
	opened := make(chan struct{})
	r, err = open(record.Config{
		DB:   db,
		Host: host,
		MayWrite: func(r record.Record) bool {
			return host.IsMember(r.Owner) || r.Owner == "" && slices.Contains(c.sources, r.Signer)
		},
		Durable: func(class record.Class) bool { return class == stored },
		Sources: func() []transport.PeerID { return c.sources },
		Changed: func(topic string) {
			<-opened
			p.told.Store(topic, values(r, topic))
		},
	}, c.tuning)
	testbed.Must(c.t, err)
	close(opened)
	p.replica = r
	p.stop = sync.OnceFunc(func() {
		for _, err := range []error{host.Close(), r.Close(), db.Close()} {
			testbed.Must(c.t, err)
		}
	})
	c.t.Cleanup(p.stop)
}

// restart brings a peer back on a new port, which the others learn when it dials them.
func (p *testPeer) restart() {
	p.stop()
	p.listen()
	p.open()
}

func (p *testPeer) subscribe(topics ...string) {
	p.cluster.t.Helper()
	p.Subscribe(topics...)
	testbed.Must(p.cluster.t, p.Await(p.cluster.ctx, topics...))
}

func (p *testPeer) own(class record.Class, topic, key, value string) record.Record {
	return record.Record{ID: record.ID{Class: class, Topic: topic, Key: key, Owner: p.id}, Value: []byte(value)}
}

func (p *testPeer) sign(rec record.Record) record.Record { return core.Sign(p.network, rec) }

func derived(topic string, version uint64, value string) record.Record {
	return record.Record{ID: record.ID{Class: stored, Topic: topic}, Version: version, Value: []byte(value)}
}

func (p *testPeer) flush(records ...record.Record) {
	p.cluster.t.Helper()
	testbed.Must(p.cluster.t, p.Publish(records...))
	for _, r := range records {
		testbed.Must(p.cluster.t, p.Flush(p.cluster.ctx, r.Topic))
	}
}

func values(r record.Replica, topic string) (values []string) {
	for _, rec := range r.List(topic) {
		values = append(values, string(rec.Value))
	}
	slices.Sort(values)
	return values
}

func (p *testPeer) has(topic string, want ...string) {
	p.cluster.t.Helper()
	if got := values(p, topic); !slices.Equal(got, want) {
		p.cluster.t.Fatalf("%s has %.40q, want %.40q", topic, got, want)
	}
}

func (p *testPeer) comesToHave(topic string, want ...string) {
	p.cluster.t.Helper()
	for p.cluster.ctx.Err() == nil {
		if slices.Equal(values(p, topic), want) {
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
	p.has(topic, want...)
}
