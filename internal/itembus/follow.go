package itembus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// pulseEvery is the longest time between two deliveries, so that a client can tell a quiet watch from a dead one.
	pulseEvery = 15 * time.Second
	// chartLag is how many joins a peer may have yet to hear of.
	chartLag = 64
)

var errStopping = api.Errorf(api.CodeUnavailable, "the peer is stopping; go on at another, or at this one after its restart")

// WatchItems implements api.ItemSpace.
func (b *Bus) WatchItems(ctx context.Context, watch api.ItemWatch, deliver func([]api.ItemEvent) error) error {
	pattern, err := items.ParsePattern(watch.Pattern)
	if err != nil {
		return err
	}
	cursor := items.NewCursor(b.Repo.Cluster(), pattern, !watch.OnlyChanges, time.Now())
	if watch.After != "" {
		if cursor, err = items.ParseID(watch.After, b.Repo.Cluster(), pattern); err != nil {
			return err
		}
	}
	if len(cursor.Places) > int(b.Repo.Chart().LastPlain)+chartLag { // each would cost a goroutine
		return api.Errorf(api.CodeInvalid, "the id names more owners than the cluster has had peers; watch without it")
	}
	return b.follow(ctx, &follower{pattern: pattern, cursor: cursor, ids: true}, func(events []api.ItemEvent, _ items.Cursor) error { return deliver(events) })
}

// Follow is WatchItems for a caller that stores the cursor. Its events have no ids, and the cursor that is
// delivered with them is valid only during that call.
func (b *Bus) Follow(ctx context.Context, pattern items.Pattern, from items.Cursor, deliver func([]api.ItemEvent, items.Cursor) error) error {
	return b.follow(ctx, &follower{pattern: pattern, cursor: from.Carried(b.Repo.Cluster())}, deliver)
}

// follower merges the logs of a pattern's owners. One goroutine asks the directory who those are, and one for
// each reads its log. They change the follower only through its inbox.
type follower struct {
	*Bus
	pattern items.Pattern
	cursor  items.Cursor
	ids     bool

	ctx    context.Context
	tasks  sync.WaitGroup
	inbox  chan func()
	events []api.ItemEvent

	// Both have the seats whose logs are being read, and 0 for the directory.
	awaited map[wire.Seat]bool // it has neither caught up with them nor failed to
	silent  map[wire.Seat]bool
	told    *api.WatchStatus
}

func (b *Bus) follow(ctx context.Context, f *follower, deliver func([]api.ItemEvent, items.Cursor) error) error {
	var cancel context.CancelFunc
	f.ctx, cancel = context.WithCancel(ctx)
	defer f.tasks.Wait()
	defer cancel()
	f.Bus, f.inbox, f.awaited, f.silent = b, make(chan func()), map[wire.Seat]bool{0: true}, map[wire.Seat]bool{}
	places := f.cursor.Places
	f.cursor.Places = map[wire.Seat]items.Place{}
	for seat, place := range places {
		f.add(seat, place)
	}
	query := cluster.OwnersQuery{Pattern: f.pattern.String(), New: f.cursor.Start == nil, Since: f.cursor.Index}
	f.tasks.Go(func() { f.findOwners(query) })
	pulse := time.NewTicker(pulseEvery)
	defer pulse.Stop()
	for {
		select {
		case change := <-f.inbox:
			change()
		case <-pulse.C:
		case <-ctx.Done():
			return ctx.Err()
		case <-b.Life.Done():
			return errStopping
		}
		// A watch says nothing until it has its places, so that whoever hears from it misses no later change.
		if f.tellStatus(); len(f.events) == 0 && f.told == nil {
			continue
		}
		if len(f.events) == 0 {
			f.emit(api.ItemEvent{})
		}
		if err := deliver(f.events, f.cursor); err != nil {
			return err
		}
		f.events = nil
	}
}

func (f *follower) post(change func()) bool {
	select {
	case f.inbox <- change:
		return true
	case <-f.ctx.Done():
		return false
	}
}

func (f *follower) emit(event api.ItemEvent) {
	if f.ids {
		event.ID = f.cursor.ID()
	}
	f.events = append(f.events, event)
}

func (f *follower) gap(format string, args ...any) {
	f.emit(api.ItemEvent{Gap: &api.ItemGap{Change: api.ItemsMissed, Message: fmt.Sprintf(format, args...)}})
}

// heard notes how a seat, or the directory, has answered.
func (f *follower) heard(seat wire.Seat, reached, caughtUp bool) {
	if delete(f.silent, seat); !reached {
		f.silent[seat] = true
	}
	if !reached || caughtUp {
		delete(f.awaited, seat)
	}
}

