package itembus

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// A listing ends at so many items, or after the one that passes so many bytes.
const (
	maxListed      = 100_000
	maxListedBytes = 32 << 20
)

// GetItem implements api.ItemSpace.
func (b *Bus) GetItem(ctx context.Context, key string) (api.Item, error) {
	if err := items.CheckKey(key); err != nil {
		return api.Item{}, err
	}
	for seat := b.recall(key); ; seat = 0 {
		sure := seat == 0
		if sure {
			var err error
			if seat, err = b.lookup(ctx, key, lookupPatience); err != nil {
				return api.Item{}, err
			} else if seat == 0 {
				return api.Item{}, items.NotFound(key)
			}
		}
		found, err := getCall.ask(ctx, b, seat, key)
		switch {
		case silent(err):
			if shown, err := b.stale(key, seat); !hasCode(err, api.CodeUnavailable) || sure || !b.moved(ctx, key, seat) {
				return shown, err
			}
		case err != nil && !errors.Is(err, errGone):
			return api.Item{}, err
		case len(found.Entries) > 0:
			b.hints.set(key, seat)
			if b.keep(seat, found.Entries, found.Head); found.Absent {
				return api.Item{}, items.NotFound(key)
			}
			return item(found.Entries[0], b.name(seat)), nil
		default:
			b.dropCopy(seat, key)
		}
		if b.hints.set(key, 0); sure {
			return api.Item{}, items.NotFound(key)
		}
	}
}

// stale answers from this peer's copy.
func (b *Bus) stale(key string, owner wire.Seat) (api.Item, error) {
	var e items.Entry
	var from wire.Seat
	if err := b.Seats.View(b.own, func(r kv.Reader) { e, from = items.Copy(r, key) }); err != nil || from != owner {
		return api.Item{}, api.Errorf(api.CodeUnavailable,
			"the item %q is owned by %s, which is out of reach, and this peer has no copy; ask one that has read or watched it", key, b.name(owner))
	}
	if !e.Present(time.Now()) {
		return api.Item{}, items.NotFound(key)
	}
	shown := item(e, b.name(owner))
	shown.Stale = true
	return shown, nil
}

// share is one owner's part of a listing.
type share struct {
	seat    wire.Seat
	name    string
	entries []items.Entry // fetched, and not yet listed
	after   string
	more    bool
	stale   bool
	err     error
}

// Items implements api.ItemSpace. It merges the owners' pages by key.
func (b *Bus) Items(ctx context.Context, filter api.ItemFilter) (listed api.Items, _ error) {
	pattern, err := items.ParsePattern(filter.Pattern)
	if err != nil {
		return listed, err
	}
	found, err := b.directory.Owners(ctx, cluster.OwnersQuery{Pattern: pattern.String()}, glancePatience)
	seats := slices.AppendSeq(b.Seats.Running(), maps.Keys(found.Seats)) // after a restore, the directory may yet lack those here
	if listed.Partial = err != nil; listed.Partial {
		seats = b.knownOwners()
	}
	var shares []*share
	for _, seat := range slices.Compact(slices.Sorted(slices.Values(seats))) {
		shares = append(shares, &share{seat: seat, name: b.name(seat), after: filter.After, more: true})
	}
	limit := min(cmp.Or(filter.Limit, maxListed), maxListed)
	for size := 0; ; {
		first, err := b.first(ctx, shares, pattern, limit+1-len(listed.Items))
		if err != nil {
			return api.Items{}, err
		}
		if first == nil {
			break
		}
		if len(listed.Items) == limit || size >= maxListedBytes {
			listed.Next = listed.Items[len(listed.Items)-1].Key
			break
		}
		shown := item(first.entries[0], first.name)
		shown.Stale, first.entries = first.stale, first.entries[1:]
		listed.Items, size = append(listed.Items, shown), size+len(shown.Value)
	}
	for _, s := range shares {
		if s.stale && !slices.Contains(listed.Unreachable, s.name) {
			listed.Unreachable = append(listed.Unreachable, s.name)
		}
	}
	slices.Sort(listed.Unreachable)
	return listed, nil
}

// first returns the share with the lowest key, or nil at the end, once those that had run out have been refilled.
func (b *Bus) first(ctx context.Context, shares []*share, pattern items.Pattern, limit int) (first *share, _ error) {
	var fetching sync.WaitGroup
	for _, s := range shares {
		if len(s.entries) == 0 && s.more {
			fetching.Go(func() { b.refill(ctx, s, pattern, limit) })
		}
	}
	fetching.Wait()
	for _, s := range shares {
		if s.err != nil {
			return nil, s.err
		}
		if len(s.entries) > 0 && (first == nil || s.entries[0].Key < first.entries[0].Key) {
			first = s
		}
	}
	return first, ctx.Err()
}

func (b *Bus) refill(ctx context.Context, s *share, pattern items.Pattern, limit int) {
	var found listing
	if !s.stale {
		found, s.err = listCall.ask(ctx, b, s.seat, listRequest{Pattern: pattern.String(), After: s.after, Limit: limit})
		if s.stale = silent(s.err); s.stale || errors.Is(s.err, errGone) {
			s.err = nil
		}
		b.keep(s.seat, found.Entries, found.Head)
	}
	if s.stale {
		_ = b.Seats.View(b.own, func(r kv.Reader) { // a peer that is leaving has no copies
			found.Entries, found.More = items.ListCopies(r, s.seat, pattern, s.after, limit, time.Now())
		})
	}
	if s.entries, s.more = found.Entries, found.More && len(found.Entries) > 0; s.more {
		s.after = s.entries[len(s.entries)-1].Key
	}
}
