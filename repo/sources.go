package repo

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// freshenTime is how long a list of sources waits for a voter that is silent.
const freshenTime = 500 * time.Millisecond

func (r *repo) OfferSources(ctx context.Context, offers []cluster.SourceOffer) error {
	next := record.Record{ID: schema.SourcesID(r.host.ID()), Deleted: len(offers) == 0}
	if !next.Deleted {
		next.Value = wire.Encode(schema.SourceList{Sources: offers})
	}
	if held, _ := r.replica.Get(next.ID); bytes.Equal(held.Value, next.Value) {
		return nil
	}
	if err := r.replica.Publish(next); err != nil {
		return err
	}
	return r.replica.Flush(ctx, next.Topic)
}

func (r *repo) Sources() (sources []cluster.Source) {
	for _, rec := range r.replica.List(schema.RosterTopic) {
		var list schema.SourceList
		if owner, member := r.MemberByID(rec.Owner); member && rec.Class == schema.SourcesClass && r.decode(rec, &list) {
			for _, offer := range list.Sources {
				sources = append(sources, cluster.Source{SourceOffer: offer, Peer: owner})
			}
		}
	}
	slices.SortFunc(sources, func(a, b cluster.Source) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Peer.Name, b.Peer.Name))
	})
	return sources
}

func (r *repo) FreshSources(ctx context.Context) []cluster.Source {
	ctx, cancel := context.WithTimeout(ctx, freshenTime)
	defer cancel()
	_ = r.replica.Refresh(ctx, schema.RosterTopic) // the list is older without it
	return r.Sources()
}
