// Package metadata keeps a peer's replica of opaque, signed and versioned records. It knows nothing
// of what they mean. The decisions are those of internal/replica, which it runs on libp2p and bbolt.
//
// A change travels three ways. Gossipsub makes it fast, over the connections that there are, with a
// direct push to the sources and a few subscribers. Flush makes it certain, for the peers in reach.
// Repair compares digests every few seconds and on every new connection, and so makes replicas
// converge whatever was lost.
package metadata

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/osiris-hdb/osiris/internal/record"
	core "github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/metadata/internal/gossip"
	"github.com/osiris-hdb/osiris/metadata/internal/pump"
)

// tuning lets tests take away one way that changes travel, to show that another works.
type tuning struct {
	repairInterval time.Duration
	noAnnouncing   bool
	noPushing      bool
}

type replica struct {
	config record.Config
	tuning tuning
	host   *transport.Host
	log    hclog.Logger
	core   *core.Replica
	store  *store.Store   // changed only through the core
	gossip *gossip.Gossip // only the announcer uses it
	ctx    context.Context
	cancel context.CancelFunc
	tasks  pump.Group

	saver, notifier, announcer *pump.Pump
	repairNow                  chan struct{}
	refusalRepairs             *rate.Limiter

	mu       sync.Mutex
	partners map[transport.PeerID]partner
	notified chan struct{} // closed and replaced after each run of the notifier
}

// Open starts a replica with what config.DB holds. A host carries one replica.
func Open(config record.Config) (record.Replica, error) {
	r, err := open(config, tuning{repairInterval: core.RepairInterval})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func open(config record.Config, tuning tuning) (*replica, error) {
	if config.DB == nil || config.Host == nil || config.MayWrite == nil || config.Durable == nil || config.Sources == nil {
		return nil, errors.New("a replica needs DB, Host, MayWrite, Durable and Sources in its Config")
	}
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}
	if config.Changed == nil {
		config.Changed = func(string) {}
	}
	r := &replica{
		config:         config,
		tuning:         tuning,
		host:           config.Host,
		log:            config.Logger.Named("metadata"),
		repairNow:      make(chan struct{}, 1),
		refusalRepairs: rate.NewLimiter(rate.Every(tuning.repairInterval), core.RepairBurst),
		partners:       map[transport.PeerID]partner{},
		store:          store.New(config.Host.ID(), config.Durable),
		notified:       make(chan struct{}),
	}
	err := load(config.DB, r.store)
	if err != nil {
		return nil, err
	}
	r.core = core.New(core.Config{
		Store: r.store, Host: r.host, Driver: driver{r}, Logger: r.log,
		Now: time.Now, Random: rand.Int64N, MayWrite: config.MayWrite, Sources: config.Sources,
		Common: config.Common, Connected: r.host.Connected,
	})
	r.saver, r.notifier, r.announcer = r.tasks.New(r.save), r.tasks.New(r.notify), r.tasks.New(r.announce)
	r.ctx, r.cancel = context.WithCancel(context.Background())
	if r.gossip, err = gossip.Start(r.ctx, r.host, r.overheard); err != nil {
		r.cancel()
		return nil, err
	}
	transport.Serve(r.host, compareCall, r.serveCompare)
	transport.Serve(r.host, tradeCall, r.serveTrade)
	r.host.OnConnected(r.core.Connected)
	r.announcer.Kick()
	r.tasks.Go(r.repairForever)
	return r, nil
}

func (r *replica) Get(id record.ID) (record.Record, bool) {
	if held, ok := r.store.Get(id); ok && store.Visible(held) {
		return held, true
	}
	return record.Record{}, false
}

func (r *replica) List(topic string) []record.Record { return r.store.List(topic) }
func (r *replica) Topics() []string                  { return r.store.Topics() }
func (r *replica) Subscriptions() []string           { return r.store.Subscriptions() }
func (r *replica) Synced(topic string) bool          { return r.store.Synced(topic) }

func (r *replica) Drop(owner transport.PeerID)  { r.core.Drop(owner) }
func (r *replica) HoldEverything(on bool)       { r.core.HoldEverything(on) }
func (r *replica) Subscribe(topics ...string)   { r.core.Subscribe(topics...) }
func (r *replica) Unsubscribe(topics ...string) { r.core.Unsubscribe(topics...) }

func (r *replica) Publish(records ...record.Record) error {
	if r.ctx.Err() != nil {
		return pump.ErrClosed
	}
	return r.core.Publish(records...)
}

func (r *replica) Mention(rec record.Record) error {
	if r.ctx.Err() != nil {
		return pump.ErrClosed
	}
	return r.core.Mention(rec)
}

func (r *replica) Audience(topics ...string) []transport.PeerID { return r.core.Audience(topics...) }

func (r *replica) Await(ctx context.Context, topics ...string) error {
	for len(topics) > 0 {
		r.mu.Lock()
		notified := r.notified
		r.mu.Unlock()
		if r.store.Synced(topics[0]) {
			topics = topics[1:]
			continue
		}
		select {
		case <-notified:
		case <-ctx.Done():
			return ctx.Err()
		case <-r.ctx.Done():
			return pump.ErrClosed
		}
	}
	return r.notifier.Run(ctx)
}

func (r *replica) Close() error {
	r.cancel()
	r.tasks.Close()
	return save(r.config.DB, r.store)
}

// settle waits until what the store has now is on disk, and the user has been told of it.
func (r *replica) settle(ctx context.Context) error {
	if err := r.notifier.Run(ctx); err != nil {
		return err
	}
	return r.saver.Run(ctx)
}

func (r *replica) save() error {
	err := save(r.config.DB, r.store)
	if err != nil {
		r.log.Error("cannot store metadata, and will try again", "error", err)
	}
	return err
}

func (r *replica) notify() error {
	for _, topic := range r.store.TakeChanged() {
		r.config.Changed(topic)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.notified)
	r.notified = make(chan struct{})
	return nil
}
