package repo

import (
	"bytes"
	"context"
	"maps"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// ownServices is this peer as a provider.
type ownServices struct {
	changing sync.Mutex // held for the whole of an Offer

	mu      sync.Mutex
	offered map[string]bool
	loads   map[string]call.Load
	delayed map[string]bool // the services whose light load is yet to be reported
	serial  int64           // of the last report
}

func (r *repo) Offer(ctx context.Context, offers []call.Offer) error {
	wanted := map[string][]byte{}
	for _, offer := range offers {
		if err := checkName("service", offer.Service); err != nil {
			return err
		}
		wanted[offer.Service] = wire.Encode(offer)
	}
	r.own.changing.Lock()
	defer r.own.changing.Unlock()
	// Fragments first, so that no call comes before the means to run it.
	if r.subscribeAsProvider(wanted) {
		r.awaitSnapshots(ctx)
	}
	topics, err := r.publishOffers(wanted)
	if err != nil {
		return err
	}
	// Unsubscribing comes last, because it forgets who else subscribes.
	defer r.unsubscribeAsProvider(wanted)
	return r.replica.Flush(ctx, topics...)
}

func (r *repo) unsubscribeAsProvider(except map[string][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.fragments, func(service string, _ map[string]fragment) bool { return except[service] == nil })
	r.reconcile()
}

func (r *repo) subscribeAsProvider(services map[string][]byte) (anyNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for service := range services {
		if r.fragments[service] == nil {
			r.fragments[service], anyNew = map[string]fragment{}, true
		}
	}
	r.reconcile()
	return anyNew
}

// publishOffers publishes what differs from the offers so far, and returns the topics of that.
func (r *repo) publishOffers(wanted map[string][]byte) (topics []string, err error) {
	r.own.mu.Lock()
	defer r.own.mu.Unlock()
	var records []record.Record
	offered := map[string]bool{}
	for service, value := range wanted {
		offered[service] = true
		id := schema.ProviderID(schema.OfferClass, service, r.host.ID())
		if held, ok := r.replica.Get(id); !ok || !bytes.Equal(held.Value, value) {
			records = append(records, record.Record{ID: id, Value: value}, r.nextReport(service, 0))
			topics = append(topics, id.Topic)
		}
	}
	for service := range r.own.offered {
		if !offered[service] {
			id := schema.ProviderID(schema.OfferClass, service, r.host.ID())
			records = append(records, record.Record{ID: id, Deleted: true})
			topics = append(topics, id.Topic)
			delete(r.own.loads, service)
		}
	}
	if err := r.replica.Publish(records...); err != nil {
		return nil, err
	}
	r.own.offered = offered
	return topics, nil
}

// resumeOffers takes up the offers from before a restart, and refutes what was suspected meanwhile.
// It needs r.mu.
func (r *repo) resumeOffers() error {
	r.own.mu.Lock()
	defer r.own.mu.Unlock()
	r.own.offered, r.own.delayed, r.own.loads = map[string]bool{}, map[string]bool{}, map[string]call.Load{}
	var reports []record.Record
	for _, topic := range r.replica.Topics() {
		kind, service := schema.SplitTopic(topic)
		if _, ok := r.replica.Get(schema.ProviderID(schema.OfferClass, service, r.host.ID())); ok && kind == schema.ProvidersTopics {
			r.own.offered[service], r.fragments[service] = true, map[string]fragment{}
			reports = append(reports, r.nextReport(service, 0))
		}
	}
	return r.replica.Publish(reports...)
}

func (r *repo) PublishLoad(service string, load call.Load) {
	r.own.mu.Lock()
	defer r.own.mu.Unlock()
	before := r.own.loads[service]
	r.own.loads[service] = load
	list, _ := r.lists.peek(service)
	switch self, _ := list.Find(r.Self().Seat); {
	case load.Broken != before.Broken:
		r.report(service, 0)
	case !schema.Light(before, load, self.Concurrency):
		r.mention(service)
	case !r.own.delayed[service]:
		r.own.delayed[service] = true
		time.AfterFunc(schema.LightDelay, func() {
			r.own.mu.Lock()
			defer r.own.mu.Unlock()
			delete(r.own.delayed, service)
			r.mention(service)
		})
	}
}

// mention is report for a mere change of load, which the backbone need not hear of now. It needs r.own.mu.
func (r *repo) mention(service string) {
	if r.own.offered[service] {
		_ = r.replica.Mention(r.nextReport(service, 0)) // it fails only once the replica is closed
	}
}

// refute answers a suspicion of this peer.
func (r *repo) refute(service string, suspected int64) {
	r.own.mu.Lock()
	defer r.own.mu.Unlock()
	r.report(service, suspected)
}

// report needs r.own.mu.
func (r *repo) report(service string, above int64) {
	if r.own.offered[service] {
		r.publish(r.nextReport(service, above))
	}
}

// nextReport needs r.own.mu.
func (r *repo) nextReport(service string, above int64) record.Record {
	now := time.Now().UnixNano()
	r.own.serial = max(now, r.own.serial+1, above+1)
	if _, reported := r.own.loads[service]; !reported {
		r.own.loads[service] = call.Load{Stamp: now} // newer than what others recall from before a restart
	}
	value := schema.Report{Load: r.own.loads[service], Serial: r.own.serial}
	return record.Record{ID: schema.ProviderID(schema.LoadClass, service, r.host.ID()), Value: wire.Encode(value)}
}
