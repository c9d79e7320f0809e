package node

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/courier"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/driver"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// movePatience is how long a request waits for a seat that is moving. A takeover is quicker.
	movePatience = 10 * time.Second
	movePoll     = 20 * time.Millisecond
	// codeAbsent tells another peer that its request was not run here. Users never see it.
	codeAbsent = "absent"

	outcomeUnknown = ", so it is not known whether the request took effect; one with a key is safe to repeat"
)

var (
	errStopping = api.Errorf(api.CodeUnavailable, "the peer is stopping; ask another, or this one after its restart")
	errAbsent   = api.Errorf(codeAbsent, "the seat does not run here now")
	errMoved    = api.Errorf(api.CodeUnavailable, "the peer's work was taken over meanwhile"+outcomeUnknown)
	errCutShort = api.Errorf(api.CodeUnavailable, "the peer stopped meanwhile"+outcomeUnknown)
)

// hosted is a seat that runs on this peer.
type hosted struct {
	seat    wire.Seat
	volume  kv.Volume
	courier *courier.Courier
	life    context.Context // ends when it no longer runs here
	end     context.CancelFunc

	endedWalk, journalWalk walk // only the sweep touches them
}

// hosting is replaced, never changed, and only by the driver's effects.
type hosting struct {
	atomic.Pointer[map[wire.Seat]*hosted]
}

func (h *hosting) get(seat wire.Seat) *hosted { return (*h.Load())[seat] }

func (h *hosting) all() []*hosted { return slices.Collect(maps.Values(*h.Load())) }

// startSeats runs the peer's seats, and connects them to the network, the services and the replica.
func (p *peer) startSeats(ctx context.Context) error {
	var end context.CancelFunc
	p.life, end = context.WithCancel(context.Background())
	p.hosting.Store(&map[wire.Seat]*hosted{})
	p.volumes = datadir.OpenVolumes(p.db)
	p.volumes.Update = p.update
	p.links = p.host.Links(&sessions{p: p})
	p.openItems()
	p.openDatabases()
	p.serveQueries()
	p.serveCheckups()
	p.serveActivity()
	p.watchCongestion()
	config := seats.Config{Self: p.repo.Self().Peer, Chart: p.repo.Chart(), World: world{p}, Nonce: rand.Uint64(), MaxBacklog: p.config.MaxBacklog}
	config.Services, config.Triggers = p.registry.provided()
	go func() {
		p.failure = p.driver.Run(driver.Config{Host: config, Store: measuredStore{p.volumes, p.telemetry}, Effects: p.effects})
		if p.failure != nil {
			p.log.Error("stopping, so as to acknowledge nothing that is not stored", "error", p.failure)
		}
		for _, interrupt := range p.runs {
			interrupt()
		}
		end()
		close(p.stopped)
	}()
	p.onClose(func() error {
		p.driver.Stop()
		<-p.stopped
		p.links.Close()
		p.tasks.Wait()
		return p.failure
	})
	for p.hosting.get(p.plainSeat()) == nil && !p.leaving() {
		if !pause(ctx, time.Millisecond) {
			return ctx.Err()
		}
		if p.life.Err() != nil {
			return p.failure
		}
	}
	return nil
}

func (p *peer) plainSeat() wire.Seat { return p.repo.Self().Seat }

func (p *peer) leaving() bool {
	self, member := p.repo.Chart().Member(p.repo.Self().Peer)
	return self.Leaving || !member
}

// noteHosted takes the news that a seat has begun to run here, or has ceased to.
func (p *peer) noteHosted(news seats.Hosted) {
	all := maps.Clone(*p.hosting.Load())
	placement, _ := p.repo.Chart().Placement(news.Seat)
	if old := all[news.Seat]; old != nil {
		old.end()
		delete(all, news.Seat)
		if host, moved := p.repo.Host(news.Seat); moved {
			if host.ID != p.host.ID() {
				delete(p.adopted, news.Seat)
			}
			p.log.Info("another peer has taken over a seat", "seat", news.Seat, "peer", host.Name)
		}
	}
	if news.Volume != 0 {
		s := &hosted{seat: news.Seat, volume: news.Volume}
		s.life, s.end = context.WithCancel(p.life)
		s.courier = courier.New(s.seat, p.repo.Arbiter(), func(reply locks.Reply) {
			p.driver.Tell(s.seat, func(e *engine.Engine) { e.Arbitrated(reply) })
		}, p.log.Named("locks"))
		p.tasks.Go(func() { s.courier.Run(s.life) })
		if all[s.seat] = s; placement.Adopted {
			p.countTakeover(s.seat)
			p.log.Info("running the instances of another peer's seat", "seat", s.seat, "from", placement.OriginName)
		}
	}
	p.hosting.Store(&all)
}

// do runs an event in a seat's engine, and returns once what it did is durable.
func (p *peer) do(ctx context.Context, seat wire.Seat, event func(*engine.Engine)) error {
	var ran atomic.Bool
	err := p.driver.Do(ctx, seat, func(e *engine.Engine) {
		ran.Store(true)
		event(e)
	})
	switch stopped := errors.Is(err, driver.ErrStopped) || err != nil && p.life.Err() != nil; {
	case stopped && ran.Load():
		return errCutShort
	case stopped:
		return errStopping
	case errors.Is(err, seats.ErrAbsent):
		return errAbsent
	case errors.Is(err, seats.ErrMoved):
		return errMoved
	default:
		return err
	}
}

// peek reads a seat's store here. That of a mirrored seat may be ahead of its standby, or superseded.
func (p *peer) peek(seat wire.Seat, read func(kv.Reader)) error {
	s, present := p.hosting.get(seat), false
	if s == nil {
		return errAbsent
	}
	err := p.volumes.View(func(disk kv.Disk) {
		store := disk.Reader(s.volume)
		if _, err := mirror.ReadLabel(store); err == nil { // or it was dropped a moment ago
			present = true
			read(store)
		}
	})
	switch {
	case errors.Is(err, bolterrors.ErrDatabaseNotOpen):
		return errStopping
	case err == nil && !present:
		return errAbsent
	}
	return err
}

// view is peek, and then makes sure that what it read will hold after any takeover.
func (p *peer) view(ctx context.Context, seat wire.Seat, read func(kv.Reader)) error {
	if err := p.peek(seat, read); err != nil || !seat.Mirrored() {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, standbyPatience)
	defer cancel()
	if p.do(ctx, seat, func(*engine.Engine) {}) != nil {
		return errAbsent
	}
	return nil
}

// standbyPatience is how long a read waits for a standby that may have just died.
const standbyPatience = 2 * time.Second

func refusedAs(err error, code string) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == code
}

// pause waits, and reports whether the context has lasted.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
