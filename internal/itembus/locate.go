package itembus

import (
	"context"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	maxHints = 100_000
	// lookupPatience rides out an election. Where there is something to fall back on, glancePatience is enough.
	lookupPatience = 5 * time.Second
	glancePatience = 2 * time.Second
)

// hints remembers who owned keys, so that writing and reading them needs no backbone. An owner tells if one is wrong.
type hints struct {
	mu     sync.RWMutex
	owners map[string]wire.Seat
}

func (h *hints) get(key string) wire.Seat {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.owners[key]
}

// set takes 0 for a key whose owner is no longer known.
func (h *hints) set(key string, owner wire.Seat) {
	if h.get(key) == owner {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.owners == nil || len(h.owners) == maxHints {
		h.owners = map[string]wire.Seat{}
	}
	h.owners[key] = owner
}

// recall returns the owner of a key as far as this peer knows by itself, or 0.
func (b *Bus) recall(key string) wire.Seat {
	if owner := b.hints.get(key); owner != 0 {
		return owner
	}
	var owner, ofCopy wire.Seat
	for _, seat := range b.Seats.Running() {
		_ = b.Seats.View(seat, func(r kv.Reader) { // the directory knows too
			if items.Owns(r, key) {
				owner = seat
			} else if seat == b.own {
				ofCopy = items.CopyOwner(r, key)
			}
		})
	}
	if owner != 0 {
		return owner
	}
	return ofCopy
}

// lookup asks the directory for the owner of a key, which is 0 if it has none.
func (b *Bus) lookup(ctx context.Context, key string, patience time.Duration) (wire.Seat, error) {
	found, err := b.directory.Owners(ctx, cluster.OwnersQuery{Pattern: key}, patience)
	if err != nil {
		return 0, noDirectory(key, err)
	}
	for seat := range found.Seats {
		return seat, nil
	}
	return 0, nil
}

func noDirectory(key string, cause error) error {
	return api.Errorf(api.CodeUnavailable, "this peer does not know who owns the item %q, and %v", key, cause)
}

// knownOwners stands in for the directory: the seats here, and those that this peer has copies from.
func (b *Bus) knownOwners() []wire.Seat {
	owners := b.Seats.Running()
	_ = b.Seats.View(b.own, func(r kv.Reader) { owners = append(owners, items.CopyOwners(r)...) }) // a peer that is leaving has none
	return owners
}
