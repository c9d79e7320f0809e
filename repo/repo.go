// Package repo is the global repositories of an Osiris cluster: its roster, its processes, the
// providers of its services with their load, and its catalog.
//
// What needs agreement is decided on the backbone, whose leader publishes it as records. Providers
// publish their own offers and load. Each peer subscribes to the records that its services and its
// starts imply, and answers the engine from memory.
//
// Programs use it through package node.
package repo

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/metadata"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/planstore"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

const (
	// readTime is how long a listing waits for the leader before it makes do with this peer's replica.
	readTime = 2 * time.Second
	// catchUpTime is how long a restart waits to hear what it missed.
	catchUpTime = 500 * time.Millisecond
)

type repo struct {
	config   cluster.Config
	host     *transport.Host
	log      hclog.Logger
	backbone *backbone.Backbone
	replica  record.Replica
	plans    *planstore.Store
	catalog  *peerCatalog

	// What the engine reads. None of it waits for mu.
	roster      atomic.Pointer[roster]
	lists       *table[schema.ProviderList]
	definitions *table[definition]
	keyring     access.Keyring

	// mu orders the changes to the above, and guards what follows. It may be held across a commit.
	mu         sync.Mutex
	membership membership
	unstored   *backbone.Roster               // newer than the membership's, and refused by the store
	subscribed map[string]bool                // nil while the replica is not open
	fragments  map[string]map[string]fragment // by service that this peer offers, and process
	demand     chan struct{}                  // a table was asked for what it lacks

	expelled chan struct{}

	own       ownServices
	publisher publisher
	fetching  sync.Map // the hashes of plans

	spreadRoute    *backbone.Route[[]string, struct{}]
	servicesRoute  *backbone.Route[struct{}, api.Services]
	processesRoute *backbone.Route[struct{}, api.Processes]
	versionsRoute  *backbone.Route[string, api.Versions]
	directoryRoute *backbone.Route[struct{}, access.Directory]
	planRoute      *backbone.Route[string, []byte]

	open   atomic.Bool // Config.Changed may be called
	ctx    context.Context
	cancel context.CancelFunc
	life   sync.Mutex // orders new tasks and the end of ctx
	tasks  sync.WaitGroup
}

// Open founds a cluster, joins one, or takes up the membership that the store holds.
func Open(ctx context.Context, config cluster.Config) (cluster.Repo, error) {
	member, joined, err := enter(ctx, config)
	if err != nil {
		return nil, err
	}
	r, err := newRepo(config, member)
	if err != nil {
		return nil, err
	}
	if err := r.start(ctx, joined); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.open.Store(true)
	return r, nil
}

func newRepo(config cluster.Config, member membership) (*repo, error) {
	plans, err := planstore.Open(config.DB)
	if err != nil {
		return nil, err
	}
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}
	r := &repo{
		config: config, host: config.Host, log: config.Logger.Named("repo"), plans: plans, membership: member,
		fragments: map[string]map[string]fragment{}, demand: make(chan struct{}, 1), expelled: make(chan struct{}),
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.lists, r.definitions = newTable[schema.ProviderList](r.demand, false), newTable[definition](r.demand, true)
	r.roster.Store(newRoster(member.Roster, r.host.ID(), nil))
	r.backbone = backbone.New(backbone.Config{
		Host: r.host, Dir: config.Dir, Logger: config.Logger.Named("backbone"), Eligible: config.Backbone,
		Roster:  func() backbone.Roster { return r.roster.Load().Roster },
		Publish: r.announce,
	})
	r.spreadRoute = backbone.NewRoute(r.backbone, "spread", r.spread).Held()
	r.servicesRoute = backbone.NewRoute(r.backbone, "services", r.reportServices)
	r.processesRoute = backbone.NewRoute(r.backbone, "processes", r.reportProcesses)
	r.versionsRoute = backbone.NewRoute(r.backbone, "versions", r.reportVersions)
	r.directoryRoute = backbone.NewRoute(r.backbone, "directory", r.reportDirectory)
	r.planRoute = backbone.NewRoute(r.backbone, planCall, r.givePlan)
	if r.catalog, err = newCatalog(r); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *repo) start(ctx context.Context, joined bool) error {
	if err := r.openReplica(); err != nil {
		return err
	}
	transport.ServeOpen(r.host, joinCall, r.admit)
	transport.ServeOpen(r.host, standingCall, r.tellStanding)
	transport.Serve(r.host, remainsCall, r.giveRemains)
	transport.Serve(r.host, settleCall, r.settle)
	transport.Serve(r.host, planCall, r.givePlan)
	r.host.OnStranger(r.refreshRoster)
	r.host.OnAddrsChanged(r.publishAddresses)
	r.publishAddresses()
	r.spawn(r.followDemand)
	if !joined {
		if err := r.checkStanding(ctx); err != nil {
			return err
		}
	}
	r.spawn(r.watchStanding)
	if err := r.startBackbone(ctx); err != nil {
		return err
	}
	if joined {
		r.awaitSpread(ctx)
		r.backbone.Hello(ctx)
		return nil
	}
	r.spawn(func() { r.backbone.Hello(r.ctx) })
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	if err := r.replica.Refresh(ctx, r.replica.Subscriptions()...); err != nil {
		r.log.Debug("starting with what the store holds", "reason", err)
	}
	return nil
}

func (r *repo) openReplica() error {
	r.host.SetRoster(r.roster.Load().contacts())
	replica, err := metadata.Open(record.Config{
		DB: r.config.DB, Host: r.host, Logger: r.config.Logger,
		MayWrite: r.mayWrite, Durable: schema.Durable, Changed: r.topicChanged, Common: schema.RosterTopic,
		Sources: func() []transport.PeerID { return r.roster.Load().voters },
	})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replica, r.subscribed = replica, map[string]bool{}
	r.dropRecords(r.membership.Roster.Former)
	if err := r.resumeOffers(); err != nil {
		return err
	}
	r.catalog.open()
	r.resumeSubscriptions()
	return nil
}

func (r *repo) startBackbone(ctx context.Context) error {
	r.mu.Lock()
	member := r.membership
	r.mu.Unlock()
	var err error
	if member.Founding {
		err = r.found(ctx, member.Roster)
	} else {
		err = r.backbone.Start(ctx)
	}
	if err != nil || !r.backbone.Leads() {
		return err
	}
	return r.publishAgreed()
}

// spawn runs a task that Close waits for, unless the repo is closed.
func (r *repo) spawn(task func()) {
	r.life.Lock()
	defer r.life.Unlock()
	if r.ctx.Err() == nil {
		r.tasks.Go(task)
	}
}

// pause reports whether the repo is still open after it.
func (r *repo) pause(length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-r.ctx.Done():
		return false
	}
}

func (r *repo) notify(change cluster.Change) {
	if r.open.Load() && r.config.Changed != nil {
		r.config.Changed(change)
	}
}

func (r *repo) Claim(ctx context.Context, claim cluster.Claim) (cluster.Claim, error) {
	return r.backbone.Claim(ctx, claim)
}

func (r *repo) Release(ctx context.Context, claims []cluster.Claim) error {
	return r.backbone.Release(ctx, claims)
}

func (r *repo) Close() error {
	r.life.Lock()
	closed := r.ctx.Err() != nil
	r.cancel()
	r.life.Unlock()
	if closed {
		return nil
	}
	r.open.Store(false)
	err := r.backbone.Close()
	r.tasks.Wait()
	r.mu.Lock()
	r.subscribed = nil
	r.mu.Unlock()
	if r.replica != nil {
		err = errors.Join(err, r.replica.Close())
	}
	return err
}
