package telemetry

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
)

// tally is the counts of api.PeerActivity.
type tally struct {
	mu       sync.Mutex
	since    time.Time
	started  uint64
	ended    map[string]uint64 // by status
	calls    map[string]uint64 // by service
	handoffs map[string]uint64 // by peer
}

func newTally(since time.Time) tally {
	return tally{since: since.UTC(), ended: map[string]uint64{}, calls: map[string]uint64{}, handoffs: map[string]uint64{}}
}

// add needs t.mu.
func (t *tally) add(o engine.Observation, to string) {
	switch {
	case o.Of == engine.Began:
		t.started++
	case o.Of == engine.Finished:
		t.ended[o.Instance.Status]++
	case o.Of == engine.HandedOff:
		t.handoffs[to]++
	case isCall(o):
		t.calls[o.Attempt.Service]++
	}
}

// isCall reports whether an observation is of an attempt at a service, and not of a child process.
func isCall(o engine.Observation) bool { return o.Of == engine.Attempted && o.Attempt.Child == "" }

// Activity returns the counts so far beside a census. It leaves the peer's name to the caller.
func (r *Recorder) Activity(census engine.Census) api.PeerActivity {
	t := &r.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	a := api.PeerActivity{Since: t.since, Started: t.started, Ended: maps.Clone(t.ended), Live: census.Live, Stuck: census.Stuck}
	for _, peer := range slices.Sorted(maps.Keys(t.handoffs)) {
		a.Handoffs = append(a.Handoffs, api.Handoffs{To: peer, Count: t.handoffs[peer]})
	}
	for _, calls := range t.calls {
		a.Calls += calls
	}
	for _, s := range census.Services {
		if a.Running, a.Queued = a.Running+s.Running, a.Queued+s.Queued; s.Concurrency > 0 {
			a.Services = append(a.Services, api.ServiceActivity{
				Name: s.Name, Calls: t.calls[s.Name], Running: s.Running, Queued: s.Queued, Concurrency: s.Concurrency,
			})
		}
	}
	return a
}
