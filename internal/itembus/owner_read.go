package itembus

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// holdTime is how long an owner keeps a reader waiting for whom it has nothing.
	holdTime = 20 * time.Second
	// landingTime is how long a read waits to hear that what it saw is durable, before it asks.
	landingTime = 5 * time.Millisecond
)

var (
	getCall  = call[string, listing]{"items.get", (*Bus).serveGet}
	listCall = call[listRequest, listing]{"items.list", (*Bus).serveList}
	readCall = call[readRequest, items.Page]{"items.read", (*Bus).serveRead}
	newsCall = call[items.Interest, items.Page]{"items.news", (*Bus).serveNews}
)

// listing has the last versions of some keys, as of Head.
type listing struct {
	Entries []items.Entry `cbor:"1,keyasint,omitempty"`
	Head    uint64        `cbor:"2,keyasint,omitempty"`
	More    bool          `cbor:"3,keyasint,omitempty"`
	Absent  bool          `cbor:"4,keyasint,omitempty"` // of a get: it is revoked, or by the owner's clock its time is up
}

type listRequest struct {
	Pattern string `cbor:"1,keyasint"`
	After   string `cbor:"2,keyasint,omitempty"`
	Limit   int    `cbor:"3,keyasint"`
}

type readRequest struct {
	Pattern string      `cbor:"1,keyasint"`
	Place   items.Place `cbor:"2,keyasint"`
	Hold    bool        `cbor:"3,keyasint,omitempty"`
}

// view reads a seat's log, and returns once what it saw is durable. The store shows a commit just before
// its last sync, and a power cut could then have numbers given out twice.
func (b *Bus) view(ctx context.Context, seat wire.Seat, read func(kv.Reader)) (head uint64, err error) {
	if err = b.Seats.View(seat, func(r kv.Reader) { head = items.Head(r); read(r) }); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, landingTime)
	defer cancel()
	if !b.serving(seat).await(ctx, head) {
		_, err = b.change(seat, func(*items.Log, items.Store, bool) {})
	}
	return head, err
}

func (b *Bus) serveGet(ctx context.Context, from transport.PeerID, seat wire.Seat, key string) (found listing, err error) {
	found.Head, err = b.view(ctx, seat, func(r kv.Reader) {
		if e, owned := items.Last(r, key); owned {
			found.Entries, found.Absent = []items.Entry{e}, !e.Present(time.Now())
		}
	})
	b.lend(from, seat, found)
	return found, err
}

func (b *Bus) serveList(ctx context.Context, from transport.PeerID, seat wire.Seat, request listRequest) (found listing, _ error) {
	pattern, err := items.ParsePattern(request.Pattern)
	if err != nil {
		return found, err
	}
	found.Head, err = b.view(ctx, seat, func(r kv.Reader) {
		found.Entries, found.More = items.List(r, pattern, request.After, max(1, request.Limit), time.Now())
	})
	b.lend(from, seat, found)
	return found, err
}

func (b *Bus) lend(to transport.PeerID, seat wire.Seat, found listing) {
	if to != b.Host.ID() {
		b.serving(seat).lend(to, found.Entries)
	}
}

func (b *Bus) serveRead(ctx context.Context, _ transport.PeerID, seat wire.Seat, request readRequest) (items.Page, error) {
	pattern, err := items.ParsePattern(request.Pattern)
	if err != nil {
		return items.Page{}, err
	}
	return b.page(ctx, seat, request.Place, request.Hold, func(r kv.Reader, at items.Place) items.Page { return items.Read(r, pattern, at) })
}

func (b *Bus) serveNews(ctx context.Context, from transport.PeerID, seat wire.Seat, interest items.Interest) (items.Page, error) {
	defer b.serving(seat).hold(from, interest)()
	return b.page(ctx, seat, items.Place{Number: interest.Number}, true, func(r kv.Reader, at items.Place) items.Page {
		interest.Number = at.Number
		return items.News(r, interest)
	})
}

// page reads on until it has something to tell. With hold, it waits a while for that at the end of the log.
func (b *Bus) page(ctx context.Context, seat wire.Seat, at items.Place, hold bool, read func(kv.Reader, items.Place) items.Page) (page items.Page, err error) {
	life := b.Seats.Life(seat)
	if life == nil {
		return page, ErrAbsent
	}
	ctx, cancel := context.WithTimeout(ctx, holdTime)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	for {
		if _, err = b.view(ctx, seat, func(r kv.Reader) { page = read(r, at) }); err != nil || len(page.Entries) > 0 || page.Gap || ctx.Err() != nil {
			return page, err
		}
		if at = page.Next; !page.More && (!hold || !b.serving(seat).await(ctx, at.Number+1)) {
			return page, nil
		}
	}
}
