package node

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/driver"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/itembus"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/telemetry"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/view"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo"
)

const (
	// flushGrace is how long a stopping peer waits for its last hand-offs to be acknowledged.
	flushGrace = time.Second
	drainPoll  = 10 * time.Millisecond
)

var (
	identityBucket = []byte("node/identity")
	identityKey    = []byte("identity")
)

// identity is what a peer keeps for life. It lives in the store, so a wiped folder is a new peer.
type identity struct {
	Key   []byte `cbor:"1,keyasint"`
	Token string `cbor:"2,keyasint"`
}

// peer wires the parts together. It implements api.Backend.
type peer struct {
	api.ItemSpace // items
	api.Databases
	api.ViewSpace // views
	cluster.Catalog

	config     Config
	log        hclog.Logger
	db         *bbolt.DB
	space      space
	host       *transport.Host
	repo       cluster.Repo
	links      *transport.Links
	volumes    *datadir.Volumes
	hosting    hosting
	driver     *driver.Driver
	registry   registry
	logs       *capture.Keeper
	congestion congestion
	sources    sources
	items      *itembus.Bus
	views      *view.Keeper
	telemetry  *telemetry.Recorder
	endpoint   api.Endpoint
	hooksURL   string      // of the webhooks' own listener, if they have one
	tls        *tls.Config // of both listeners, or nil

	runs       map[uint64]context.CancelFunc // only the driver's events and effects touch it
	adopted    map[wire.Seat]bool            // likewise: the seats of others that it has taken over
	lossesSeen sync.Map                      // by seat, when the sweep first met it as a lost home
	errands    sync.Map                      // of the names of those under way
	watchers   watchers[*engine.Instance]    // by instance: it has become final or stuck
	silences   silences
	claims     watchers[cluster.Claim] // by instance: who has its key

	life     context.Context // ends when the seats stop
	tasks    sync.WaitGroup  // what runs under life
	draining atomic.Bool
	stopped  chan struct{}
	failure  error // of the seats; set before stopped is closed

	departure departure

	closers  []func() error // in the order of opening
	closing  sync.Once
	closeErr error
}

// openPeer does first whatever can be refused, so that a refusal changes nothing.
func openPeer(ctx context.Context, config Config) (_ *peer, err error) {
	configured, err := configuredBlocks(config)
	if err != nil {
		return nil, err
	}
	certificate, err := openCertificate(config)
	if err != nil {
		return nil, err
	}
	tracing, err := configuredTracing(config)
	if err != nil {
		return nil, err
	}
	fresh := !datadir.Exists(config.DataDir)
	if fresh && config.Bootstrap == (config.Join != "") {
		return nil, api.Errorf(api.CodeInvalid, "the data folder %s holds no peer yet, so give one of --bootstrap, "+
			"to found a cluster, and --join TICKET, with a ticket from `osiris invite` on a member", config.DataDir)
	}
	p := &peer{config: config, log: config.Logger, driver: driver.New(), runs: map[uint64]context.CancelFunc{}, stopped: make(chan struct{})}
	p.sources.feeds, p.space = map[string]*feed{}, newSpace()
	defer func() {
		if err != nil {
			err = datadir.Explain(config.DataDir, p.abandon(err, fresh))
		}
	}()
	if p.db, err = datadir.Open(config.DataDir); err != nil {
		return nil, err
	}
	p.onClose(p.db.Close)
	p.watchSpace()
	listener, err := p.listen(config.HTTP, "the HTTP API", "--http")
	var hooksListener, metricsListener net.Listener
	if err == nil && config.Hooks != "" {
		hooksListener, err = p.listen(config.Hooks, "webhooks", "--hooks")
	}
	if err == nil && config.Metrics != "" {
		metricsListener, err = p.listen(config.Metrics, "metrics", "--metrics")
	}
	if err != nil {
		return nil, err
	}
	if err := p.join(ctx); err != nil {
		return nil, err
	}
	if err := p.prepareTLS(certificate, listener); err != nil {
		return nil, err
	}
	p.startTelemetry(tracing)
	if err := p.registry.open(p, configured); err != nil {
		return nil, err
	}
	if err := p.openLogs(); err != nil {
		return nil, err
	}
	if err := p.openViews(); err != nil {
		return nil, err
	}
	if err := p.startSeats(ctx); err != nil {
		return nil, err
	}
	if err := p.registry.publish(ctx); err != nil {
		return nil, err
	}
	if err := p.registry.subscribeTriggers(ctx); err != nil {
		return nil, err
	}
	p.stopWhenExpelled()
	p.tasks.Go(p.sweepForever)
	p.tasks.Go(p.fireForever)
	p.tasks.Go(p.items.Run)
	p.dropUnusedLogs()
	p.tasks.Go(func() { p.logs.Run(p.life) })
	for _, warning := range slices.Concat(p.databaseWarnings(ctx, configured), p.prepareTriggers(ctx, configured), p.unknownServiceRoles(configured)) {
		p.log.Warn(warning)
	}
	p.startSources()
	p.awaitPlaces(configured)
	if err := p.awaitPositions(ctx, configured); err != nil {
		p.log.Warn(err.Error())
	}
	p.views.Settle(ctx, slices.Sorted(maps.Keys(configured.views))) // the views log their errors themselves
	return p, p.serveHTTP(listener, hooksListener, metricsListener)
}

