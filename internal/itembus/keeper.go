package itembus

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// newsEvery is the least time between two updates of copies, so that those of busy items skip versions.
	newsEvery = 20 * time.Millisecond
	// keptBehind is how many pages a watch may be ahead of its copies.
	keptBehind = 16
)

// keepers has a goroutine for each seat that this peer has copies from.
type keepers struct {
	mu      sync.Mutex
	all     map[wire.Seat]keeper
	stopped bool
	running sync.WaitGroup
}

// keeper is how one of those is told that there are more copies, and that their owner has answered somebody.
type keeper struct{ grown, reached chan struct{} }

func (k *keepers) of(owner wire.Seat) keeper {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.all[owner]
}

// keep takes copies of what an owner has just given. It does without them if it cannot.
func (b *Bus) keep(owner wire.Seat, entries []items.Entry, head uint64) {
	if len(entries) == 0 || b.Seats.Life(owner) != nil || b.Seats.Admit() != nil {
		return
	}
	signal(b.keepers.of(owner).reached)
	now, lacking, grown := time.Now(), false, false
	_ = b.Seats.View(b.own, func(r kv.Reader) {
		lacking = slices.ContainsFunc(entries, func(e items.Entry) bool { return items.Lacks(r, owner, e, now.Add(-b.Retain/10)) })
	})
	if !lacking {
		return
	}
	for _, e := range entries {
		b.Seats.Prepare(e.Value)
	}
	if b.Seats.Change(b.own, func(s items.Store, _ bool) { grown = items.Keep(s, owner, entries, head, now) }) == nil && grown {
		b.rouse(owner)
	}
}

// keepPages is keep for what a watch has delivered, which thus does not wait for the disk.
func (b *Bus) keepPages(owner wire.Seat, pages <-chan items.Page) {
	for first := range pages {
		entries := slices.Clip(first.Entries)
		for range len(pages) {
			entries = append(entries, (<-pages).Entries...)
		}
		if b.keep(owner, entries, first.Next.Number); len(entries) > len(first.Entries) && len(pages) < keptBehind/2 {
			pause(b.Life, newsEvery)
		}
	}
}

// dropCopy is for a key that its owner has forgotten.
func (b *Bus) dropCopy(owner wire.Seat, key string) {
	held := false
	if _ = b.Seats.View(b.own, func(r kv.Reader) { held = items.CopyOwner(r, key) == owner }); held && b.Seats.Room(true) == nil {
		_ = b.Seats.Change(b.own, func(s items.Store, _ bool) { items.DropCopy(s, owner, key) }) // its keeper would too
	}
}

// rouse has the copies from an owner kept up to date, the newest included.
func (b *Bus) rouse(owner wire.Seat) {
	k := &b.keepers
	k.mu.Lock()
	defer k.mu.Unlock()
	if running, found := k.all[owner]; found || k.stopped {
		signal(running.grown)
		return
	}
	if k.all == nil {
		k.all = map[wire.Seat]keeper{}
	}
	started := keeper{make(chan struct{}, 1), make(chan struct{}, 1)}
	k.all[owner] = started
	k.running.Go(func() {
		for b.keepUp(owner, started); !k.retire(owner); {
			b.keepUp(owner, started)
		}
	})
}

// retire ends a keeper, unless it has been roused meanwhile.
func (k *keepers) retire(owner wire.Seat) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	select {
	case <-k.all[owner].grown:
		return false
	default:
		delete(k.all, owner)
		return true
	}
}

// keepUp returns when there are no copies from the owner left, or this peer's seat no longer runs here.
func (b *Bus) keepUp(owner wire.Seat, k keeper) {
	var news *items.Page
	for {
		var interest items.Interest
		var holds bool
		if b.Seats.Change(b.own, func(s items.Store, _ bool) { interest, holds = items.Refresh(s, owner, news) }) != nil || !holds {
			return
		}
		began := time.Now()
		page, err := b.awaitNews(owner, interest, k.grown)
		for silent(err) {
			select {
			case <-time.After(longestPause):
			case <-k.reached:
			case <-b.Life.Done():
				return
			}
			page, err = b.awaitNews(owner, interest, k.grown)
		}
		switch news = nil; {
		case errors.Is(err, errGone) || page.Gap: // any of them may have been revoked
			b.dropCopies(owner)
		case err == nil:
			news = &page
		case !errors.Is(err, context.Canceled):
			b.Logger.Warn("cannot keep copies of items up to date", "owner", b.name(owner), "error", err)
			pause(b.Life, holdTime)
		}
		if !page.More && !slices.ContainsFunc(page.Entries, func(e items.Entry) bool { return e.Change == api.ItemRevoked }) {
			pause(b.Life, newsEvery-time.Since(began))
		}
	}
}

// awaitNews gives up once the interest is out of date, though not so soon that a growing one gets no answer.
func (b *Bus) awaitNews(owner wire.Seat, interest items.Interest, grown <-chan struct{}) (items.Page, error) {
	ctx, cancel := context.WithCancel(b.Life)
	defer cancel()
	go func() {
		if pause(ctx, newsEvery) {
			select {
			case <-grown:
				cancel()
			case <-ctx.Done():
			}
		}
	}()
	page, err := newsCall.ask(ctx, b, owner, interest)
	if err != nil && ctx.Err() != nil {
		return page, context.Canceled
	}
	return page, err
}

func (b *Bus) dropCopies(owner wire.Seat) {
	for more := true; more; {
		if b.Seats.Change(b.own, func(s items.Store, _ bool) { more = items.DropCopies(s, owner) }) != nil {
			return
		}
	}
}

// keepCopies starts the keepers, and drops the copies that nobody has asked for within the retention.
func (b *Bus) keepCopies() {
	k := &b.keepers
	for {
		var owners []wire.Seat
		_ = b.Seats.View(b.own, func(r kv.Reader) { owners = items.CopyOwners(r) }) // a peer that is leaving has none
		for after, more := "", len(owners) > 0; more; more = after != "" {
			if b.Seats.Change(b.own, func(s items.Store, _ bool) { after = items.DropUnwanted(s, after, time.Now().Add(-b.Retain)) }) != nil {
				break
			}
		}
		for _, owner := range owners {
			b.rouse(owner)
		}
		if !pause(b.Life, max(b.Retain/10, sweepEvery)) {
			break
		}
	}
	k.mu.Lock()
	k.stopped = true
	k.mu.Unlock()
	k.running.Wait()
}
