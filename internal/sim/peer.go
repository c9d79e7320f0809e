package sim

import (
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// shortestTurn lets time pass for a peer that always has more to do.
const shortestTurn = 100 * time.Microsecond

// peer drives one host as package driver does.
type peer struct {
	*cluster
	id       seating.Peer
	name     string
	disk     kv.MemoryDisk
	copies   []*seatCopy // the volumes of its disk
	known    edition     // the chart that it has stored
	world    *world
	offers   []offer
	triggers []engine.Trigger
	sessions map[*peer]*session
	appended map[wire.Seat]straggler
	life     *life // nil while it is down
	dead     bool  // it never starts again

	skew         time.Duration
	setBackAt    time.Time
	mutedUntil   map[*peer]time.Time // what it sends to these is lost
	adriftUntil  time.Time           // it cannot reach the backbone
	stalledUntil time.Time           // its disk finishes no commit
	brokenUntil  time.Time           // its services are unavailable
}

// life is what a peer loses when it stops.
type life struct {
	host       *seats.Host
	inbox      []func(*seats.Host)
	committing []kv.Change // that is not on the disk yet
	committed  bool        // and the host has not been told
	wakeAt     time.Time
	frozen     bool
	draining   bool
	closed     bool

	hosted   map[wire.Seat]*hosted
	mirror   wire.Seat // the last mirrored seat of its own that it has run
	running  map[uint64]*attempt
	paced    map[string]time.Time // when each service last started a call
	requests []*request
	errands  map[any]bool
}

// hosted is a seat that has run in this life.
type hosted struct {
	seat    wire.Seat
	volume  kv.Volume
	stopped bool
	courier courier
}

func (p *peer) localTime() time.Time { return p.now.Add(p.skew) }

func (p *peer) boot() {
	if p.dead {
		return
	}
	p.logf("%s starts", p.name)
	host, err := seats.New(seats.Config{
		Self: p.id, Chart: p.known.Chart, World: p.world, Disk: p.disk, Nonce: p.Uint64(), Chunk: p.chunk,
		Services: p.provided(), Triggers: p.triggers,
	}, p.localTime())
	if err != nil {
		violated("%s cannot start: %v", p.name, err)
	}
	p.life = &life{
		host: host, hosted: map[wire.Seat]*hosted{}, running: map[uint64]*attempt{}, paced: map[string]time.Time{}, errands: map[any]bool{},
	}
	p.followChart()
	p.turn()
}

func (p *peer) provided() (services []engine.Service) {
	for _, o := range p.offers {
		if !o.withdrawn {
			services = append(services, engine.Service{Name: o.Service, Concurrency: o.Concurrency, Interval: o.interval})
		}
	}
	return services
}

// provide tells the host of a change to the peer's offers or triggers.
func (p *peer) provide() { p.post(func(h *seats.Host) { h.Provide(p.provided(), p.triggers) }) }

// later runs a function after a while, unless the peer has stopped by then.
func (p *peer) later(d time.Duration, f func()) {
	l := p.life
	p.after(d, func() {
		if l != nil && p.life == l {
			f()
		}
	})
}

// post gives the host an event, at once unless the peer is frozen or down.
func (p *peer) post(event func(*seats.Host)) {
	if l := p.life; l != nil {
		l.inbox = append(l.inbox, event)
		p.turn()
	}
}

// tell posts an event for a seat's engine, which is dropped if the seat does not run here.
func (p *peer) tell(seat wire.Seat, event func(*engine.Engine)) {
	p.post(func(h *seats.Host) {
		if e := h.Engine(seat); e != nil {
			event(e)
		}
	})
}

func (p *peer) turn() {
	l := p.life
	if l.frozen {
		return
	}
	l.host.Tick(p.localTime())
	if l.committed {
		l.committed = false
		l.host.Committed()
	}
	for _, event := range l.inbox {
		event(l.host)
	}
	l.inbox = l.inbox[:0]
	if changes := l.host.Cut(); len(changes) > 0 {
		l.committing = changes
		p.later(p.commitTime(), p.commit)
		p.provoke()
		p.aim(changes)
	}
	p.carryOut(l.host.Effects())
	if l.closed && l.host.Closed() {
		p.stop(p.downtime())
	} else if deadline, ok := l.host.Deadline(); ok {
		p.wake(deadline.Sub(p.localTime()))
	}
}

func (p *peer) wake(wait time.Duration) {
	l := p.life
	wait = p.lull(max(wait, shortestTurn))
	if at := p.now.Add(wait); l.wakeAt.IsZero() || at.Before(l.wakeAt) {
		l.wakeAt = at
		p.after(wait, func() {
			if p.life == l && l.wakeAt.Equal(p.now) {
				l.wakeAt = time.Time{}
				p.turn()
			}
		})
	}
}

// commit puts the changes on the disk, which may show them a moment before the host is told.
func (p *peer) commit() {
	l := p.life
	if p.now.Before(p.stalledUntil) {
		p.later(p.stalledUntil.Sub(p.now), p.commit)
		return
	}
	p.apply(l.committing)
	l.committing = nil
	p.later(p.within(200*time.Microsecond), func() {
		l.committed = true
		p.turn()
	})
}

func (p *peer) crash() { p.crashFor(p.downtime()) }

// crashFor loses what is in memory, and by chance the commit that is under way.
func (p *peer) crashFor(downtime time.Duration) {
	p.logf("%s crashes", p.name)
	p.crashed = true
	if changes := p.life.committing; changes != nil {
		if p.chance(50) {
			p.apply(changes)
			p.seen["crash after a commit"] = true
		} else {
			p.seen["crash before a commit"] = true
		}
	}
	p.stop(downtime)
}

// shutDown lets running calls finish for a while, and closes the host.
func (p *peer) shutDown(patience time.Duration) {
	l := p.life
	p.post(func(h *seats.Host) {
		if !l.draining {
			p.logf("%s drains", p.name)
			l.draining = true
			h.Pause(true)
		}
		if h.Running() > 0 && patience > 0 {
			const poll = 50 * time.Millisecond
			p.later(poll, func() { p.shutDown(patience - poll) })
			return
		}
		p.crashed = p.crashed || h.Running() > 0 || l.mirror != 0 // it waits only so long for its standby
		p.seen["clean restart"], l.closed = true, true
		h.Close()
	})
}

func (p *peer) stop(downtime time.Duration) {
	l := p.life
	p.life = nil
	for _, id := range slices.Sorted(maps.Keys(l.running)) {
		p.loseCall(l.running[id])
	}
	for _, other := range p.peers {
		if n := p.sessions[other]; n != nil {
			n.cut(pick(p.clock, 20*time.Millisecond, time.Second, silentAfter))
		}
	}
	clear(p.sessions)
	for _, r := range l.requests {
		r.end(errStopped)
	}
	p.after(downtime, p.boot)
}
