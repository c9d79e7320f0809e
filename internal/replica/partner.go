package replica

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// partner is what a replica remembers of one other peer.
type partner struct {
	down  atomic.Bool  // the last call found it out of reach
	calls atomic.Int32 // reconciliations under way
	// caughtUp is one more than the store's epoch when this peer last had all of the other's, which
	// held everything. So it lapses when records are let go.
	caughtUp   atomic.Uint64
	give, take map[record.ID]bool // under Replica.mu
}

func (r *Replica) partner(id transport.PeerID) *partner {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.partners[id] == nil {
		r.partners[id] = &partner{give: map[record.ID]bool{}, take: map[record.ID]bool{}}
	}
	return r.partners[id]
}

// SetDown notes whether a call found a peer out of reach.
func (r *Replica) SetDown(peer transport.PeerID, down bool) { r.partner(peer).down.Store(down) }

// Down tells whether a peer was out of reach when last tried.
func (r *Replica) Down(peer transport.PeerID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	p := r.partners[peer]
	return p != nil && p.down.Load()
}

// slow tells whether a peer has yet to answer, and is not known to be out of reach.
func (r *Replica) slow(peer transport.PeerID) bool {
	return r.partner(peer).calls.Load() > 0 && !r.Down(peer)
}

// Connected is to be told of each new connection.
func (r *Replica) Connected(peer transport.PeerID) {
	r.SetDown(peer, false)
	r.driver.Reconcile(peer)
}

// queue has records sent and fetched. What piles up for a slow peer is folded together.
func (r *Replica) queue(peer transport.PeerID, give, take []record.ID) {
	p := r.partner(peer)
	r.mu.Lock()
	for _, id := range give {
		p.give[id] = true
	}
	for _, id := range take {
		p.take[id] = true
	}
	r.mu.Unlock()
	r.driver.Deliver(peer)
}

// Deliver sends and fetches what is queued for a peer, with one try.
func (r *Replica) Deliver(link Link, peer transport.PeerID) error {
	p := r.partner(peer)
	r.mu.Lock()
	give, take := takeIDs(p.give), takeIDs(p.take)
	r.mu.Unlock()
	traded, err := r.trade(link, peer, give, take, nil)
	if len(traded.received) < len(take) || len(traded.refused) > 0 {
		r.driver.RepairSoon() // a peer that only passed on a stamp may not have the record yet
	}
	return err
}

func takeIDs(set map[record.ID]bool) []record.ID {
	defer clear(set)
	return slices.SortedFunc(maps.Keys(set), store.CompareIDs)
}
