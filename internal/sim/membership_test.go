package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/seating"
)

const oneStep = `process "p" {
  step "work" { service = "work" }
}`

func TestJoinWhoseHomeAndBranchAreLostUndoesTheRest(t *testing.T) {
	s := newScene(t, `process "p" {
  step "first" {
    service = "near"
    compensate { service = "near" }
  }
  parallel "both" {
    branch "one" {
      step "slow" { service = "far" }
    }
    branch "two" {
      let "nothing" { value = 0 }
    }
  }
}`, []string{"near"}, []string{"far"})
	undone := false
	s.direct = func(a *attempt) {
		if undone = undone || a.Undoes != ""; a.Step == "slow" {
			a.takes = time.Hour
		}
	}
	s.start()
	s.pass(time.Second)
	s.expel(s.home, s.peer(3))
	if s.pass(time.Minute); !undone || !s.settled() {
		t.Errorf("undone: %t; %s", undone, s.unsettled())
	}
}

// Such a call could be on its way when the seat retires, and be lost with the link.
func TestNoCallIsBoundToAnAdoptedSeat(t *testing.T) {
	s := newScene(t, oneStep, []string{"work"}, []string{"work"})
	s.expect(s.start(), api.Completed)
	delete(s.home.world.asked, "work") // gossip no longer reaches it
	leaver := s.peer(2)
	s.backbone.change(seating.Change{Leave: leaver.id})
	s.until(s.settled)
	for range 4 {
		id := s.expect(s.start(), api.Completed).ID
		for entry := range engine.Journal(s.homeStore(), id) {
			if entry.Handoff != nil && entry.Handoff.To == leaver.id.Seat() {
				t.Errorf("%s went to the seat of a peer that has left", id)
			}
		}
	}
}

func TestBothSeatsOfAPeerThatHasLeftRetire(t *testing.T) {
	s := newScene(t, oneStep, []string{"work"}, nil)
	s.startMirrored()
	s.until(s.settled)
	s.backbone.change(seating.Change{Leave: s.home.id})
	s.until(s.settled)
	s.expire()
	if seats := s.chart().Seats; slices.ContainsFunc(seats, func(p seating.Placement) bool { return p.Origin == s.home.id }) {
		t.Errorf("the chart has %+v", seats)
	}
}

func TestOutageDuringABackfillLosesNoHistory(t *testing.T) {
	for _, leaving := range []bool{false, true} {
		s := newScene(t, oneStep, []string{"work"}, nil)
		id, seat, outage := s.start(), s.home.id.Seat(), 2*time.Minute
		if !leaving {
			id, seat, outage = s.startMirrored(), s.chart().Mirror(s.home.id), 20*time.Second
		}
		s.expect(id, api.Completed)
		before := s.placement(seat)
		if leaving {
			s.backbone.change(seating.Change{Leave: s.home.id})
		} else {
			s.peer(before.Standby).crashFor(10 * time.Second)
		}
		s.until(func() bool { return s.placement(seat) != before })
		s.home.crashFor(outage)
		if s.until(s.settled); engine.Lookup(s.store(seat), id) == nil {
			t.Errorf("leaving %t: the instance is forgotten", leaving)
		}
	}
}

func TestPlanStaysPinnedWhileItsStartWaitsForTheDisk(t *testing.T) {
	s := newScene(t, oneStep, []string{"work"})
	s.home.stalledUntil = s.now.Add(time.Minute)
	s.start()
	s.sweep(time.Hour)
	s.sweep(time.Hour)
	if s.until(s.settled); s.homeStore().Get(tablePlans+s.main().Hash) == nil {
		t.Error("the home has dropped a plan that was in use")
	}
}

// The second call is queued when its peer freezes. Only a clock that stood still lets it start there.
func TestThawedPrimaryStartsNoCall(t *testing.T) {
	for _, suspended := range []bool{false, true} {
		s := newScene(t, `process "p" {
  each "items" {
    items = range(2)
    step "work" { service = "work" }
  }
}`, []string{"work"}, nil)
		provider := s.peer(2)
		provider.offer("work").Concurrency = 1
		provider.provide()
		s.direct = func(a *attempt) { a.takes = time.Second }
		id := s.startMirrored()
		s.until(func() bool { return len(provider.life.running) > 0 })
		s.pass(100 * time.Millisecond)
		provider.freezeFor(10*time.Second, suspended)
		if s.expect(id, api.Completed); !s.seen["takeover"] || s.seen["call of a replaced primary"] != suspended {
			t.Errorf("suspended %t: the run reached %v", suspended, s.seen)
		}
	}
}
