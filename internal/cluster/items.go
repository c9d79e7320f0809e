package cluster

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// ItemDirectory is the backbone's list of who owns each item's key. Every call but Era needs a leader, and is safe to repeat.
type ItemDirectory interface {
	// Claim returns the seat that has each key, or 0 if the one that asks is gone.
	Claim(ctx context.Context, claims []items.Claim) ([]wire.Seat, error)
	Release(ctx context.Context, claims []items.Claim) error
	// Owners waits for a leader as long as patience lasts. A query that is held is tried once.
	Owners(ctx context.Context, query OwnersQuery, patience time.Duration) (items.Owners, error)
	// Counts returns how many keys each seat has.
	Counts(ctx context.Context) (map[wire.Seat]int, error)
	// Era changes whenever the directory may have lost claims.
	Era() string
}

// OwnersQuery asks who owns the keys that match a pattern.
type OwnersQuery struct {
	Pattern string `cbor:"1,keyasint"`
	New     bool   `cbor:"2,keyasint,omitempty"` // only those that were granted after the index Since
	Since   uint64 `cbor:"3,keyasint,omitempty"`
	Hold    bool   `cbor:"4,keyasint,omitempty"` // wait a while if there are none
}
