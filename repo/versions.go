package repo

import (
	"context"
	"errors"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

func (r *repo) Versions(ctx context.Context, process string) (api.Versions, error) {
	if err := checkName("process", process); err != nil {
		return api.Versions{}, err
	}
	history, err := r.versionsRoute.Try(ctx, process, readTime)
	rec, held := r.replica.Get(schema.DefinitionID(process))
	if !errors.Is(err, backbone.ErrNoLeader) || !held {
		return history, err
	}
	d, p, err := schema.DecodeDeployment(rec.Value)
	if err != nil {
		return history, err
	}
	current := api.Version{Version: d.Number, Hash: p.Hash, Deployed: d.Deployed}
	return api.Versions{Process: process, Current: d.Number, Versions: []api.Version{current}, Partial: true}, nil
}

func (r *repo) reportVersions(_ context.Context, _ transport.PeerID, process string) (api.Versions, error) {
	return r.backbone.Versions(process)
}

func (r *repo) Borrow(ctx context.Context, hash string, from wire.Seat) (*plan.Process, error) {
	if p := r.plans.Whole(hash); p != nil && from != 0 {
		return p, nil
	}
	if host, placed := r.Host(from); placed {
		if p := decodeWhole(transport.Ask[[]byte](ctx, r.host, host.ID, planCall, hash)); p != nil {
			return p, nil
		}
	}
	// The backbone's copy comes before this peer's, which may be of an ad hoc run with other comments.
	data, err := r.planRoute.Try(ctx, hash, readTime)
	if p := decodeWhole(data, err); p != nil {
		return p, nil
	}
	if p := r.plans.Whole(hash); p != nil {
		return p, nil
	}
	return nil, err
}

// decodeWhole returns nil unless an answer is a whole plan.
func decodeWhole(data []byte, err error) *plan.Process {
	if err != nil {
		return nil
	}
	if p, err := plan.Decode(data); err == nil && !p.Fragment {
		return p
	}
	return nil
}
