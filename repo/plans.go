package repo

import (
	"context"
	"maps"
	"time"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	planCall        = "plan"
	firstFetchPause = 50 * time.Millisecond
	longFetchPause  = 3 * time.Second
)

func (r *repo) Plan(hash string) *plan.Process { return r.plans.Get(hash) }

func (r *repo) Keep(_ context.Context, process *plan.Process) error { return r.store(process) }

// store makes definitions and fragments durable, and then known.
func (r *repo) store(parts ...*plan.Process) error {
	grown, err := r.plans.Add(parts...)
	for _, hash := range grown {
		r.notify(cluster.Change{Plan: hash})
	}
	return err
}

func (r *repo) DropPlans(_ context.Context, since time.Time, inUse func() (map[string]bool, error)) error {
	return r.plans.Drop(since, func() (map[string]bool, error) {
		used, err := inUse()
		keep := map[string]bool{}
		maps.Copy(keep, used)
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, hash := range r.subscribedVersions {
			keep[hash] = true
		}
		return keep, err
	})
}

func (r *repo) Fetch(hash string, from wire.Seat) {
	if r.plans.Whole(hash) != nil {
		return
	}
	if _, running := r.fetching.LoadOrStore(hash, true); running {
		return
	}
	r.spawn(func() {
		defer r.fetching.Delete(hash)
		for pause := firstFetchPause; !r.fetchRound(hash, from); pause = min(2*pause, longFetchPause) {
			select {
			case <-time.After(pause):
			case <-r.ctx.Done():
				return
			}
		}
	})
}

// fetchRound asks each member in turn. It takes fragments too: while all who have the whole plan
// are down, they may be enough.
func (r *repo) fetchRound(hash string, from wire.Seat) (whole bool) {
	host, _ := r.Host(from)
	for _, peer := range r.roster.Load().ranked(host.ID) {
		data, err := transport.Ask[[]byte](r.ctx, r.host, peer, planCall, hash)
		if err == nil && data != nil {
			if err := r.storeEncoded(data); err != nil {
				r.log.Error("cannot keep a fetched plan", "hash", hash, "error", err)
			}
		}
		if r.plans.Whole(hash) != nil {
			return true
		}
	}
	return false
}

func (r *repo) storeEncoded(data []byte) error {
	p, err := plan.Decode(data)
	if err != nil {
		return err
	}
	return r.store(p)
}

func (r *repo) givePlan(_ context.Context, _ transport.PeerID, hash string) ([]byte, error) {
	if data := r.backbone.Plan(hash); data != nil {
		return data, nil
	}
	if p := r.plans.Get(hash); p != nil {
		return wire.Encode(p), nil
	}
	return nil, nil
}
