package scale

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

const (
	voters       = 5
	providersPer = 2 // service
	stepsPer     = 3 // process
	serviceTime  = 20 * time.Millisecond
	concurrency  = 64 // the default
	input        = `{"order":1}`
)

// world is as many processes as peers. Each ordinary peer provides one service and starts one or two
// processes, whose services are drawn at random.
type world struct {
	clock
	t      testing.TB
	random *rand.Rand

	roster          backbone.Roster
	sources         []transport.PeerID
	members         map[transport.PeerID]cluster.Member
	peers, ordinary []*peer
	leader          *peer
	byID            map[transport.PeerID]*peer
	byNumber        map[seating.Peer]*peer

	traffic           traffic
	steps, unfinished int
}

func newWorld(t testing.TB, size int) *world {
	w := &world{
		clock: clock{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}, t: t, random: rand.New(rand.NewPCG(1, 2)),
		members: map[transport.PeerID]cluster.Member{}, byID: map[transport.PeerID]*peer{}, byNumber: map[seating.Peer]*peer{},
	}
	for range size {
		w.admit()
	}
	w.leader, w.ordinary, w.sources = w.peers[0], w.peers[voters:], w.roster.Voters()
	for _, p := range w.peers {
		p.post(func(h *seats.Host) { h.Reseat(w.roster.Chart) })
		p.openReplica()
		w.every(transport.IdleTime/6, p.closeIdle)
		if p != w.leader {
			w.every(backbone.HeartbeatEvery, func() { w.leader.call(p, nil, nil) })
		}
	}
	w.publishRoster()
	services := len(w.ordinary) / providersPer
	for i, p := range w.ordinary {
		p.offer(fmt.Sprint("service", i%services))
	}
	for i := range size {
		home, whole := w.ordinary[i%len(w.ordinary)], w.compile(fmt.Sprint("process", i), services)
		w.deploy(whole)
		home.needs.Processes = append(home.needs.Processes, whole.Name)
		home.subscribe()
	}
	w.run(10 * time.Second)
	return w
}

func (w *world) must(err error) { testbed.Must(w.t, err) }

func (w *world) admit() {
	const keyPrefix = "\x00\x24\x08\x01\x12\x20" // of an id that holds an Ed25519 key
	name := fmt.Sprint("peer", len(w.peers))
	key := sha256.Sum256([]byte(name))
	p := &peer{
		world: w, id: transport.PeerID(keyPrefix + string(key[:])), voter: len(w.peers) < voters, disk: kv.MemoryDisk{},
		asked: map[string]bool{}, connections: map[seating.Peer]time.Time{}, sessions: map[seating.Peer]time.Time{},
	}
	member := backbone.Member{Name: name, ID: p.id, Addrs: []string{"192.0.2.100:7471", "127.0.0.1:7471"}}
	if p.voter {
		member.Role = backbone.Voter
	}
	w.roster = w.roster.Admit(member)
	p.number = w.roster.Members[len(w.peers)].Peer()
	w.peers, w.byID[p.id], w.byNumber[p.number] = append(w.peers, p), p, p
	w.members[p.id] = cluster.Member{Name: name, ID: p.id, Peer: p.number, Seat: p.number.Seat()}
	var err error
	p.host, err = seats.New(seats.Config{Self: p.number, Chart: w.roster.Chart, World: p, Disk: p.disk, Nonce: w.random.Uint64()}, w.now)
	w.must(err)
}

func (w *world) publishRoster() {
	w.roster.Index++
	w.must(w.leader.replica.Publish(record.Record{ID: schema.RosterID, Version: w.roster.Index, Value: wire.Encode(w.roster)}))
	w.leader.flush(schema.RosterTopic)
	w.run(time.Second)
}

func (p *peer) offer(service string) {
	p.needs.Offered[service] = nil
	p.subscribe()
	id := schema.ProviderID(schema.OfferClass, service, p.id)
	p.must(p.replica.Publish(record.Record{ID: id, Value: wire.Encode(call.Offer{Service: service, Concurrency: concurrency})}))
	p.flush(id.Topic)
	p.post(func(h *seats.Host) { h.Provide([]engine.Service{{Name: service, Concurrency: concurrency}}, nil) })
}

func (w *world) compile(name string, services int) *plan.Process {
	var steps strings.Builder
	previous := "input"
	for step := range stepsPer {
		fmt.Fprintf(&steps, "step \"s%d\" {\nservice = \"service%d\"\ninput = %s\n}\n", step, w.random.IntN(services), previous)
		previous = fmt.Sprint("step.s", step)
	}
	file, diags := source.Parse(name+".hcl", "", fmt.Appendf(nil, "process %q {\n%s}\n", name, &steps))
	compiled, more := process.Compile([]*source.File{file})
	if diags = append(diags, more...); diags.HasErrors() {
		w.t.Fatal(diags)
	}
	return compiled[0]
}

func (w *world) deploy(whole *plan.Process) {
	agreed := backbone.Process{Name: whole.Name, Number: 1, Hash: whole.Hash, Deployed: w.now, Index: 1, Services: whole.Services()}
	records, err := schema.RecordsOf(agreed, wire.Encode(whole))
	w.must(err)
	w.must(w.leader.replica.Publish(records...))
}

// work has each process started once a second, at a random moment, and waits for the instances.
func (w *world) work(seconds int) {
	for _, p := range w.ordinary {
		for _, name := range p.needs.Processes {
			for second := range seconds {
				w.unfinished++
				w.after(time.Duration(second)*time.Second+time.Duration(w.random.Int64N(int64(time.Second))), func() { p.start(name) })
			}
		}
	}
	if w.run(time.Duration(seconds+1) * time.Second); w.unfinished > 0 {
		w.t.Fatalf("%d instances have not ended", w.unfinished)
	}
}

func (p *peer) start(process string) {
	start := engine.Start{Plan: p.definitions[process], Version: 1, Input: []byte(input)}
	p.post(func(h *seats.Host) { h.Request(p.number.Seat(), func(e *engine.Engine) { e.Start(start) }, p.must) })
}
