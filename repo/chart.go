package repo

import (
	"context"

	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

func (r *repo) Consult(ctx context.Context) error {
	roster, err := r.backbone.Consult(ctx)
	if err != nil {
		return err
	}
	return r.learnRoster(roster)
}

func (r *repo) Reseat(ctx context.Context, change seating.Change) error {
	result, err := r.backbone.Write(ctx, backbone.Command{Reseat: &change})
	if err != nil {
		return err
	}
	if err := r.learnRoster(*result.Roster); err != nil {
		return err
	}
	if change.Swap == nil && change.Retire == 0 {
		r.awaitSpread(ctx)
	}
	return nil
}

func (r *repo) Expelled() <-chan struct{} { return r.expelled }

// expel needs r.mu.
func (r *repo) expel() {
	select {
	case <-r.expelled:
	default:
		close(r.expelled)
	}
}
