package itembus

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	maxTTL = 100 * 365 * 24 * time.Hour
	// maxHops bounds the owners that a request is sent to. Each after the second takes another race.
	maxHops = 8
)

// PutItem implements api.ItemSpace.
func (b *Bus) PutItem(ctx context.Context, w api.ItemWrite) (api.Item, error) {
	if len(w.Value) == 0 {
		return api.Item{}, api.Errorf(api.CodeInvalid, "the item %.200q needs a value; any JSON will do, null too", w.Key)
	}
	return b.write(ctx, items.Write{Key: w.Key, Value: w.Value, TTL: w.TTL, IfVersion: w.IfVersion, Once: w.IdempotencyKey})
}

// RevokeItem implements api.ItemSpace.
func (b *Bus) RevokeItem(ctx context.Context, w api.ItemWrite) (api.Item, error) {
	return b.write(ctx, items.Write{Key: w.Key, IfVersion: w.IfVersion, Once: w.IdempotencyKey})
}

func check(w items.Write) error {
	switch excess := value.Check(w.Value); {
	case excess != nil:
		return api.Errorf(api.CodeTooLarge, "the value of the item %.200q: %v", w.Key, excess)
	case w.TTL < 0 || w.TTL > maxTTL:
		return api.Errorf(api.CodeInvalid, "a time to live must be above zero and at most 100 years, not %s", w.TTL)
	case len(w.Once) > items.MaxKey:
		return api.Errorf(api.CodeTooLarge, "the idempotency key has %d bytes, and the limit is %d", len(w.Once), items.MaxKey)
	case strings.Contains(w.Once, "\x00"):
		return api.Errorf(api.CodeInvalid, "the idempotency key must be text, and has a byte 0")
	}
	return items.CheckKey(w.Key)
}

func (b *Bus) write(ctx context.Context, w items.Write) (api.Item, error) {
	if err := check(w); err != nil {
		return api.Item{}, err
	}
	// Sure says that the seat need not be doubted if it lacks the key: it may claim it, or there is no item.
	seat, sure := b.recall(w.Key), false
	if seat == 0 && w.Creates() && b.Seats.Admit() == nil {
		seat, sure = b.own, true // a claim tells who has the key, if another does
	}
	for range maxHops {
		var err error
		if seat == 0 {
			if seat, err = b.ownerFor(ctx, w); err != nil {
				return api.Item{}, err
			}
			sure = true
		}
		out, err := b.send(ctx, seat, w, sure && w.Creates())
		switch {
		case errors.Is(err, transport.ErrUnsent) && !sure && b.moved(ctx, w.Key, seat), errors.Is(err, errGone):
		case err != nil:
			return api.Item{}, b.explain(w.Key, seat, err)
		case out.Owned && out.Refusal != nil:
			b.hints.set(w.Key, seat)
			return api.Item{}, out.Refusal
		case out.Owned:
			b.hints.set(w.Key, seat)
			if out.Made.Value == nil && out.Made.Change != api.ItemRevoked {
				out.Made.Value = w.Value
			}
			return item(out.Made, b.name(seat)), nil
		case sure && !w.Creates():
			return api.Item{}, w.Refusal(0)
		}
		b.hints.set(w.Key, 0)
		seat, sure = out.Holder, false
	}
	return api.Item{}, api.Errorf(api.CodeUnavailable, "nothing was changed: the item %q is changing hands; try again", w.Key)
}

// ownerFor returns the seat that has a write's key, or that is to claim it.
func (b *Bus) ownerFor(ctx context.Context, w items.Write) (wire.Seat, error) {
	switch owner, err := b.lookup(ctx, w.Key, lookupPatience); {
	case err != nil || owner != 0:
		return owner, err
	case !w.Creates():
		return 0, w.Refusal(0)
	}
	return b.own, b.Seats.Admit()
}

// moved reports whether the directory has another owner for a key than the one that this peer recalls.
func (b *Bus) moved(ctx context.Context, key string, recalled wire.Seat) bool {
	owner, err := b.lookup(ctx, key, glancePatience)
	return err == nil && owner != recalled
}

func (b *Bus) explain(key string, owner wire.Seat, err error) error {
	switch {
	case errors.Is(err, transport.ErrUnsent):
		return api.Errorf(api.CodeUnavailable, "nothing was changed: the item %q is owned by %s, which is out of reach; "+
			"start that peer, or if it is gone for good, free its keys with `osiris peer remove %[2]s`", key, b.name(owner))
	case errors.Is(err, transport.ErrUnreachable):
		return api.Errorf(api.CodeUnavailable, "%s, which owns the item %q, did not answer, so it is not known whether the item was changed; "+
			"a request with an idempotency key or an expected version is safe to repeat", b.name(owner), key)
	}
	return err
}

// send passes a write to a seat. One that may wait for the backbone or for holders of copies goes alone.
func (b *Bus) send(ctx context.Context, seat wire.Seat, w items.Write, mayClaim bool) (outcome, error) {
	if mayClaim || w.Value == nil {
		outcomes, err := writeCall.ask(ctx, b, seat, writes{Writes: []items.Write{w}, MayClaim: mayClaim})
		if len(outcomes) != 1 {
			return outcome{}, err
		}
		return outcomes[0], err
	}
	forward, made := b.forwards.Load(seat)
	if !made {
		forward, _ = b.forwards.LoadOrStore(seat, &batcher[items.Write, outcome]{send: func(batch []items.Write) ([]outcome, error) {
			return writeCall.ask(b.Life, b, seat, writes{Writes: batch})
		}})
	}
	return forward.(*batcher[items.Write, outcome]).do(ctx, w, len(w.Value))
}
