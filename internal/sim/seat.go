package sim

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	lazyCommit = 10 * time.Millisecond
	// shortestTurn lets time pass for a seat that always has more to do.
	shortestTurn = 100 * time.Microsecond
)

// seat drives one engine as package driver does.
type seat struct {
	*cluster
	id       wire.Seat
	name     string
	store    kv.Memory
	world    *world
	offers   []offer
	triggers []engine.Trigger
	sessions map[wire.Seat]*session
	life     *life // nil while it is down

	cutOffUntil time.Time
	brokenUntil time.Time // its services are unavailable
}

// life is what a seat loses when it stops.
type life struct {
	engine     *engine.Engine
	running    map[uint64]*attempt
	courier    courier
	committing *commit
	waiters    []func(durable bool)
	dirtySince time.Time
	wakeAt     time.Time
	draining   bool
	closed     bool
}

type commit struct {
	engine.Batch
	waiters []func(durable bool)
}

func (s *seat) boot() {
	s.logf("%s starts", s.name)
	s.life = &life{engine: s.open(), running: map[uint64]*attempt{}}
	var provided []engine.Service
	for _, o := range s.offers {
		if !o.withdrawn {
			provided = append(provided, engine.Service{Name: o.Service, Concurrency: o.Concurrency, Interval: o.interval})
		}
	}
	s.life.engine.Provide(provided)
	s.life.engine.SetTriggers(s.triggers)
	s.turn(nil)
}

// later runs a function after a while, unless the seat has stopped by then.
func (s *seat) later(d time.Duration, f func()) {
	l := s.life
	s.after(d, func() {
		if l != nil && s.life == l {
			f()
		}
	})
}

// post gives the engine an event, if it takes any.
func (s *seat) post(event func(*engine.Engine)) {
	if s.life != nil && !s.life.closed {
		s.turn(event)
	}
}

// request is post for a client, which learns if the event became durable. If not, it still may have.
func (s *seat) request(event func(*engine.Engine), answer func(durable bool)) {
	if s.life == nil || s.life.closed {
		answer(false)
		return
	}
	s.life.waiters = append(s.life.waiters, answer)
	s.turn(event)
}

func (s *seat) turn(event func(*engine.Engine)) {
	l := s.life
	if !l.closed {
		l.engine.Tick(s.now)
	}
	if event != nil {
		event(l.engine)
	}
	if l.dirtySince.IsZero() && l.engine.Dirty() {
		l.dirtySince = s.now
	}
	overdue := !l.dirtySince.IsZero() && s.now.Sub(l.dirtySince) >= lazyCommit
	if l.committing == nil && (l.engine.Urgent() || len(l.waiters) > 0 || overdue) {
		l.committing = &commit{l.engine.Cut(), l.waiters}
		l.waiters, l.dirtySince = nil, time.Time{}
		s.later(s.commitTime(), s.land)
		s.provoke()
	}
	s.carryOut(l.engine.Effects())
	if l.closed && l.committing == nil {
		s.stop()
		return
	}
	if deadline, ok := l.engine.Deadline(); ok && !l.closed {
		s.wake(deadline)
	}
	if l.committing == nil && !l.dirtySince.IsZero() {
		s.wake(l.dirtySince.Add(lazyCommit))
	}
}

func (s *seat) wake(at time.Time) {
	l := s.life
	if l.wakeAt.IsZero() || at.Before(l.wakeAt) {
		wait := max(at.Sub(s.now), shortestTurn)
		l.wakeAt = s.now.Add(wait)
		s.later(wait, func() {
			if l.wakeAt.Equal(s.now) {
				l.wakeAt = time.Time{}
				s.turn(nil)
			}
		})
	}
}

// land ends a commit. What waited for it leaves a moment before the engine hears of it.
func (s *seat) land() {
	l := s.life
	c := *l.committing
	l.committing = &commit{}
	s.apply(c.Writes)
	for _, frame := range c.Frames {
		s.send(frame)
	}
	for _, claim := range c.Claims {
		s.later(s.within(200*time.Millisecond), func() { s.post(func(e *engine.Engine) { e.Claimed(claim.ID, true) }) })
	}
	if c.Locks != nil {
		s.tellBackbone(*c.Locks)
	}
	for _, answer := range c.waiters {
		answer(true)
	}
	s.later(s.within(200*time.Microsecond), func() {
		l.committing = nil
		s.turn((*engine.Engine).Committed)
	})
}

func (s *seat) apply(writes []kv.Write) {
	s.store.Apply(writes)
	_ = binary.Write(s.digest, binary.BigEndian, s.now.UnixNano())
	for _, w := range writes {
		_, _ = io.WriteString(s.digest, w.Key)
		s.digest.Write(w.Value)
		s.written += len(w.Key) + len(w.Value)
	}
}

// crash loses the batch that is filling, and by chance the one that is being committed.
func (s *seat) crash() {
	s.logf("%s crashes", s.name)
	s.crashed = true
	if c := s.life.committing; c != nil && len(c.Writes) > 0 {
		if s.chance(50) {
			s.apply(c.Writes)
			s.seen["crash after a commit"] = true
		} else {
			s.seen["crash before a commit"] = true
		}
	}
	s.stop()
}

// shutDown lets running calls finish for a while, and closes the seat.
func (s *seat) shutDown(patience time.Duration) {
	l := s.life
	if !l.draining {
		s.logf("%s drains", s.name)
		l.draining = true
		s.turn(func(e *engine.Engine) { e.Pause(true) })
	}
	if l.engine.Running() > 0 && patience > 0 {
		const poll = 20 * time.Millisecond
		s.later(poll, func() { s.shutDown(patience - poll) })
		return
	}
	s.crashed = s.crashed || l.engine.Running() > 0
	s.seen["clean restart"] = true
	s.turn(func(e *engine.Engine) {
		e.Close()
		l.closed = true
	})
}

func (s *seat) stop() {
	l := s.life
	s.life = nil
	for _, id := range slices.Sorted(maps.Keys(l.running)) {
		l.running[id].lost = true
		s.services.end(l.running[id])
		s.seen["lost call"] = true
	}
	for _, peer := range s.seats {
		if open := s.sessions[peer.id]; open != nil {
			open.cut(time.Second)
		}
	}
	clear(s.sessions)
	if l.committing != nil {
		l.waiters = append(l.committing.waiters, l.waiters...)
	}
	for _, answer := range l.waiters {
		answer(false)
	}
	s.after(s.delay(200*time.Millisecond, 25, 5*time.Second), s.boot)
}
