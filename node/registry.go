package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/driver"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/wire"
)

var servicesBucket = []byte("node/services")

// registry holds the services that this peer provides. Those from files are kept in the store.
type registry struct {
	peer     *peer
	changing sync.Mutex // keeps the store, the engine and the cluster in the same order
	services atomic.Pointer[map[string]*service.Service]
}

func readServices(paths []string) ([]*service.Service, error) {
	files, err := source.Read(paths...)
	if _, located := err.(*source.Error); located { //nolint:errorlint // Read returns it bare
		return nil, err
	}
	if err != nil {
		return nil, invalid(err)
	}
	services, diagnostics := service.Decode(files)
	return services, source.AsError(diagnostics, files)
}

// open loads the stored services, and adds those that the peer is started with.
func (r *registry) open(p *peer, configured []*service.Service) error {
	r.peer = p
	services := map[string]*service.Service{}
	r.services.Store(&services)
	err := p.db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(servicesBucket)
		if bucket == nil {
			return nil
		}
		return bucket.ForEach(func(name, data []byte) (err error) {
			var stored service.Stored
			if err = wire.Decode(data, &stored); err == nil {
				services[string(name)], err = service.Load(stored)
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("load the registered services: %w", err)
	}
	return r.store(configured, "")
}

func (r *registry) lookup(name string) *service.Service { return (*r.services.Load())[name] }

// store adds services and removes one, here and on disk.
func (r *registry) store(added []*service.Service, removed string) error {
	services := maps.Clone(*r.services.Load())
	delete(services, removed)
	err := r.peer.db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(servicesBucket)
		if err == nil && removed != "" {
			err = bucket.Delete([]byte(removed))
		}
		for _, s := range added {
			services[s.Offer.Service] = s
			if err == nil && s.Stored.Text != "" {
				err = bucket.Put([]byte(s.Offer.Service), wire.Encode(s.Stored))
			}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("store the registered services: %w", err)
	}
	r.services.Store(&services)
	return nil
}

func (r *registry) sorted() []*service.Service {
	services := *r.services.Load()
	sorted := make([]*service.Service, 0, len(services))
	for _, name := range slices.Sorted(maps.Keys(services)) {
		sorted = append(sorted, services[name])
	}
	return sorted
}

func (r *registry) provideEvent() driver.Event {
	var provided []engine.Service
	for _, s := range r.sorted() {
		provided = append(provided, engine.Service{Name: s.Offer.Service, Concurrency: s.Offer.Concurrency, Interval: s.Interval})
	}
	return func(e *engine.Engine) { e.Provide(provided) }
}

// publish tells the cluster what this peer provides.
func (r *registry) publish(ctx context.Context) error {
	var offers []call.Offer
	for _, s := range r.sorted() {
		offer := s.Offer
		offer.Labels = map[string]string{}
		maps.Copy(offer.Labels, r.peer.config.Labels)
		maps.Copy(offer.Labels, s.Offer.Labels)
		offers = append(offers, offer)
	}
	return r.peer.repo.Offer(ctx, offers)
}

func (r *registry) change(added []*service.Service, removed string) error {
	r.changing.Lock()
	defer r.changing.Unlock()
	if err := r.store(added, removed); err != nil {
		return err
	}
	// Once it is stored, the change goes through whether or not its caller waits.
	if err := r.peer.do(r.peer.life, r.provideEvent()); err != nil {
		return err
	}
	return r.publish(r.peer.life)
}

func (p *peer) Register(_ context.Context, files []api.File) (api.Registered, error) {
	parsed, err := parse(files)
	if err != nil {
		return api.Registered{}, err
	}
	services, diagnostics := service.Decode(parsed)
	if err := source.AsError(diagnostics, parsed); err != nil {
		return api.Registered{}, invalid(err)
	}
	if len(services) == 0 {
		return api.Registered{}, api.Errorf(api.CodeInvalid, "there is no service block to register; processes go to `osiris deploy`")
	}
	var registered api.Registered
	for _, s := range services {
		registered.Services = append(registered.Services, s.Offer.Service)
	}
	return registered, p.registry.change(services, "")
}

func (p *peer) Unregister(_ context.Context, name string) error {
	if p.registry.lookup(name) == nil {
		known := slices.Sorted(maps.Keys(*p.registry.services.Load()))
		return api.Errorf(api.CodeNotFound, "the peer %s has no service %q; `osiris services` shows who provides what.%s",
			p.repo.Self().Name, name, source.DidYouMean(name, known))
	}
	return p.registry.change(nil, name)
}
