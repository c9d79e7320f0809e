package sim

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// scene is a cluster without chance faults, for a process that a test writes. Its first peer is the
// home and provides nothing. Calls succeed with their input after a millisecond, unless direct says otherwise.
type scene struct {
	*cluster
	t      testing.TB
	home   *peer
	input  json.RawMessage
	direct func(*attempt)
}

// newScene has one further peer for each list of services.
func newScene(t testing.TB, text string, providers ...[]string) *scene {
	s := &scene{cluster: newCluster(1, text), t: t, input: json.RawMessage("{}"), direct: func(*attempt) {}}
	s.services, s.home = s, s.addPeer()
	s.home.world.holdWholePlans()
	for _, services := range providers {
		provider := s.addPeer()
		for _, service := range services {
			provider.offers = append(provider.offers, offer{Offer: call.Offer{Service: service, Concurrency: 64}})
		}
		provider.world.holdFragments()
	}
	s.bootAll()
	s.until(s.settled)
	return s
}

func (s *scene) settled() bool { return s.unsettled() == "" }

// tell gives the home's plain seat an event.
func (s *scene) tell(event func(*engine.Engine)) { s.home.tell(s.home.id.Seat(), event) }

func (s *scene) homeStore() kv.Reader { return s.store(s.home.id.Seat()) }

func (s *scene) begin(_ *peer, a *attempt) {
	a.outcome, a.takes = call.Outcome{Kind: call.Succeeded, Output: a.Input}, time.Millisecond
	s.direct(a)
}

func (s *scene) interrupt(*attempt) {}

func (s *scene) end(*attempt) {}

func (s *scene) start() (id string) {
	s.tell(func(e *engine.Engine) {
		id = e.Start(engine.Start{Plan: s.main(), Version: 1, Input: s.input}).ID
	})
	return id
}

// startMirrored returns once the start has landed.
func (s *scene) startMirrored() (id string) {
	seat, landed := s.chart().Mirror(s.home.id), false
	s.askHome(seat, retryPause, func(e *engine.Engine) {
		id = e.Start(engine.Start{Plan: s.main(), Version: 1, Input: s.input}).ID
	}, func(bool) { landed = true })
	s.until(func() bool { return landed })
	return id
}

func (s *scene) until(condition func() bool) {
	s.t.Helper()
	for !condition() {
		if !s.step() || s.now.Sub(epoch) > 24*time.Hour {
			s.t.Fatalf("still waiting after %s", s.now.Sub(epoch))
		}
	}
}

func (s *scene) pass(d time.Duration) {
	over := false
	s.after(d, func() { over = true })
	s.until(func() bool { return over })
}

// expect runs an instance to its end, and until it has left nothing behind.
func (s *scene) expect(id, status string) *engine.Instance {
	s.t.Helper()
	for s.pass(time.Second); !s.settled(); {
		s.pass(time.Second)
	}
	inst := s.lookup(id)
	if inst.Status != status {
		s.t.Fatalf("the instance is %s (%+v), want %s", inst.Status, inst.Failure, status)
	}
	return inst
}
