package repo

import (
	"context"
	"slices"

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
	if self := r.Self().Peer; change.Depart == self || slices.Contains(change.Remove, self) {
		return r.withdraw(ctx, change)
	}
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
