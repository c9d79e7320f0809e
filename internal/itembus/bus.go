// Package itembus shares items between peers: it passes writes to their owners, serves the logs of the
// seats that run here, follows those of others for watchers, and keeps this peer's copies up to date.
// What is stored, and how that changes, is in package items.
//
// A peer that uses no items sends nothing on their account.
package itembus

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// movePatience is how long a request waits for a seat that is being handed over.
	movePatience = 10 * time.Second
	// What has failed is tried again after a pause that doubles from the first of these to the second.
	shortestPause = 20 * time.Millisecond
	longestPause  = 500 * time.Millisecond

	codeAbsent = "absent"
)

// ErrAbsent says that a seat does not run on the peer that was asked, which has therefore done nothing.
var ErrAbsent = api.Errorf(codeAbsent, "the seat does not run here now")

// Seats are the plain seats that run on this peer.
type Seats interface {
	Running() []wire.Seat
	// Life returns a context that ends when the seat no longer runs here, or nil if it does not now.
	Life(seat wire.Seat) context.Context
	// View reads what has been committed.
	View(seat wire.Seat, read func(kv.Reader)) error
	// Change runs as an event of the seat, and returns once what it wrote is durable.
	Change(seat wire.Seat, change func(store items.Store, adopted bool)) error
	// Prepare is told of a value that is about to be stored.
	Prepare(value []byte)
	// Room refuses a write if the disk has no room for it. One that frees some is refused later than others.
	Room(frees bool) error
	// Admit says why this peer takes on nothing new, if so.
	Admit() error
}

// Config is a bus's surroundings.
type Config struct {
	Life   context.Context // ends when the peer's seats stop
	Seats  Seats
	Repo   cluster.Repo
	Host   *transport.Host
	Retain time.Duration
	Logger hclog.Logger
}

// Bus implements api.ItemSpace. It is safe for concurrent use.
type Bus struct {
	Config
	own       wire.Seat
	directory cluster.ItemDirectory
	hints     hints
	claims    batcher[items.Claim, wire.Seat]
	forwards  sync.Map // by seat, a *batcher[items.Write, outcome]
	served    sync.Map // by seat, a *served
	keepers   keepers
	expiring  chan struct{} // an item was given a short time to live
}

var _ api.ItemSpace = (*Bus)(nil)

// New returns a bus that answers other peers at once.
func New(config Config) *Bus {
	b := &Bus{Config: config, own: config.Repo.Self().Seat, directory: config.Repo.ItemDirectory(), expiring: make(chan struct{}, 1)}
	b.claims.send = func(claims []items.Claim) ([]wire.Seat, error) { return b.directory.Claim(b.Life, claims) }
	writeCall.serve(b)
	getCall.serve(b)
	listCall.serve(b)
	readCall.serve(b)
	newsCall.serve(b)
	return b
}

// Run does the bus's background work, until the peer's seats stop.
func (b *Bus) Run() {
	var tasks sync.WaitGroup
	tasks.Go(b.sweepLogs)
	tasks.Go(b.tendClaims)
	tasks.Go(b.keepCopies)
	tasks.Wait()
}

// A call is a request to the peer that runs a seat.
type call[Request, Reply any] struct {
	name   string
	handle func(b *Bus, ctx context.Context, from transport.PeerID, seat wire.Seat, request Request) (Reply, error)
}

type addressed[Request any] struct {
	Seat    wire.Seat `cbor:"1,keyasint"`
	Request Request   `cbor:"2,keyasint"`
}

func (c call[Request, Reply]) serve(b *Bus) {
	transport.Serve(b.Host, c.name, func(ctx context.Context, from transport.PeerID, a addressed[Request]) (Reply, error) {
		return c.answer(ctx, b, from, a)
	})
}

func (c call[Request, Reply]) answer(ctx context.Context, b *Bus, from transport.PeerID, a addressed[Request]) (none Reply, _ error) {
	if a.Seat.Mirrored() || b.Seats.Life(a.Seat) == nil {
		return none, ErrAbsent
	}
	return c.handle(b, ctx, from, a.Seat, a.Request)
}

// errGone says that a seat was lost or has retired, and owns nothing any more.
var errGone = errors.New("the seat is gone")

// ask waits for a seat that is moving, and for no peer that is out of reach.
func (c call[Request, Reply]) ask(ctx context.Context, b *Bus, seat wire.Seat, request Request) (reply Reply, err error) {
	for began := time.Now(); ; {
		switch host, placed := b.Repo.Host(seat); {
		case !placed && b.Repo.Chart().Gone(seat):
			return reply, errGone
		case !placed: // it is newer than this peer's chart
			err = ErrAbsent
		case host.ID == b.Host.ID():
			reply, err = c.answer(ctx, b, host.ID, addressed[Request]{seat, request})
		default:
			reply, err = transport.Ask[Reply](ctx, b.Host, host.ID, c.name, addressed[Request]{seat, request})
		}
		if !hasCode(err, codeAbsent) {
			return reply, err
		}
		if time.Since(began) > movePatience || b.Life.Err() != nil || !pause(ctx, shortestPause) {
			return reply, errors.Join(transport.ErrUnreachable, transport.ErrUnsent)
		}
	}
}

func hasCode(err error, code string) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == code
}

// silent reports whether an error means that the owner is out of reach, or is stopping.
func silent(err error) bool {
	return errors.Is(err, transport.ErrUnreachable) || hasCode(err, api.CodeUnavailable)
}

// name returns that of the peer which runs a seat, or did last.
func (b *Bus) name(seat wire.Seat) string {
	if host, placed := b.Repo.Host(seat); placed {
		return host.Name
	}
	if loss, lost := b.Repo.Chart().Loss(seat); lost {
		return loss.Host
	}
	return "another peer"
}

// item shows an entry to users.
func item(e items.Entry, owner string) api.Item {
	shown := api.Item{Key: e.Key, Value: e.Value, Version: e.Version, Owner: owner, Updated: time.Unix(0, e.Time).UTC()}
	if e.Value == nil {
		shown.Value = value.Null
	}
	if e.Expires != 0 {
		shown.Expires = time.Unix(0, e.Expires).UTC()
	}
	return shown
}

// pause reports whether the context has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// backoff paces the tries at something that fails.
type backoff time.Duration

func (b *backoff) pause(ctx context.Context) bool {
	*b = backoff(min(max(2*time.Duration(*b), shortestPause), longestPause))
	return pause(ctx, time.Duration(*b))
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
