package engine

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// largeBatch is the size at which a batch is committed although nobody waits for it.
const largeBatch = 4 << 20

// Effects depend on no write that is still pending, so they may happen at once, in this order.
type Effects struct {
	Runs        []Run
	Interrupts  []uint64    // ids of runs, each of which must still report Finished
	Probes      []wire.Seat // to connect to; the answer is Connected or Unreachable
	Fetches     []Fetch
	Plans       []*plan.Process // whole ones that came with a seat or an instance, for other peers to fetch
	Loads       []ServiceLoad   // to publish
	Suspects    []Suspect       // to publish
	Congestions []Congestion
	Warnings    []string // for the operator
}

// Run is an attempt to make. Its end is reported by Finished, under the same ID.
type Run struct {
	ID uint64
	call.Request
}

// Fetch asks for a whole plan, which the seat From is likely to have.
type Fetch struct {
	Hash string
	From wire.Seat
}

// ServiceLoad is this seat's load for one service.
type ServiceLoad struct {
	Service string    `cbor:"1,keyasint"`
	Load    call.Load `cbor:"2,keyasint"`
}

// Suspect is a provider that was found out of reach.
type Suspect struct {
	Service string
	Seat    wire.Seat // as in its call.Provider
}

// Batch is one commit, and what may leave once it is durable.
type Batch struct {
	Writes  []kv.Write
	Frames  []Frame
	Claims  []*Instance // each is to claim its key; the answer is Claimed
	Settled []*Instance // have become final or stuck
	// Locks holds the requests that are new, for the backbone's table; the answers go to Arbitrated.
	// It is nil if there is nothing to tell.
	Locks *locks.Exchange
	// Retired says that the seat can be taken off the chart.
	Retired bool

	Observations []Observation
}

// Urgent reports whether something waits for the next batch's commit.
func (e *Engine) Urgent() bool { return e.urgent || e.store.Bytes() >= largeBatch }

// Dirty reports whether the next batch holds anything.
func (e *Engine) Dirty() bool {
	dirty := e.urgent || e.store.Bytes() > 0 || len(e.store.unwritten) > 0
	e.links.Scan(func(_ wire.Seat, l *link) bool {
		dirty = dirty || l.receiptDue || len(l.bundle) > 0
		return !dirty
	})
	return dirty
}

// Cut ends the batch that has been filling.
func (e *Engine) Cut() Batch {
	e.urgent = false
	e.store.writeQueued()
	e.links.Scan(func(_ wire.Seat, l *link) bool {
		e.flush(l)
		return true
	})
	if e.meta != e.saved {
		e.put(tableMeta, &e.meta)
		e.saved = e.meta
	}
	e.cuts++
	batch := e.batch
	batch.Writes, e.batch = e.store.Cut(), Batch{}
	return batch
}

// Committed says that the batch last cut is durable, and that the store shows it.
func (e *Engine) Committed() {
	e.store.Committed()
	e.commits++
	e.durable = e.saved.Serial
	if e.closed {
		return
	}
	e.launchMarked()
	for _, q := range e.queues.Values() {
		if q.waiting > 0 {
			e.dispatch(q)
		}
	}
	e.settle()
}
