package sim

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
)

// scene is a cluster without chance faults, for a process that a test writes. Its first seat is the
// home and provides nothing. Calls succeed with their input after a millisecond, unless direct says otherwise.
type scene struct {
	*cluster
	t      testing.TB
	home   *seat
	input  json.RawMessage
	direct func(*attempt)
}

// newScene has one further seat for each list of services.
func newScene(t testing.TB, text string, providers ...[]string) *scene {
	s := &scene{cluster: newCluster(1, text), t: t, input: json.RawMessage("{}"), direct: func(*attempt) {}}
	s.services, s.home = s, s.addSeat()
	s.home.world.holdWholePlans()
	for _, services := range providers {
		provider := s.addSeat()
		for _, service := range services {
			provider.offers = append(provider.offers, offer{Offer: call.Offer{Service: service, Concurrency: 64}})
		}
		provider.world.holdFragments()
	}
	for _, seat := range s.seats {
		seat.boot()
	}
	return s
}

func (s *scene) begin(_ *seat, request call.Request) *attempt {
	a := &attempt{Request: request, outcome: call.Outcome{Kind: call.Succeeded, Output: request.Input}, takes: time.Millisecond}
	s.direct(a)
	return a
}

func (s *scene) interrupt(*attempt) {}

func (s *scene) end(*attempt) {}

func (s *scene) start() (id string) {
	s.home.post(func(e *engine.Engine) {
		id = e.Start(engine.Start{Plan: s.main(), Version: 1, Input: s.input}).ID
	})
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
	inst := engine.Lookup(&s.home.store, id)
	if inst.Status != status {
		s.t.Fatalf("the instance is %s (%+v), want %s", inst.Status, inst.Failure, status)
	}
	return inst
}
