package repo

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
)

func (r *repo) AwaitDue(ctx context.Context) ([]cluster.Occurrence, error) {
	due, err := r.backbone.AwaitDue(ctx)
	if err != nil {
		return nil, err
	}
	return due, r.publishAgreed() // so that Resolve gives the versions that are due
}

func addUpcoming(processes []api.Process, upcoming map[string]time.Time) {
	for _, p := range processes {
		if p.Schedule != nil {
			p.Schedule.Next = upcoming[p.Name]
		}
	}
}
