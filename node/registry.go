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
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/trigger"
)

const servicesBucket, triggersBucket = "node/services", "node/triggers"

// registry holds this peer's services and triggers. Those from files are kept in the store.
type registry struct {
	peer     *peer
	changing sync.Mutex // keeps the store, the engine and the cluster in the same order
	services shelf[service.Service]
	triggers shelf[trigger.Trigger]
	builtins map[string]*service.Service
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
	load := func(tx *bbolt.Tx) error { return errors.Join(r.services.load(tx), r.triggers.load(tx)) }
	if err := datadir.Load(p.db, "a registered block", load); err != nil {
		return err
	}
	return r.store(configured)
}

func (r *registry) store(change blocks) error {
	err := r.peer.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(r.services.write(tx, change.services), r.triggers.write(tx, change.triggers))
	})
	if err != nil {
		return datadir.Explain(r.peer.config.DataDir, fmt.Errorf("store the registered blocks: %w", err))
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
		services = append(services, engine.Service{Name: s.Offer.Service, Concurrency: s.Offer.Concurrency, Interval: s.Interval, Allow: s.Offer.Allow})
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
	var offers []call.Offer
	for _, s := range r.services.sorted() {
		offer := s.Offer
		offer.Labels = map[string]string{}
		maps.Copy(offer.Labels, r.peer.config.Labels)
		maps.Copy(offer.Labels, s.Offer.Labels)
		offers = append(offers, offer)
	}
	return r.peer.repo.Offer(ctx, offers)
}

func (r *registry) change(change blocks) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	p := r.peer
	p.sources.stop(slices.Collect(maps.Keys(change.triggers)))
	defer p.awaitPlaces(change)
	defer p.startSources()
	if err := r.store(change); err != nil {
		return err
	}
	// Once it is stored, the change goes through whether or not its caller waits.
	services, triggers := r.provided()
	p.driver.Post(func(h *seats.Host) { h.Provide(services, triggers) })
	if err := p.do(p.life, p.plainSeat(), func(*engine.Engine) {}); err != nil && !p.leaving() {
		return err
	}
	if err := r.subscribeTriggers(p.life); err != nil || len(change.services) == 0 {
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
	if len(added.services)+len(added.triggers) == 0 {
		return api.Registered{}, api.Errorf(api.CodeInvalid, "there is no service or trigger block to register; processes go to `osiris deploy`")
	}
	for _, t := range added.triggers {
		t.Stored.By = access.From(ctx)
	}
	return api.Registered{
		Services: slices.Sorted(maps.Keys(added.services)), Triggers: slices.Sorted(maps.Keys(added.triggers)),
		Warnings: append(p.prepareTriggers(ctx, added), p.unknownServiceRoles(added)...),
	}, p.registry.change(added)
}

// Unregister takes NAME, or service:NAME and trigger:NAME to choose between two of one name.
func (p *peer) Unregister(_ context.Context, given string) error {
	r := &p.registry
	serviceName, triggerName := strings.TrimPrefix(given, "service:"), strings.TrimPrefix(given, "trigger:")
	switch isService, isTrigger := r.services.get(serviceName) != nil, r.triggers.get(triggerName) != nil; {
	case isService && isTrigger:
		return api.Errorf(api.CodeConflict, "%q names both a service and a trigger; unregister service:%[1]s or trigger:%[1]s", given)
	case isService:
		return r.change(blocks{services: map[string]*service.Service{serviceName: nil}})
	case isTrigger:
		return r.change(blocks{triggers: map[string]*trigger.Trigger{triggerName: nil}})
	}
	return api.Errorf(api.CodeNotFound, "the peer %s has no service or trigger %q; `osiris services` and `osiris triggers` list them.%s",
		p.repo.Self().Name, given, source.DidYouMean(given, append(r.services.names(), r.triggers.names()...)))
}
