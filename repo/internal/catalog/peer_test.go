package catalog

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/rules"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

var errLost = errors.New("lost")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func succeed(err error) { must(0, err) }

// peer runs the production replica, and does with the catalog what package repo does. Its background work
// is done when the world's chance says so, and not when it is asked for.
type peer struct {
	*world
	id    transport.PeerID
	voter bool

	// On disk.
	records  map[string][]byte
	holdings []byte
	rules    map[string]*rules.Rule // by topic
	private  map[string]rdf.Source
	log      map[string]backbone.Document // as far as it knows

	// Lost in a crash.
	store     *store.Store
	core      *replica.Replica
	inbox     *Inbox
	publisher *Publisher
	view      *View
	followers map[string]*Follower

	told map[string]map[string]*rdf.Resource // by topic, what its followers' updates add up to
}

func (p *peer) ID() transport.PeerID                       { return p.id }
func (p *peer) Members() []transport.PeerID                { return slices.Sorted(maps.Keys(p.byID)) }
func (*peer) IsMember(transport.PeerID) bool               { return true }
func (*peer) Sign([]byte) []byte                           { return nil }
func (*peer) Verify(transport.PeerID, []byte, []byte) bool { return true }

type idleDriver struct{}

func (idleDriver) Save()                      {}
func (idleDriver) Notify()                    {}
func (idleDriver) Announce()                  {}
func (idleDriver) Repair()                    {}
func (idleDriver) RepairSoon()                {}
func (idleDriver) Reconcile(transport.PeerID) {}
func (idleDriver) Deliver(transport.PeerID)   {}

// visible hides tombstones, as package metadata does.
type visible struct{ *store.Store }

func (v visible) Get(id record.ID) (record.Record, bool) {
	rec, held := v.Store.Get(id)
	return rec, held && !rec.Deleted
}

func (p *peer) boot() {
	p.store = store.New(p.id, func(record.Class) bool { return true })
	if p.holdings != nil {
		succeed(p.store.LoadHoldings(p.holdings))
	}
	for _, saved := range p.records {
		succeed(p.store.LoadRecord(saved))
	}
	p.core = replica.New(replica.Config{
		Store: p.store, Host: p, Driver: idleDriver{}, Logger: hclog.NewNullLogger(), Random: p.Int64N,
		Now:      func() time.Time { p.clock++; return time.UnixMicro(p.clock) },
		MayWrite: func(record.Record) bool { return true }, Sources: func() []transport.PeerID { return p.Members()[:voters] },
	})
	p.core.HoldEverything(p.voter)
	p.inbox, p.publisher, p.view, p.followers = &Inbox{}, nil, NewView(visible{p.store}), map[string]*Follower{}
	for name, content := range p.private {
		p.view.SetPrivate(name, content)
	}
	p.restate()
}

func (p *peer) save() {
	batch := p.store.TakeUnsaved()
	for _, w := range batch.Records {
		if p.records[string(w.Key)] = w.Value; w.Value == nil {
			delete(p.records, string(w.Key))
		}
	}
	if batch.Holdings != nil {
		p.holdings = batch.Holdings
	}
}

func (p *peer) topics() []string { return slices.Sorted(maps.Keys(p.rules)) }

func (p *peer) restate() {
	texts := map[string]string{}
	for topic, rule := range p.rules {
		if texts[topic] = rule.String(); p.followers[topic] == nil {
			p.followers[topic] = p.view.Follow(rule)
		}
	}
	maps.DeleteFunc(p.followers, func(topic string, _ *Follower) bool { return p.rules[topic] == nil })
	p.view.SetTopics(p.topics())
	p.core.Unsubscribe(slices.DeleteFunc(p.store.Subscriptions(), func(topic string) bool { return p.rules[topic] != nil })...)
	p.core.Subscribe(p.topics()...)
	p.save()
	succeed(p.core.Publish(Restate(visible{p.store}, p.id, texts)...))
}

func (p *peer) setPrivate(name string, content rdf.Source) {
	p.private[name] = content
	p.view.SetPrivate(name, content)
	for _, f := range p.followers {
		f.SetPrivate(map[string]rdf.Source{name: content})
	}
}

func (p *peer) Notify() error {
	p.view.SetWhole(HoldsAll(visible{p.store}))
	for _, topic := range p.store.TakeChanged() {
		if p.inbox.Add(topic); p.rules[topic] == nil && States(visible{p.store}, p.id, topic) {
			p.restate()
		}
		if p.view.Read(topic); p.followers[topic] != nil {
			p.followers[topic].Read(topic)
		}
	}
	for _, topic := range p.topics() {
		updates, _ := p.followers[topic].Take() // with none, the last state stands
		for _, update := range updates {
			if update.Whole {
				p.told[topic] = map[string]*rdf.Resource{}
			}
			maps.Copy(p.told[topic], update.Matches)
			maps.DeleteFunc(p.told[topic], func(_ string, r *rdf.Resource) bool { return r == nil })
			p.checkStep(topic)
		}
	}
	return nil
}

// lead is a round of a voter that takes itself for the leader. It may crash with half of it published.
func (p *peer) lead() (published bool) {
	if p == p.leader {
		p.log = maps.Clone(p.documents)
	}
	for _, d := range p.log {
		succeed(p.core.Publish(DocumentRecord(d)))
	}
	if succeed(p.Notify()); !HoldsAll(visible{p.store}) {
		return false
	}
	if p.publisher == nil {
		p.publisher = NewPublisher(visible{p.store}, p.inbox)
	}
	crashes := false
	_ = p.publisher.Level(func(records []record.Record) error { // a later round makes up for it
		if p != p.leader || p.fails() {
			return errLost
		}
		p.index, published = p.index+1, true
		p.noteStates(p.publisher)
		if crashes = p.fails(); crashes {
			records = records[:p.IntN(len(records))]
		}
		for i := range records {
			records[i].Version = p.index
		}
		return p.core.Publish(records...)
	})
	if p.core.Announce(p); crashes {
		p.boot()
	}
	return published
}

func (*peer) ListenTo([]string) {}

// Send leaves each record to be lost, delayed and overtaken on its own.
func (p *peer) Send(_ string, news replica.News) []transport.PeerID {
	for _, rec := range news.Records {
		for _, to := range p.peers {
			if to != p && to.store.Holds(rec.Topic) && !p.fails() {
				p.inFlight = append(p.inFlight, func() { to.core.Overheard(to, p.id, replica.News{Records: []record.Record{rec}}) })
			}
		}
	}
	return p.Members()
}

func (p *peer) Compare(to transport.PeerID, request replica.CompareRequest) (replica.CompareReply, error) {
	reply := p.byID[to].core.ServeCompare(p.byID[to], p.id, request)
	if p.fails() {
		return replica.CompareReply{}, errLost
	}
	return reply, nil
}

// Trade answers a few records at a time, so that a failure leaves a topic in between two states.
func (p *peer) Trade(to transport.PeerID, request replica.TradeRequest) (replica.TradeReply, error) {
	request.Take = request.Take[:min(len(request.Take), 4)]
	reply := p.byID[to].core.ServeTrade(p.byID[to], request)
	if p.fails() {
		return replica.TradeReply{}, errLost
	}
	return reply, nil
}

func (p *peer) reconcile(with *peer) {
	if with != p {
		_, _ = p.core.Reconcile(p, with.id, nil, false) // it is lost now and then
	}
}
