package metadata

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/metadata/internal/pump"
)

// partner is the background work with one other peer. A slow peer holds up only its own, and what
// piles up for it is folded together.
type partner struct {
	reconciler *pump.Pump
	courier    *pump.Pump
	down       atomic.Bool // the last call found it out of reach
	caughtUp   atomic.Bool // it holds everything, and this peer once had all that it had

	mu         sync.Mutex
	give, take map[record.ID]bool
}

func (r *replica) partner(id transport.PeerID) *partner {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.partners[id]; p != nil {
		return p
	}
	p := &partner{give: map[record.ID]bool{}, take: map[record.ID]bool{}}
	p.reconciler = r.tasks.New(func() error {
		_, err := r.reconcile(r.ctx, id, nil, false)
		return err
	})
	p.courier = r.tasks.New(func() error {
		give, take := p.dequeue()
		traded, err := r.trade(r.ctx, id, give, take, nil)
		if traded.received < len(take) || len(traded.refused) > 0 {
			r.repairSoon() // a peer that only passed on a stamp may not have the record yet
		}
		return err
	})
	r.partners[id] = p
	return p
}

// queue has records sent and fetched, with one try.
func (p *partner) queue(give, take []record.ID) {
	p.mu.Lock()
	for _, id := range give {
		p.give[id] = true
	}
	for _, id := range take {
		p.take[id] = true
	}
	p.mu.Unlock()
	p.courier.Kick()
}

func (p *partner) dequeue() (give, take []record.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	give, take = slices.Collect(maps.Keys(p.give)), slices.Collect(maps.Keys(p.take))
	clear(p.give)
	clear(p.take)
	return give, take
}