// abandon undoes a start that failed. A new folder stays only if the cluster may know its key.
func (p *peer) abandon(cause error, fresh bool) error {
	if err := p.close(); err != nil {
		p.log.Warn("cannot close after a failed start", "error", err)
	}
	refusal, refused := errors.AsType[*api.Error](cause)
	if fresh && p.db != nil && p.repo == nil && refused && refusal.Code != api.CodeUnavailable {
		return errors.Join(cause, datadir.Discard(p.config.DataDir))
	}
	return cause
}

func (p *peer) join(ctx context.Context) error {
	self, err := p.loadIdentity()
	if err != nil {
		return fmt.Errorf("load the peer's identity: %w", err)
	}
	p.endpoint.Token = self.Token
	p.host, err = transport.New(transport.Config{
		Key: self.Key, Listen: p.config.Listen, Advertise: p.config.Advertise, MDNS: !p.config.DisableMDNS, Logger: p.log.Named("transport"),
	})
	if err != nil {
		return invalid(err)
	}
	p.onClose(p.host.Close)
	opened, err := repo.Open(ctx, cluster.Config{
		Name: p.config.Name, Bootstrap: p.config.Bootstrap, Ticket: p.config.Join, Backbone: !p.config.OffBackbone,
		Dir: p.config.DataDir, DB: p.db, Host: p.host, Logger: p.log.Named("repo"), Changed: p.changed,
	})
	if err != nil {
		return err
	}
	p.repo, p.Catalog = opened, opened.Catalog()
	p.onClose(p.repo.Close)
	return nil
}

func (p *peer) loadIdentity() (self identity, err error) {
	err = p.db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(identityBucket)
		if err != nil {
			return err
		}
		if stored := bucket.Get(identityKey); stored != nil {
			return datadir.Unreadable(p.db, "the peer's identity", wire.Decode(stored, &self))
		}
		self = identity{Key: transport.NewKey(), Token: rand.Text()}
		return bucket.Put(identityKey, wire.Encode(self))
	})
	return self, err
}

func (p *peer) onClose(closer func() error) { p.closers = append(p.closers, closer) }

func (p *peer) shutdown(ctx context.Context) error {
	p.space.stopWaiting()
	if !p.draining.Swap(true) {
		p.sources.cancelAll()
		p.driver.Post(p.pauseIfHindered)
	}
	p.await(ctx, func(h *seats.Host) bool { return h.Running() == 0 })
	ctx, cancel := context.WithTimeout(ctx, flushGrace)
	defer cancel()
	p.await(ctx, (*seats.Host).Flushed)
	p.await(ctx, func(*seats.Host) bool {
		return !slices.ContainsFunc(p.hosting.all(), func(s *hosted) bool { return !s.courier.Flushed() && !s.courier.Stalled() })
	})
	p.driver.Stop()
	return p.close()
}

// pauseIfHindered has the calls of a peer that is stopping, or short of room, go to others.
func (p *peer) pauseIfHindered(h *seats.Host) {
	h.Pause(p.draining.Load() || p.space.Room() != datadir.Fine)
}

// await returns once a condition holds, the context ends or the seats stop.
func (p *peer) await(ctx context.Context, condition func(*seats.Host) bool) {
	for {
		holds := false
		if p.driver.Ask(ctx, func(h *seats.Host) { holds = condition(h) }) != nil || holds {
			return
		}
		time.Sleep(drainPoll)
	}
}

func (p *peer) close() error {
	p.closing.Do(func() {
		p.space.stopWaiting()
		for _, closer := range slices.Backward(p.closers) {
			p.closeErr = errors.Join(p.closeErr, closer())
		}
	})
	return p.closeErr
}