func (f *follower) tellStatus() {
	if f.told == nil && len(f.awaited) > 0 {
		return
	}
	status := api.WatchStatus{Partial: f.silent[0], Unreachable: []string{}}
	for seat := range f.silent {
		if seat != 0 {
			status.Unreachable = append(status.Unreachable, f.name(seat))
		}
	}
	slices.Sort(status.Unreachable)
	status.Unreachable = slices.Compact(status.Unreachable)
	if f.told == nil || f.told.Partial != status.Partial || !slices.Equal(f.told.Unreachable, status.Unreachable) {
		f.told = &status
		f.emit(api.ItemEvent{Status: &status})
	}
}

func (f *follower) add(seat wire.Seat, place items.Place) {
	if _, known := f.cursor.Places[seat]; !known && seat != 0 {
		f.cursor.Places[seat], f.awaited[seat] = place, true
		f.tasks.Go(func() { f.read(seat, place) })
	}
}

func (f *follower) findOwners(query cluster.OwnersQuery) {
	for retry, failing := backoff(0), false; f.ctx.Err() == nil; {
		found, err := f.directory.Owners(f.ctx, query, glancePatience)
		if query.Hold = err == nil; err == nil {
			query.New, query.Since, retry, failing = true, found.Index, 0, false
			f.post(func() { f.takeOwners(found) })
			continue
		}
		if !failing {
			f.post(f.lackOwners)
		}
		failing = retry.pause(f.ctx)
	}
}

func (f *follower) takeOwners(found items.Owners) {
	for _, seat := range slices.Sorted(maps.Keys(found.Seats)) {
		f.add(seat, *cmp.Or(f.cursor.Start, &items.Place{Number: found.Seats[seat]}))
	}
	f.cursor.Start, f.cursor.Index = nil, found.Index
	if f.heard(0, true, true); found.Gap {
		f.gap("changes may have been missed: some items were published and are gone again, for longer than the retention or with a removed peer")
	}
}

// lackOwners lets a watch that begins with no backbone in reach make do with the owners that this peer knows.
func (f *follower) lackOwners() {
	if f.heard(0, false, false); f.cursor.Start != nil {
		for _, seat := range f.knownOwners() {
			f.add(seat, *f.cursor.Start)
		}
	}
}

func (f *follower) read(seat wire.Seat, place items.Place) {
	request := readRequest{Pattern: f.pattern.String(), Place: place}
	delivered := make(chan items.Page, keptBehind)
	defer close(delivered)
	f.tasks.Go(func() { f.keepPages(seat, delivered) })
	var current time.Time // when it last had all of the log
	for retry, failing := backoff(0), false; f.ctx.Err() == nil; {
		page, err := readCall.ask(f.ctx, f.Bus, seat, request)
		switch request.Hold = err == nil && !page.More; {
		case errors.Is(err, errGone):
			f.post(func() { f.loseLog(seat, time.Since(current) < f.Retain+holdTime) })
			return
		case err != nil:
			if !failing {
				f.post(func() { f.heard(seat, false, false) })
			}
			failing = retry.pause(f.ctx)
		case f.post(func() { f.takePage(seat, page) }):
			if request.Place, retry, failing = page.Next, 0, false; !page.More {
				current = time.Now()
			}
			delivered <- page
		}
	}
}

func (f *follower) takePage(seat wire.Seat, page items.Page) {
	owner := f.name(seat)
	if f.heard(seat, true, page.Next.Stage == items.Following); page.Gap {
		f.gap("changes may have been missed: %s has dropped some that are older than its retention; "+
			"the last version of each of its items follows, but no word of those that it revoked then", owner)
	}
	for i, e := range page.Entries {
		f.cursor.Places[seat] = page.PlaceAfter(i)
		f.emit(api.ItemEvent{Change: &api.ItemChange{Item: item(e, owner), Change: e.Change, Present: page.Present}})
	}
	f.cursor.Places[seat] = page.Next
}

// loseLog takes the end of a seat. One retires only when its last entry is past the retention.
func (f *follower) loseLog(seat wire.Seat, followed bool) {
	delete(f.cursor.Places, seat)
	f.heard(seat, true, true)
	if _, lost := f.Repo.Chart().Loss(seat); lost {
		f.gap("the items that %s owned are gone with that peer, which was removed; their keys are free, and begin again at version 1", f.name(seat))
	} else if !followed {
		f.gap("changes may have been missed: the items of a peer that has left are gone, for longer than the retention")
	}
}
