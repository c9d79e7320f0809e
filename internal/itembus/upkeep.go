package itembus

import (
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const sweepEvery = time.Second

// sweepLogs revokes items as they expire, and drops the versions that are past the retention.
func (b *Bus) sweepLogs() {
	for pause(b.Life, shortestPause) {
		next := time.Now().Add(sweepEvery)
		for _, seat := range b.Seats.Running() {
			if due := b.sweep(seat); !due.IsZero() && due.Before(next) {
				next = due
			}
		}
		select {
		case <-time.After(time.Until(next) - shortestPause):
		case <-b.expiring:
		case <-b.Life.Done():
		}
	}
}

// sweep does what is due when it is called, and returns when the next item expires, if any does.
func (b *Bus) sweep(seat wire.Seat) (due time.Time) {
	for now := time.Now(); ; {
		var expires, aged bool
		err := b.Seats.View(seat, func(r kv.Reader) {
			due, expires = items.NextExpiry(r)
			aged = items.Aged(r, now.Add(-b.Retain))
		})
		if err != nil || !aged && (!expires || due.After(now)) {
			return due
		}
		if _, err := b.change(seat, func(log *items.Log, _ items.Store, _ bool) {
			log.Expire()
			log.Sweep(now.Add(-b.Retain))
		}); err != nil {
			return time.Time{} // the seat has moved, or the peer is stopping
		}
	}
}

// tendClaims keeps the directory in step with the logs. It stands apart from the sweep, which needs no backbone.
func (b *Bus) tendClaims() {
	for more := true; more; more = pause(b.Life, sweepEvery) {
		for _, seat := range b.Seats.Running() {
			if err := errors.Join(b.restate(seat), b.release(seat)); err != nil {
				b.Logger.Debug("cannot tell the backbone which keys this peer owns", "error", err)
			}
		}
	}
}

func withSeat(claims []items.Claim, seat wire.Seat) []items.Claim {
	for i := range claims {
		claims[i].Seat = seat
	}
	return claims
}

func (b *Bus) release(seat wire.Seat) error {
	for {
		var claims []items.Claim
		if err := b.Seats.View(seat, func(r kv.Reader) { claims = items.Releases(r) }); err != nil || len(claims) == 0 {
			return err
		}
		if err := b.directory.Release(b.Life, withSeat(claims, seat)); err != nil {
			return err
		}
		if _, err := b.change(seat, func(log *items.Log, _ items.Store, _ bool) { log.Released(claims) }); err != nil {
			return err
		}
	}
}

// restate claims a log's keys again, from a directory that may have lost them.
func (b *Bus) restate(seat wire.Seat) error {
	for era, after := b.directory.Era(), ""; ; {
		var claims []items.Claim
		if err := b.Seats.View(seat, func(r kv.Reader) { claims = items.Unstated(r, era, after) }); err != nil || len(claims) == 0 && after == "" {
			return err
		}
		if len(claims) == 0 {
			_, err := b.change(seat, func(log *items.Log, _ items.Store, _ bool) { log.Stated(era) })
			return err
		}
		holders, err := b.directory.Claim(b.Life, withSeat(claims, seat))
		for i, holder := range holders {
			if key := claims[i].Key; holder != seat && holder != 0 && err == nil {
				b.Logger.Warn("giving up an item that another peer has published since the backbone was recovered", "key", key, "owner", b.name(holder))
				_, err = b.change(seat, func(log *items.Log, _ items.Store, _ bool) { log.Forfeit(key) })
			}
		}
		if err != nil {
			return err
		}
		after = claims[len(claims)-1].Key
	}
}
