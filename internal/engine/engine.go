package engine

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// turnFuel bounds the evaluation that one event sets off, so that no instance starves another.
	turnFuel = 20_000
	// fuelTime is roughly how long a unit of fuel takes.
	fuelTime = 50 * time.Nanosecond
	// turnEntries bounds the stored entries that one sweep over timers or a backlog takes up.
	turnEntries = 256
)

// Engine is the state machine of one seat.
type Engine struct {
	*Group
	seat    wire.Seat
	origin  seating.Peer
	runner  string // the origin's name: no other peer runs the seat's calls
	adopted bool
	store   *store

	meta    meta
	saved   meta   // as of the last Cut
	durable uint64 // the Serial of the last commit
	cuts    uint64
	commits uint64
	held    bool
	closed  bool

	agenda    []*work // tokens to move before the event is over
	fuel      int
	nextTimer string // no stored timer has a lower key

	links    btree.Map[wire.Seat, *link]
	queues   btree.Map[string, *queue]   // by service
	backlogs btree.Map[string, *backlog] // by topic
	rescans  []*backlog
	resident map[string]*work // by key: the calls that hold a place, or are at the front of a queue
	marked   []*run           // waiting for the commit that marks them started
	turn     uint64           // rotates ties between providers
	triggers btree.Map[string, *Trigger]
	pins     btree.Map[string, *pin] // by hash

	tombstones map[string]*tombstone // by the key in tableStops
	issued     map[string]*Tombstone // likewise: those that this seat has committed, and repeats
	losses     []seating.Loss        // the seats to which it has closed its links
	round      *round
	tidied     string // where TidyCatalog goes on

	live, stuck int // instances, for the Census
	noted       int // the observations of the last batch that had any

	batch  Batch
	urgent bool
}

// meta is what a seat stores about itself.
type meta struct {
	Boot    uint64      `cbor:"1,keyasint,omitempty"` // grows with each crash
	Open    bool        `cbor:"2,keyasint,omitempty"` // calls may be running
	Serial  uint64      `cbor:"3,keyasint,omitempty"` // orders queued calls, backlogs and mail
	Stamp   ident.Stamp `cbor:"4,keyasint,omitempty"` // of the last instance
	Asked   uint64      `cbor:"5,keyasint,omitempty"` // the last request about names
	Heard   uint64      `cbor:"6,keyasint,omitempty"` // the last verdict on one
	Mourned int         `cbor:"7,keyasint,omitempty"` // how many losses it has dealt with
}

// Open resumes a seat of the chart from its store, which may be empty.
func (g *Group) Open(seat wire.Seat, durable kv.Reader) *Engine {
	p, _ := g.chart.Placement(seat)
	e := &Engine{
		Group: g, seat: seat, origin: p.Origin, runner: p.OriginName, adopted: p.Adopted, store: &store{Overlay: kv.NewOverlay(durable)}, resident: map[string]*work{},
		tombstones: map[string]*tombstone{}, issued: map[string]*Tombstone{}, urgent: true, nextTimer: timerKey(0, ""),
	}
	g.engines = append(g.engines, e)
	if stored := decode[meta](durable.Get(tableMeta)); stored != nil {
		e.meta, e.saved = *stored, *stored
	}
	if e.meta.Open {
		e.meta.Boot++
	}
	e.meta.Open = true
	e.resumeCensus()
	e.resumeLinks()
	e.resumePins()
	e.resumeQueues()
	e.resumeDeferred()
	e.resumeBacklogs()
	e.resumeStops()
	e.resumeClaims()
	e.resumeLocks()
	e.mourn()
	e.closeLinks()
	e.after(0, e.reviewServices)
	return e
}

// Hold keeps the seat from starting calls, or lets it again. While it is held and a call could start,
// its next batch is urgent.
func (e *Engine) Hold(held bool) { e.held = held }

// Close makes the next batch the last, and interrupts the seat's calls. If none is running, that batch
// notes that the queued ones are not in doubt. Only Cut and Committed may follow.
func (e *Engine) Close() {
	launched := e.launchedRuns(func(*run) bool { return true })
	e.meta.Open, e.closed, e.urgent = len(launched)+len(e.marked) > 0, true, true
	for _, r := range launched {
		e.effects.Interrupts = append(e.effects.Interrupts, r.id)
	}
	for _, r := range e.marked {
		r.queue.running--
		r.queue.marking--
	}
	e.forget(e)
	e.each((*Engine).reviewServices)
}

// settle moves the tokens that an event has set free.
func (e *Engine) settle() {
	e.fuel = turnFuel
	e.drain()
}

// drain moves the tokens of the agenda. Those for which the fuel does not last yield.
func (e *Engine) drain() {
	for i := 0; i < len(e.agenda); i++ {
		w := e.agenda[i]
		e.agenda[i] = nil
		e.advance(w)
		e.writeEntry(w)
	}
	e.agenda = e.agenda[:0]
}

func (e *Engine) schedule(w *work) { e.agenda = append(e.agenda, w) }

func (e *Engine) scheduleNew(t *flow.Token) { e.schedule(&work{Token: t}) }

func (e *Engine) nextSerial() string {
	e.meta.Serial++
	return number(e.meta.Serial)
}

func (e *Engine) put(key string, record any) { e.store.Put(key, wire.Encode(record)) }

// keys returns up to limit keys with a prefix, or all if it is negative, so that the caller can write.
func (e *Engine) keys(prefix string, limit int) []string {
	return e.keysBetween(prefix, kv.End(prefix), limit)
}

func (e *Engine) keysBetween(from, to string, limit int) (keys []string) {
	for key := range e.store.Ascend(from, to) {
		if len(keys) == limit {
			break
		}
		keys = append(keys, key)
	}
	return keys
}

func (e *Engine) deleteAll(prefix string) {
	for _, key := range e.keys(prefix, -1) {
		e.store.Delete(key)
	}
}
