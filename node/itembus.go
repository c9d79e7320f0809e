package node

import (
	"context"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/itembus"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/trigger"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// placePatience is how long a registration waits for its triggers to find their places in the owners' logs.
// One that has not by then goes by the time of its registration.
const placePatience = 3 * time.Second

// openItems comes before the seats run, since a call that they resume may be one of a built-in service.
func (p *peer) openItems() {
	p.items = itembus.New(itembus.Config{
		Life: p.life, Seats: itemSeats{p}, Repo: p.repo, Host: p.host, Retain: p.config.Retain, Logger: p.log.Named("items"),
	})
	p.ItemSpace = p.items
}

// itemSeats implements itembus.Seats.
type itemSeats struct{ p *peer }

func (s itemSeats) Running() (seats []wire.Seat) {
	for seat := range *s.p.hosting.Load() {
		if !seat.Mirrored() {
			seats = append(seats, seat)
		}
	}
	return seats
}

func (s itemSeats) Life(seat wire.Seat) context.Context {
	if running := s.p.hosting.get(seat); running != nil && running.life.Err() == nil {
		return running.life
	}
	return nil
}

func (s itemSeats) View(seat wire.Seat, read func(kv.Reader)) error {
	return forBus(s.p.peek(seat, read))
}

func (s itemSeats) Change(seat wire.Seat, change func(items.Store, bool)) error {
	return forBus(s.p.do(s.p.life, seat, func(e *engine.Engine) { e.Items(change) }))
}

func forBus(err error) error {
	if refusedAs(err, codeAbsent) {
		return itembus.ErrAbsent
	}
	return err
}

func (s itemSeats) Prepare(value []byte) { s.p.volumes.Stage(value) }

func (s itemSeats) Room(frees bool) error {
	if frees {
		return s.p.space.Refusal(datadir.Full)
	}
	return s.p.space.Refusal(datadir.Low)
}

func (s itemSeats) Admit() error { return s.p.admit() }

// itemsAtStake counts the keys that would be lost with some seats.
func (p *peer) itemsAtStake(ctx context.Context, lost []wire.Seat) (keys int, known bool) {
	counts, err := p.repo.ItemDirectory().Counts(ctx)
	for _, seat := range lost {
		keys += counts[seat]
	}
	return keys, err == nil
}

// itemFeed implements trigger.ItemFeed.
type itemFeed struct {
	*feed
	placed func()
}

func (f itemFeed) NewCursor(pattern items.Pattern) items.Cursor {
	return items.NewCursor(f.peer.repo.Cluster(), pattern, false, time.Now())
}

func (f itemFeed) FollowItems(ctx context.Context, pattern items.Pattern, from items.Cursor, deliver func([]api.ItemEvent, items.Cursor) error) error {
	if from.Start == nil { // it has its places from an earlier run
		f.placed()
	}
	return f.peer.items.Follow(ctx, pattern, from, func(events []api.ItemEvent, cursor items.Cursor) error {
		defer f.placed()
		return deliver(events, cursor)
	})
}

// forSource returns the feed as a trigger's source needs it.
func (f *feed) forSource(t *trigger.Trigger) trigger.Feed {
	if t.Kind != trigger.ItemKind && t.Kind != trigger.MatchKind && t.Kind != trigger.ChangesKind {
		return f
	}
	if f.placed = make(chan struct{}); t.Kind == trigger.ChangesKind {
		return changesFeed{f, new(sync.Once)}
	}
	placed := sync.OnceFunc(func() { close(f.placed) })
	if t.Kind == trigger.MatchKind {
		return matchFeed{f, placed}
	}
	return itemFeed{f, placed}
}

// awaitPlaces returns once the triggers on items, matches and changes will see every later change, or after a moment.
func (p *peer) awaitPlaces(added blocks) {
	ctx, cancel := context.WithTimeout(p.life, placePatience)
	defer cancel()
	for name := range added.triggers {
		if f := p.sources.feed(name); f != nil && f.placed != nil {
			select {
			case <-f.placed:
			case <-ctx.Done():
			}
		}
	}
}
