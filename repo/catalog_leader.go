package repo

import (
	"context"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/catalog"
)

// levelEvery is how often a peer checks that it has not missed its turn to publish, or the end of it.
const levelEvery = 2 * time.Second

var errCatchingUp = api.Errorf(api.CodeUnavailable, "the backbone's leader is still catching up; try again")

// catalogLeader is what the leader of the backbone does for the catalog.
type catalogLeader struct {
	r         *repo
	inbox     catalog.Inbox // of the publisher
	unflushed catalog.Inbox
	wake      chan struct{}
	published map[string]uint64 // the index of each document; under repo.publisher.mu

	flushing sync.Mutex // so that nobody returns while another flushes their change

	mu        sync.Mutex
	publisher *catalog.Publisher // nil while this peer does not lead

	spreadRoute    *backbone.Route[struct{}, struct{}]
	lookupRoute    *backbone.Route[api.Lookup, api.Resources]
	schemaRoute    *backbone.Route[[]string, []byte]
	documentsRoute *backbone.Route[struct{}, []api.Document]
}

func (l *catalogLeader) init(r *repo) {
	l.r, l.wake, l.published = r, make(chan struct{}, 1), map[string]uint64{}
	l.spreadRoute = backbone.NewRoute(r.backbone, "catalog-spread", l.spread).Held()
	l.lookupRoute = backbone.NewRoute(r.backbone, "catalog-lookup", l.lookup)
	l.schemaRoute = backbone.NewRoute(r.backbone, "catalog-schema", l.giveSchema)
	l.documentsRoute = backbone.NewRoute(r.backbone, "catalog-documents", func(context.Context, transport.PeerID, struct{}) ([]api.Document, error) {
		return shownDocuments(r.backbone.Documents(), false), nil
	})
}

func (l *catalogLeader) changed(topic string) {
	if l.inbox.Add(topic); l.r.backbone.Leads() {
		l.poke()
	}
}

func (l *catalogLeader) poke() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// publishDocuments is a part of publishAgreed.
func (l *catalogLeader) publishDocuments(era uint64) error {
	var records []record.Record
	documents := l.r.backbone.Documents()
	if era > 0 {
		records = catalog.Strays(l.r.replica, era, documents)
	}
	for _, d := range documents {
		if l.published[d.Name] != d.Index {
			records = append(records, catalog.DocumentRecord(d))
		}
	}
	if err := l.r.replica.Publish(records...); err != nil {
		return err
	}
	for _, rec := range records {
		l.published[rec.Key] = rec.Version
		l.inbox.Add(rec.Topic)
		l.unflushed.Add(rec.Topic)
	}
	l.poke()
	return nil
}

func (l *catalogLeader) levelForever() {
	ticker := time.NewTicker(levelEvery)
	defer ticker.Stop()
	for {
		select {
		case <-l.wake:
		case <-ticker.C:
		case <-l.r.ctx.Done():
			return
		}
		_ = l.level(l.r.ctx) // what is left is tried again, by this leader or the next
	}
}

// withPublisher calls use if this peer leads, and its replica has all that the log has.
func (l *catalogLeader) withPublisher(use func(*catalog.Publisher) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.r.backbone.Leads() || !catalog.HoldsAll(l.r.replica) {
		l.publisher = nil
		return errCatchingUp
	}
	if l.publisher == nil {
		if err := l.r.publishAgreed(); err != nil {
			return err
		}
		l.publisher = catalog.NewPublisher(l.r.replica, &l.inbox)
	}
	return use(l.publisher)
}

func (l *catalogLeader) level(ctx context.Context) error {
	return l.withPublisher(func(p *catalog.Publisher) error {
		return p.Level(func(records []record.Record) error {
			version, err := l.r.backbone.FreshIndex(ctx)
			if err != nil {
				return err
			}
			for i := range records {
				records[i].Version = version
				l.unflushed.Add(records[i].Topic)
			}
			return l.r.replica.Publish(records...)
		})
	})
}

// catchUp has the publisher told of all that is committed, or has reached this peer.
func (l *catalogLeader) catchUp(ctx context.Context) error {
	if err := l.r.publishAgreed(); err != nil {
		return err
	}
	return l.r.replica.Await(ctx)
}

// spread returns once the voters and subscribers in reach have all changes so far.
func (l *catalogLeader) spread(ctx context.Context, _ transport.PeerID, _ struct{}) (struct{}, error) {
	err := l.catchUp(ctx)
	if err == nil {
		err = l.level(ctx)
	}
	if err != nil {
		return struct{}{}, err
	}
	l.flushing.Lock()
	defer l.flushing.Unlock()
	return struct{}{}, l.r.replica.Flush(l.r.ctx, l.unflushed.Take()...)
}

func (l *catalogLeader) lookup(ctx context.Context, _ transport.PeerID, query api.Lookup) (found api.Resources, err error) {
	rule, err := parseRule(query.Rule)
	if err == nil {
		err = l.catchUp(ctx)
	}
	if err == nil {
		err = l.withPublisher(func(p *catalog.Publisher) (err error) {
			found, err = lookUp(rule, p.Graph(), query.Limit)
			return err
		})
	}
	return found, err
}

// giveSchema returns the declarations of all documents but some, encoded as a document's content.
func (l *catalogLeader) giveSchema(ctx context.Context, _ transport.PeerID, without []string) (content []byte, err error) {
	if err = l.catchUp(ctx); err == nil {
		err = l.withPublisher(func(p *catalog.Publisher) error {
			content = catalog.Encode(catalog.Declarations(p.Graph(), without, nil))
			return nil
		})
	}
	return content, err
}
