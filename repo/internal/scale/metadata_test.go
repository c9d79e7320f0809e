package scale

import (
	"crypto/sha512"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// metadata is a peer's replica, and what it has read from that.
type metadata struct {
	replica   *replica.Replica
	store     *store.Store
	listening []string
	pace      replica.Pace
	rounds    int
	latest    call.Load // of its one service
	delayed   bool      // that is yet to be reported

	needs       schema.Needs
	plans       map[string]*plan.Process // by hash
	definitions map[string]*plan.Process
	lists       map[string][]call.Provider
}

func (p *peer) openReplica() {
	p.plans, p.definitions, p.lists = map[string]*plan.Process{}, map[string]*plan.Process{}, map[string][]call.Provider{}
	p.needs = schema.Needs{Offered: map[string][]string{}, Outline: func(process string) (outline schema.Outline) {
		if whole := p.definitions[process]; whole != nil {
			outline = schema.OutlineOf(whole)
		}
		return outline
	}}
	p.store = store.New(p.id, schema.Durable)
	p.replica = replica.New(replica.Config{
		Store: p.store, Host: p, Driver: driver{p}, Logger: hclog.NewNullLogger(), Random: p.random.Int64N,
		Common: schema.RosterTopic, Connected: p.connected,
		Now:      func() time.Time { return p.now },
		MayWrite: func(record.Record) bool { return true },
		Sources:  func() []transport.PeerID { return p.sources },
	})
	p.replica.HoldEverything(p.voter)
	driver{p}.Announce()
	driver{p}.Repair()
}

func (p *peer) ID() transport.PeerID                         { return p.id }
func (p *peer) Members() []transport.PeerID                  { return slices.Sorted(maps.Keys(p.byID)) }
func (p *peer) IsMember(id transport.PeerID) bool            { return p.byID[id] != nil }
func (p *peer) Verify(transport.PeerID, []byte, []byte) bool { return true }

func (p *peer) Sign(message []byte) []byte {
	sum := sha512.Sum512(message) // as long as a signature
	return sum[:]
}

// driver does the replica's background work.
type driver struct{ *peer }

func (d driver) Save()       {}
func (d driver) Notify()     { d.soon("notify", func() { d.must(d.peer.Notify()) }) }
func (d driver) Announce()   { d.soon("announce", func() { d.replica.Announce(d.peer) }) }
func (d driver) RepairSoon() { d.Repair() }
func (d driver) Due() bool   { return d.asked["repair"] }

func (d driver) Repair() {
	d.pace = replica.Pace{}
	d.soon("repair", d.repair)
}

func (d driver) repair() {
	d.rounds++
	round := d.rounds
	d.replica.RepairRound(d)
	d.after(d.replica.Pause(&d.pace, replica.RepairInterval), func() {
		if d.rounds == round {
			d.repair()
		}
	})
}

func (d driver) Try(id transport.PeerID) bool {
	_, err := d.replica.Reconcile(d.peer, id, nil, false)
	return err == nil
}

func (d driver) Reconcile(id transport.PeerID) { d.soon("reconcile"+string(id), func() { d.Try(id) }) }

func (d driver) Deliver(id transport.PeerID) {
	d.soon("deliver"+string(id), func() { d.must(d.replica.Deliver(d.peer, id)) })
}

func (p *peer) flush(topics ...string) {
	for _, id := range p.replica.Audience(topics...) {
		_, err := p.replica.Reconcile(p, id, topics, true)
		p.must(err)
	}
}

// Notify reads the topics that have changed.
func (p *peer) Notify() error {
	for _, topic := range p.store.TakeChanged() {
		if p.store.Subscribed(topic) {
			p.load(topic)
		}
	}
	return nil
}

// subscribe has only to add topics, since nothing is withdrawn in a run.
func (p *peer) subscribe() { p.replica.Subscribe(slices.Sorted(maps.Keys(p.needs.Topics()))...) }

func (p *peer) load(topic string) {
	switch kind, name := schema.SplitTopic(topic); kind {
	case schema.ProvidersTopics:
		decode := func(rec record.Record, value any) bool { return wire.Decode(rec.Value, value) == nil }
		before, known := p.lists[name]
		if p.lists[name] = schema.ReadProviders(p.store.List(topic), p.members, decode).Providers; !known || len(before) != len(p.lists[name]) {
			p.post(func(h *seats.Host) { h.ServiceChanged(name) })
		}
	case schema.FragmentTopics, schema.ProcessTopics:
		for _, rec := range p.store.List(topic) {
			_, part, err := schema.DecodeDeployment(rec.Value)
			p.must(err)
			if p.keep(part); part.Fragment {
				p.needs.Offered[name] = append(p.needs.Offered[name], part.Successors(name)...)
			} else {
				p.definitions[name] = part
			}
		}
		p.subscribe()
	}
}

// keep need not merge fragments, since a peer provides one service.
func (p *peer) keep(part *plan.Process) {
	if held := p.plans[part.Hash]; held == nil || held.Fragment {
		p.plans[part.Hash] = part
		p.post(func(h *seats.Host) { h.PlanChanged(part.Hash) })
	}
}

func (p *peer) publishLoad(service string, load call.Load) {
	mention := func() {
		p.traffic.reports++
		report := wire.Encode(schema.Report{Load: p.latest, Serial: p.now.UnixNano()})
		p.must(p.replica.Mention(record.Record{ID: schema.ProviderID(schema.LoadClass, service, p.id), Value: report}))
	}
	before := p.latest
	if p.latest = load; !schema.Light(before, load, concurrency) {
		mention()
	} else if !p.delayed {
		p.delayed = true
		p.after(schema.LightDelay, func() {
			p.delayed = false
			mention()
		})
	}
}

// holdings counts what the replica would give to one that lacks it all, with subscriptions and tombstones.
func (p *peer) holdings() (records, bytes int) {
	for _, difference := range p.store.Compare("", store.Summary{Everything: true}).Differences {
		for _, stamp := range difference.Stamps {
			if rec, _ := p.store.Get(stamp.ID); rec.ID != schema.RosterID {
				records, bytes = records+1, bytes+len(wire.Encode(rec))
			}
		}
	}
	return records, bytes
}
