package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/trigger"
	"github.com/osiris-hdb/osiris/internal/view"
)

const (
	servicesBucket  = "node/services"
	triggersBucket  = "node/triggers"
	databasesBucket = "node/sources"
	viewsBucket     = "node/views"
)

// registry holds this peer's services, triggers, sources and views. Those from files are kept in the store.
type registry struct {
	peer      *peer
	changing  sync.Mutex // keeps the store, the engine and the cluster in the same order
	services  shelf[service.Service]
	triggers  shelf[trigger.Trigger]
	databases shelf[data.Source]
	views     shelf[view.Block]
	builtins  map[string]*service.Service
}

// open loads the stored blocks, and adds those that the peer is started with.
func (r *registry) open(p *peer, configured blocks) error {
	r.peer, r.builtins = p, p.builtinServices()
	r.services = shelf[service.Service]{
		bucket: servicesBucket, decode: service.Decode, stored: func(s *service.Service) *source.Stored { return &s.Stored },
	}
	r.triggers = shelf[trigger.Trigger]{
		bucket: triggersBucket, decode: trigger.Decode, stored: func(t *trigger.Trigger) *source.Stored { return &t.Stored },
	}
	r.databases = shelf[data.Source]{
		bucket: databasesBucket, decode: data.Decode, stored: func(s *data.Source) *source.Stored { return &s.Stored },
	}
	r.views = shelf[view.Block]{
		bucket: viewsBucket, decode: view.Decode, stored: func(v *view.Block) *source.Stored { return &v.Stored },
	}
	load := func(tx *bbolt.Tx) error {
		return errors.Join(r.services.load(tx), r.triggers.load(tx), r.databases.load(tx), r.views.load(tx))
	}
	if err := datadir.Load(p.db, "a registered block", load); err != nil {
		return err
	}
	p.onClose(r.closeDatabases)
	r.connectStatements(blocks{services: *r.services.held.Load()})
	return r.store(configured)
}

func (r *registry) store(change blocks) error {
	r.connectStatements(change)
	before := r.databases.sorted()
	err := r.peer.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(r.services.write(tx, change.services), r.triggers.write(tx, change.triggers),
			r.databases.write(tx, change.databases), r.views.write(tx, change.views))
	})
	if err != nil {
		return datadir.Explain(r.peer.config.DataDir, fmt.Errorf("store the registered blocks: %w", err))
	}
	for _, s := range before {
		if r.databases.get(s.Name) != s {
			s.Close()
		}
	}
	return nil
}

// service returns a registered or built-in service, or nil.
func (r *registry) service(name string) *service.Service {
	return cmp.Or(r.services.get(name), r.builtins[name])
}

// provided returns the blocks as the seats take them.
func (r *registry) provided() (services []engine.Service, triggers []engine.Trigger) {
	for _, s := range slices.AppendSeq(r.services.sorted(), maps.Values(r.builtins)) {
		services = append(services, engine.Service{Name: s.Offer.Service, Concurrency: s.Offer.Concurrency, Interval: s.Interval, Allow: r.allowOf(s)})
	}
	for _, t := range r.triggers.sorted() {
		trigger := t.Trigger
		trigger.By = t.Stored.By
		triggers = append(triggers, trigger)
	}
	return services, triggers
}

// publish tells the cluster what this peer provides.
func (r *registry) publish(ctx context.Context) error {
	if r.peer.leaving() {
		return r.peer.repo.Offer(ctx, nil)
	}
	if err := r.offerDatabases(ctx); err != nil {
		return err
	}
	var offers []call.Offer
	for _, s := range r.services.sorted() {
		offer := s.Offer
		offer.Labels, offer.Allow = map[string]string{}, r.allowOf(s)
		maps.Copy(offer.Labels, r.peer.config.Labels)
		maps.Copy(offer.Labels, s.Offer.Labels)
		offers = append(offers, offer)
	}
	return r.peer.repo.Offer(ctx, offers)
}

