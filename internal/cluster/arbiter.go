package cluster

import (
	"context"

	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Arbiter is the backbone's table of names. Every call needs a leader, and is safe to repeat. Only
// Locks waits for an election.
type Arbiter interface {
	// Exchange commits a home's requests, as one entry of the log.
	Exchange(ctx context.Context, x locks.Exchange) (locks.Reply, error)
	// Verdicts returns those after heard. If there are none yet and some will come, it waits a while.
	Verdicts(ctx context.Context, seat wire.Seat, heard uint64) (locks.Reply, error)
	// Locks lists the names in use that have a prefix.
	Locks(ctx context.Context, prefix string) (locks.Listing, error)
	// Standing returns what an owner holds, and what keeps the given requests of it waiting.
	Standing(ctx context.Context, owner string, tickets []uint64) (locks.Standing, error)
	// Recovered is closed when this peer next learns that the backbone was recovered. It needs no leader.
	Recovered() <-chan struct{}
}
