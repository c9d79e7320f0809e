package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
)

// eventScene has one trigger, "t", and notes the order in which its events' instances run.
type eventScene struct {
	*scene
	ran []int
}

func newEventScene(t *testing.T, trigger engine.Trigger) *eventScene {
	s := &eventScene{scene: newScene(t, `process "p" {
  step "work" {
    service = "work"
    input   = input
  }
}`, []string{"work"})}
	s.direct = func(a *attempt) { s.ran = append(s.ran, decode[happening](a.Input).N) }
	s.register(trigger)
	s.pass(time.Second)
	return s
}

func (s *eventScene) register(trigger engine.Trigger) {
	trigger.Name, trigger.Process = "t", "p"
	s.home.triggers = []engine.Trigger{trigger}
	s.home.provide()
}

func (s *eventScene) observe(format string, args ...any) (id string) {
	s.tell(func(e *engine.Engine) {
		id = e.Observe("t", []json.RawMessage{fmt.Appendf(nil, format, args...)}, nil, "")[0]
	})
	return id
}

func (s *eventScene) state() (state engine.TriggerState) {
	s.pass(time.Second)
	for _, state = range engine.TriggerStates(s.homeStore()) {
		break
	}
	return state
}

func (s *eventScene) expectInOrder(count int) {
	s.t.Helper()
	s.until(func() bool { return len(s.ran) == count })
	if !slices.IsSorted(s.ran) {
		s.t.Errorf("the events ran in the order %v", s.ran)
	}
}

func TestFailedEventKeepsItsPlaceInItsLane(t *testing.T) {
	lane, extra := expression(`"all"`), expression("event.extra")
	for name, faulty := range map[string]engine.Trigger{"when": {OrderBy: lane, When: extra}, "id": {OrderBy: lane, ID: extra}} {
		t.Run(name, func(t *testing.T) {
			s := newEventScene(t, faulty)
			s.observe(`{"n":1}`)
			s.observe(`{"n":2,"extra":true}`)
			s.pass(time.Second)
			s.register(engine.Trigger{OrderBy: lane})
			s.expectInOrder(2)
		})
	}
}

func TestUnwantedEventNeedsNoID(t *testing.T) {
	s := newEventScene(t, engine.Trigger{ID: expression("event.id"), When: expression("event.n > 0")})
	if id, state := s.observe(`{"n":0}`), s.state(); id != "" || state.Backlog != 0 {
		t.Errorf("the event is kept as %q: %+v", id, state)
	}
}

// The backlog is longer than one turn takes up, and is taken up anew before it is through.
func TestNewEventsDoNotOvertakeAMendedBacklog(t *testing.T) {
	const backlog = 600
	faulty := engine.Trigger{OrderBy: expression("event.typo")}
	s := newEventScene(t, faulty)
	for n := range backlog {
		s.observe(`{"n":%d}`, n)
	}
	s.register(faulty)
	s.register(engine.Trigger{OrderBy: expression(`"all"`)})
	s.observe(`{"n":%d}`, backlog)
	s.expectInOrder(backlog + 1)
}

func TestEventThatFailsBehindABacklogStillGetsItsPlace(t *testing.T) {
	const backlog = 600
	lane := expression(`"all"`)
	s := newEventScene(t, engine.Trigger{OrderBy: expression("event.typo")})
	for n := range backlog {
		s.observe(`{"n":%d,"extra":true}`, n)
	}
	s.register(engine.Trigger{OrderBy: lane, When: expression("event.extra")})
	s.observe(`{"n":%d}`, backlog)
	s.pass(time.Second)
	s.observe(`{"n":%d,"extra":true}`, backlog+1)
	s.pass(time.Minute)
	s.register(engine.Trigger{OrderBy: lane})
	s.expectInOrder(backlog + 2)
}