func (r *registry) change(change blocks) (err error) {
	r.changing.Lock()
	defer r.changing.Unlock()
	p := r.peer
	p.sources.stop(slices.Collect(maps.Keys(change.triggers)))
	defer p.awaitPlaces(change)
	defer p.startSources()
	if err := r.store(change); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.views.Keep(r.views.sorted())) }() // last, since it may wait for other peers
	// Once it is stored, the change goes through whether or not its caller waits.
	services, triggers := r.provided()
	p.driver.Post(func(h *seats.Host) { h.Provide(services, triggers) })
	if err := p.do(p.life, p.plainSeat(), func(*engine.Engine) {}); err != nil && !p.leaving() {
		return err
	}
	p.dropUnusedLogs()
	if err := r.subscribeTriggers(p.life); err != nil || len(change.services)+len(change.databases) == 0 {
		return err
	}
	return r.publish(p.life)
}

func (p *peer) Register(ctx context.Context, files []api.File) (api.Registered, error) {
	if err := p.admit(); err != nil {
		return api.Registered{}, err
	}
	parsed, err := parse(files)
	if err != nil {
		return api.Registered{}, err
	}
	added, err := decodeBlocks(parsed)
	if err != nil {
		return api.Registered{}, invalid(err)
	}
	if len(added.services)+len(added.triggers)+len(added.databases)+len(added.views) == 0 {
		return api.Registered{}, api.Errorf(api.CodeInvalid, "there is no service, trigger, source or view block to register; processes go to `osiris deploy`")
	}
	if err := p.checkTables(ctx, added); err != nil {
		return api.Registered{}, err
	}
	if err := p.views.Check(ctx, added.views, added.databases); err != nil {
		return api.Registered{}, err
	}
	for _, t := range added.triggers {
		t.Stored.By = access.From(ctx)
	}
	registered := api.Registered{
		Services: slices.Sorted(maps.Keys(added.services)), Triggers: slices.Sorted(maps.Keys(added.triggers)),
		Sources: slices.Sorted(maps.Keys(added.databases)), Views: slices.Sorted(maps.Keys(added.views)),
		Warnings: slices.Concat(p.databaseWarnings(ctx, added), p.prepareTriggers(ctx, added), p.unknownServiceRoles(added)),
	}
	if err := p.registry.change(added); err != nil {
		return registered, err
	}
	registered.Warnings = append(registered.Warnings, p.views.Settle(ctx, registered.Views)...)
	return registered, p.awaitPositions(ctx, added)
}

// Unregister takes NAME, or such as service:NAME to choose between blocks of one name.
func (p *peer) Unregister(_ context.Context, given string) error {
	r := &p.registry
	var types []string
	var removal blocks
	found := func(blockType string, names []string) (string, bool) {
		name := strings.TrimPrefix(given, blockType+":")
		if !slices.Contains(names, name) {
			return "", false
		}
		types = append(types, blockType)
		return name, true
	}
	if name, ok := found("service", r.services.names()); ok {
		removal.services = map[string]*service.Service{name: nil}
	}
	if name, ok := found("trigger", r.triggers.names()); ok {
		removal.triggers = map[string]*trigger.Trigger{name: nil}
	}
	if name, ok := found("source", r.databases.names()); ok {
		removal.databases = map[string]*data.Source{name: nil}
	}
	if name, ok := found("view", r.views.names()); ok {
		removal.views = map[string]*view.Block{name: nil}
	}
	switch len(types) {
	case 0:
		return api.Errorf(api.CodeNotFound, "the peer %s has no service or trigger %q, nor such a source or view; "+
			"`osiris services`, `osiris triggers`, `osiris sources` and `osiris view list` list them.%s",
			p.repo.Self().Name, given, source.DidYouMean(given, slices.Concat(r.services.names(), r.triggers.names(), r.databases.names(), r.views.names())))
	case 1:
		return r.change(removal)
	}
	return api.Errorf(api.CodeConflict, "%q names both a %s and a %s; unregister %[2]s:%[1]s or %[3]s:%[1]s", given, types[0], types[1])
}
