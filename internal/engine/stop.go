package engine

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

const (
	// A stop is repeated at intervals that grow from the first of these to the second.
	firstRepeat = 50 * time.Millisecond
	lastRepeat  = 2 * time.Second
	// tombstoneLife outlasts several repeats, so that a token cannot slip between two of them.
	tombstoneLife = 5 * lastRepeat
	// maxUnsentStops bounds those kept for a seat that is not connected; they are repeated anyway.
	maxUnsentStops = 1024
)

// Tombstone carries a stop to wherever an instance's tokens are. It may be lost, and it expires.
type Tombstone struct {
	Instance string    `cbor:"1,keyasint"`
	Stop     flow.Stop `cbor:"2,keyasint"`
}

func (t *Tombstone) key() string { return scoped(tableStops, t.Instance, t.Stop.Scope) }

type tombstone struct {
	stop    flow.Stop
	expires time.Time
}

func (e *Engine) resumeStops() {
	for key, value := range kv.Prefixed(e.store, tableStops) {
		instance, _ := unscope(key)
		i := &Tombstone{Instance: instance, Stop: *decode[flow.Stop](value)}
		e.issued[key] = i
		e.remember(i)
		e.repeat(i, firstRepeat)
	}
}

// issue commits a stop, and sends it after the tokens in its scope.
func (e *Engine) issue(instance string, stop flow.Stop) {
	i := &Tombstone{Instance: instance, Stop: stop}
	key := i.key()
	if old := e.issued[key]; old != nil && !stop.Supersedes(old.Stop) {
		return
	}
	e.issued[key] = i
	e.put(key, &stop)
	e.repeat(i, firstRepeat)
	e.announce(i)
}

func (e *Engine) retract(instance, scope string) {
	if key := scoped(tableStops, instance, scope); e.issued[key] != nil {
		delete(e.issued, key)
		e.store.Delete(key)
	}
}

// announce gives a stop to this seat and those in session with it, which is mostly enough.
func (e *Engine) announce(t *Tombstone) {
	for _, l := range e.links.Values() {
		if l.ready && l.seat.Mirrored() == e.seat.Mirrored() {
			e.sendStop(l, t)
		}
	}
	e.entomb(t)
}

func (e *Engine) repeat(i *Tombstone, wait time.Duration) {
	e.after(wait, func() {
		if e.issued[i.key()] != i {
			return
		}
		for _, p := range e.chart.Seats {
			if e.isFellow(p) {
				e.sendStop(e.link(p.Seat), i)
			}
		}
		e.entomb(i)
		e.repeat(i, min(4*wait, lastRepeat))
	})
}

func (e *Engine) sendStop(l *link, t *Tombstone) {
	if l.ready || len(l.stops) < maxUnsentStops {
		l.stops = append(l.stops, t)
	}
	e.urgent = e.urgent || l.ready
	e.probe(l)
}

// entomb applies a stop to the tokens that are here, and keeps it for those that are on their way.
func (e *Engine) entomb(t *Tombstone) {
	if !e.remember(t) {
		return
	}
	for _, key := range e.keys(scoped(tableWork, t.Instance, t.Stop.Scope), -1) {
		if w := e.load(key); w != nil { // stopping a join may have taken up its branches
			e.halt(w, t.Stop)
		}
	}
}

// remember reports whether the stop is news. If it is not, every token here has heard of it.
func (e *Engine) remember(t *Tombstone) bool {
	key := t.key()
	old := e.tombstones[key]
	if old != nil && !t.Stop.Supersedes(old.stop) {
		old.expires = e.steady.Add(tombstoneLife)
		return false
	}
	e.tombstones[key] = &tombstone{stop: t.Stop, expires: e.steady.Add(tombstoneLife)}
	if old == nil {
		e.expire(key)
	}
	return true
}

func (e *Engine) expire(key string) {
	if left := e.tombstones[key].expires.Sub(e.steady); left > 0 {
		e.after(left, func() { e.expire(key) })
	} else {
		delete(e.tombstones, key)
	}
}

func (e *Engine) heedTombstones(t *flow.Token) {
	if len(e.tombstones) == 0 {
		return
	}
	for scope := range flow.Scopes(t.Branch) {
		if found := e.tombstones[scoped(tableStops, t.Instance, scope)]; found != nil {
			t.Halt(found.stop)
		}
	}
}

// halt stops parked or running work.
func (e *Engine) halt(w *work, stop flow.Stop) {
	if w.Token.Halt(stop) {
		e.heedStop(w)
	}
}

// heedStop acts on a stop that is news to parked or running work.
func (e *Engine) heedStop(w *work) {
	t := w.Token
	switch r := w.run; {
	case r != nil:
		e.save(w)
		if r.id != 0 && t.Interrupts() {
			e.effects.Interrupts = append(e.effects.Interrupts, r.id)
		}
	case t.Phase == flow.Awaiting:
		e.save(w)
		e.cancelChild(t)
	case t.Phase == flow.Joining:
		e.save(w)
		e.haltJoin(t)
	default:
		e.resume(w)
	}
}
