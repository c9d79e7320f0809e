package itembus

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

var writeCall = call[writes, []outcome]{"items.write", (*Bus).serveWrites}

type writes struct {
	Writes   []items.Write `cbor:"1,keyasint"`
	MayClaim bool          `cbor:"2,keyasint,omitempty"` // the keys that the seat lacks
}

type outcome struct {
	Owned   bool        `cbor:"1,keyasint,omitempty"` // if not, nothing was done
	Made    items.Entry `cbor:"2,keyasint"`           // without its value, if that is the write's
	Refusal *api.Error  `cbor:"3,keyasint,omitempty"`
	Holder  wire.Seat   `cbor:"4,keyasint,omitempty"` // of the key, if a claim has told
}

func (b *Bus) serveWrites(ctx context.Context, _ transport.PeerID, seat wire.Seat, request writes) ([]outcome, error) {
	for _, w := range request.Writes {
		if err := check(w); err != nil {
			return nil, err
		}
	}
	done, err := b.apply(ctx, seat, request.Writes, nil)
	for i := 0; err == nil && request.MayClaim && i < len(done.outcomes); i++ {
		if !done.outcomes[i].Owned {
			done.outcomes[i], err = b.create(ctx, seat, request.Writes[i], done)
		}
	}
	return done.outcomes, err
}

type applied struct {
	outcomes []outcome
	head     uint64
	// Closed says that the seat is adopted and has no items. It gets none again, since it may retire at any time.
	closed bool
}

func (b *Bus) apply(ctx context.Context, seat wire.Seat, batch []items.Write, grant *items.Grant) (done applied, err error) {
	done.outcomes = make([]outcome, len(batch))
	for i, w := range batch {
		if full, refused := errors.AsType[*api.Error](b.Seats.Room(w.Value == nil)); refused {
			done.outcomes[i] = outcome{Owned: true, Refusal: full}
		} else {
			b.Seats.Prepare(w.Value)
		}
	}
	if !slices.ContainsFunc(done.outcomes, func(o outcome) bool { return o.Refusal == nil }) {
		return done, nil // a commit would wait for room
	}
	done.head, err = b.change(seat, func(log *items.Log, store items.Store, adopted bool) {
		done.closed = adopted && items.Empty(store)
		for i, w := range batch {
			if o := &done.outcomes[i]; o.Refusal == nil && !done.closed {
				o.Made, o.Owned, o.Refusal = log.Apply(w, grant)
			}
		}
	})
	if err != nil {
		return applied{}, err
	}
	var revoked []items.Entry
	for i, w := range batch {
		made := &done.outcomes[i].Made
		if slices.Equal(made.Value, w.Value) {
			made.Value = nil
		}
		if made.Change == api.ItemRevoked {
			revoked = append(revoked, *made)
		} else if w.TTL > 0 && w.TTL < 2*sweepEvery {
			signal(b.expiring)
		}
	}
	b.serving(seat).awaitHolders(ctx, revoked)
	return done, nil
}

// create claims the key of a write that the seat has just found itself without.
func (b *Bus) create(ctx context.Context, seat wire.Seat, w items.Write, done applied) (outcome, error) {
	for !done.closed {
		grant := items.Grant{Era: b.directory.Era(), Head: done.head}
		holder, err := b.claims.do(ctx, items.Claim{Key: w.Key, Seat: seat, Head: grant.Head}, len(w.Key))
		if err != nil {
			return outcome{}, noDirectory(w.Key, err)
		}
		if holder != seat {
			return outcome{Holder: holder}, nil
		}
		if done, err = b.apply(ctx, seat, []items.Write{w}, &grant); err != nil {
			return outcome{}, err
		}
		if done.outcomes[0].Owned {
			return done.outcomes[0], nil
		}
	}
	// A crash may have come between a claim and its write.
	return outcome{}, b.directory.Release(ctx, []items.Claim{{Key: w.Key, Seat: seat, Head: math.MaxUint64}})
}

// change changes a seat's log, and lets its readers go on once that is durable.
func (b *Bus) change(seat wire.Seat, do func(log *items.Log, store items.Store, adopted bool)) (uint64, error) {
	var head uint64
	err := b.Seats.Change(seat, func(store items.Store, adopted bool) {
		log := items.Open(store, time.Now())
		do(log, store, adopted)
		head = log.Close()
	})
	if err != nil {
		return 0, err
	}
	b.serving(seat).advance(head)
	return head, nil
}
