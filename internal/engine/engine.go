package engine

import (
	"time"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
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

// World is what a seat knows of the cluster. It answers from memory. When an answer changes, the
// driver says so through ServiceChanged, ProcessChanged, PlanChanged or Heard.
type World interface {
	// Providers returns a service's providers by peer name, and whether that list is held.
	Providers(service string) ([]call.Provider, bool)
	// Plan returns what is held of a plan, or nil.
	Plan(hash string) *plan.Process
	// Current returns a process's current version; p is nil if it is not deployed or not known.
	Current(process string) (p *plan.Process, version int, known bool)
	Seats() []wire.Seat
	// PeerName returns the name of the peer that hosts a seat.
	PeerName(seat wire.Seat) string
	// Fresh reports whether a connected seat was heard from a moment ago.
	Fresh(seat wire.Seat) bool
}

// Engine is the state machine of one seat.
type Engine struct {
	seat  wire.Seat
	peer  string
	world World
	store *kv.Overlay
	now   time.Time

	meta     meta
	saved    meta   // as of the last Cut
	durable  uint64 // the Serial of the last commit
	cuts     uint64
	commits  uint64
	draining bool

	agenda    []*work // tokens to move before the event is over
	fuel      int
	nextTimer int64 // no stored timer is earlier
	alarms    alarmHeap
	alarmsSet uint64

	links    btree.Map[wire.Seat, *link]
	services btree.Map[string, *service]
	backlogs btree.Map[string, *backlog] // by topic
	rescans  []*backlog
	runs     btree.Map[string, *run] // by work key
	marked   []*run                  // waiting for the commit that marks them started
	turn     uint64                  // rotates ties between providers
	triggers btree.Map[string, *Trigger]

	tombstones map[string]*tombstone // by the key in tableStops
	issued     map[string]*Tombstone // likewise: those that this seat has committed, and repeats

	effects Effects
	batch   Batch
	urgent  bool
}

// meta is what a seat stores about itself.
type meta struct {
	Boot   uint64      `cbor:"1,keyasint,omitempty"` // grows with each crash
	Open   bool        `cbor:"2,keyasint,omitempty"` // calls may be running
	Serial uint64      `cbor:"3,keyasint,omitempty"` // orders queued calls, backlogs and mail
	Stamp  ident.Stamp `cbor:"4,keyasint,omitempty"` // of the last instance
	Asked  uint64      `cbor:"5,keyasint,omitempty"` // the last request about names
	Heard  uint64      `cbor:"6,keyasint,omitempty"` // the last verdict on one
}

// New resumes a seat from its store, which may be empty.
func New(seat wire.Seat, store kv.Reader, world World, now time.Time) *Engine {
	e := &Engine{
		seat: seat, peer: world.PeerName(seat), world: world, store: kv.NewOverlay(store), now: now,
		tombstones: map[string]*tombstone{}, issued: map[string]*Tombstone{}, urgent: true,
	}
	if stored := decode[meta](store.Get(tableMeta)); stored != nil {
		e.meta, e.saved = *stored, *stored
	}
	if e.meta.Open {
		e.meta.Boot++
	}
	e.meta.Open = true
	e.resumeLinks()
	e.resumeQueues()
	e.resumeBacklogs()
	e.resumeStops()
	e.resumeClaims()
	e.resumeLocks()
	return e
}

// Drain stops the seat from starting calls; those that are running go on.
func (e *Engine) Drain() {
	e.draining = true
	for _, s := range e.services.Values() {
		e.dispatch(s)
	}
	e.settle()
}

// Running returns the number of calls that have started and not finished.
func (e *Engine) Running() int { return e.runs.Len() }

// Close notes in the next batch, which must be the last, that the seat's queued calls are not in
// doubt. It does nothing while calls are running.
func (e *Engine) Close() {
	e.meta.Open = e.Running() > 0
	e.urgent = true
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
func (e *Engine) keys(prefix string, limit int) (keys []string) {
	for key := range kv.Prefixed(e.store, prefix) {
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
