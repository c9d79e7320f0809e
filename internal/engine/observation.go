package engine

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Happening is what an Observation is of.
type Happening uint8

// What a seat observes.
const (
	Began     Happening = iota + 1 // Instance
	GotStuck                       // Instance is stuck
	Finished                       // Instance is final
	Attempted                      // Attempt has ended
	HandedOff                      // a token has gone to the seat To
)

// Observation is a fact for metrics, traces and logs. It leaves with its batch, so it is told once at
// most, and never of something that a crash undoes. It points to records that exist anyway.
type Observation struct {
	Of       Happening
	To       wire.Seat
	Instance *Instance
	Attempt  *Attempt
	Token    *flow.Token // that made the Attempt; it has moved on, so only what names it may be read
}

func (e *Engine) note(o Observation) {
	if e.batch.Observations == nil { // batches are much alike, so this is mostly the only allocation
		e.batch.Observations = make([]Observation, 0, e.noted+e.noted/4+2)
	}
	e.batch.Observations = append(e.batch.Observations, o)
	e.noted = len(e.batch.Observations)
}

// Census is what a peer's seats hold now. Taking it reads no store.
type Census struct {
	Live     int // instances that have their home here, and have not ended
	Stuck    int // of those
	Services []ServiceCensus
}

// ServiceCensus is the calls of one service on a peer.
type ServiceCensus struct {
	Name        string
	Concurrency int // 0 if the peer does not provide it
	Running     int
	Queued      int
	Deferred    int // waiting for a provider, or for their next attempt
}

// Census lists, by name, the services that the peer provides or has calls of.
func (g *Group) Census() (census Census) {
	for _, e := range g.engines {
		census.Live, census.Stuck = census.Live+e.live, census.Stuck+e.stuck
	}
	for _, s := range g.services.Values() {
		counted := ServiceCensus{Name: s.Name, Running: s.running}
		for _, q := range s.queues {
			counted.Queued, counted.Deferred = counted.Queued+q.waiting, counted.Deferred+q.deferred
		}
		if unused := call.Builtin(s.Name) && s.took == 0; s.registered && !unused {
			counted.Concurrency = s.Concurrency
		}
		if counted != (ServiceCensus{Name: s.Name}) {
			census.Services = append(census.Services, counted)
		}
	}
	return census
}

func (e *Engine) resumeCensus() {
	for _, count := range kv.Prefixed(e.store, tableLiveCatalog+listOfKind) {
		e.live += int(decodeCount(count))
	}
	for range StuckIDs(e.store) {
		e.stuck++
	}
}

// countStuck is called before a token gets a key in tableStuck, and after it has lost it.
func (e *Engine) countStuck(id string, change int) {
	if _, other := kv.First(e.store, scoped(tableStuck, id, "")); other == nil {
		e.stuck += change
	}
}
