package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
)

func TestSamePeerAsFollowsTheLatestRound(t *testing.T) {
	s := newScene(t, `process "p" {
  loop "rounds" {
    while = loop.index < 4
    parallel "both" {
      branch "slow" {
        sleep "pause" { duration = "1s" }
        step "first" {
          service = "work"
          where   = provider.name == "peer${2 + loop.index % 2}"
        }
      }
      branch "quick" {
        let "nothing" { value = 0 }
      }
    }
    step "second" {
      service      = "work"
      same_peer_as = "first"
    }
  }
}`, []string{"work"}, []string{"work"})
	anchor := ""
	s.direct = func(a *attempt) {
		if a.Step == "first" {
			anchor = a.Peer
		} else if a.Peer != anchor {
			t.Errorf("second runs on %s, but first ran on %s", a.Peer, anchor)
		}
	}
	s.expect(s.start(), api.Completed)
}

// The seat that forked stores the items' undo lists, so the undoing ends there, and the option begins there.
func TestKeeperOfUndoListsHoldsOuterOptions(t *testing.T) {
	s := newScene(t, `process "p" {
  try "outer" {
    option "first" {
      try "inner" {
        option "first" {
          step "before" { service = "fork" }
          each "items" {
            items = range(20)
            step "item" {
              service = "work"
              compensate { service = "work" }
            }
          }
          step "after" { service = "work" }
        }
        option "second" {
          step "other" { service = "work" }
        }
      }
      fail "late" { code = "late" }
    }
    option "second" {
      let "saved" { value = error.code }
    }
  }
}`, []string{"fork"}, []string{"work"})
	if inst := s.expect(s.start(), api.Completed); string(inst.Output) != `"late"` {
		t.Errorf("the output is %s", inst.Output)
	}
}

func TestStoppedCallIsNotRepeatedAfterACrash(t *testing.T) {
	for _, force := range []bool{false, true} {
		s := newScene(t, `process "p" {
  step "slow" {
    service = "work"
    compensate { service = "undo" }
  }
}`, []string{"work", "undo"})
		calls := map[string]int{}
		s.direct = func(a *attempt) { a.takes, calls[a.Service] = time.Minute, calls[a.Service]+1 }
		id, provider := s.start(), s.peer(2)
		s.pass(time.Second)
		clear(provider.life.running) // it ignores an interrupt
		s.tell(func(e *engine.Engine) { _, _ = e.Cancel(id, force) })
		s.pass(time.Second)
		provider.crash()
		status, undone := api.Cancelled, 1
		if force {
			status, undone = api.Terminated, 0
		}
		if s.expect(id, status); calls["work"] != 1 || calls["undo"] != undone {
			t.Errorf("force %t: the calls were %v", force, calls)
		}
	}
}

// A sender may learn from a receipt alone that a provider is broken, and from gossip only that it is not.
func TestBlockedCallNoticesRecoveryWithoutAnEvent(t *testing.T) {
	s := newScene(t, `process "p" {
  step "first" { service = "work" }
  step "second" { service = "next" }
}`, []string{"work"}, []string{"next"})
	s.expect(s.start(), api.Completed)
	delete(s.home.world.asked, "work") // gossip no longer reaches it
	s.direct = func(a *attempt) { a.outcome, s.direct = call.Outcome{Kind: call.Unavailable}, func(*attempt) {} }
	first := s.start()
	s.pass(100 * time.Millisecond)
	second := s.start()
	s.pass(5 * time.Second)
	s.home.world.refresh("work")
	s.pass(5 * time.Second)
	for _, id := range []string{first, second} {
		if inst := s.lookup(id); inst.Status != api.Completed {
			t.Errorf("%s is %s", id, inst.Status)
		}
	}
}

func TestLoopWithoutCallsYieldsAndCanBeCancelled(t *testing.T) {
	s := newScene(t, `process "p" {
  parallel "both" {
    branch "spin" {
      loop "rounds" {
        while = true
        let "index" { value = loop.index }
      }
    }
    branch "work" {
      step "work" { service = "work" }
    }
  }
}`, []string{"work"})
	called := false
	s.direct = func(*attempt) { called = true }
	id := s.start()
	s.until(func() bool { return called })
	s.tell(func(e *engine.Engine) { _, _ = e.Cancel(id, false) })
	s.expect(id, api.Cancelled)
}

func TestCompensationThatCannotBeEvaluatedIsSkippedByHand(t *testing.T) {
	s := newScene(t, `process "p" {
  step "first" {
    service = "work"
    compensate { service = "undo" }
  }
  step "second" {
    service = "work"
    compensate {
      service = "undo"
      input   = step.second.missing
    }
  }
  fail "end" { code = "enough" }
}`, []string{"work"}, []string{"undo"})
	var undone []string
	s.direct = func(a *attempt) {
		if a.Undoes != "" {
			undone = append(undone, a.Step)
		}
	}
	id := s.start()
	for _, skip := range []bool{false, true} {
		s.pass(time.Second)
		if inst := s.lookup(id); inst.Status != api.Stuck || inst.Failure.Step != "second" || undone != nil {
			t.Fatalf("the instance is %s (%+v), having undone %v", inst.Status, inst.Failure, undone)
		}
		s.tell(func(e *engine.Engine) { _, _ = e.Retry(id, skip, nil) })
	}
	if inst := s.expect(id, api.Failed); inst.Failure.Code != "enough" || !slices.Equal(undone, []string{"first"}) {
		t.Errorf("it failed with %+v, having undone %v", inst.Failure, undone)
	}
}

func TestChildrenNestOnlySoDeep(t *testing.T) {
	s := newScene(t, `process "p" {
  each "once" {
    items = [0]
    step "again" { process = "p" }
  }
}`)
	inst := s.expect(s.start(), api.Failed)
	if count := len(slices.Collect(engine.Newest(s.homeStore(), "", "", true, true))); inst.Failure.Code != call.CodeTooLarge || count != 65 {
		t.Errorf("%d instances, and the first failed with %+v", count, inst.Failure)
	}
}

func TestTimeInAQueueDoesNotCountAsWaitingForAProvider(t *testing.T) {
	s := newScene(t, `process "p" {
  each "items" {
    items       = range(65)
    concurrency = 65
    step "work" {
      service          = "work"
      provider_timeout = "2m"
    }
  }
}`, []string{"work"})
	s.direct = func(a *attempt) { a.takes = 5 * time.Minute }
	id := s.start() // its calls begin by waiting for the provider list
	s.pass(4*time.Minute + 30*time.Second)
	s.peer(2).shutDown(time.Minute)
	s.expect(id, api.Completed)
}

func TestSlowCommitsDoNotBunchGuardedCalls(t *testing.T) {
	const interval = 20 * time.Millisecond
	s := newScene(t, `process "p" {
  each "items" {
    items = range(40)
    step "work" {
      service      = "work"
      at_most_once = each.value % 4 != 0
    }
  }
}`, []string{"work"})
	s.peer(2).offer("work").interval = interval
	s.peer(2).provide()
	s.faults.slowCommits = 50
	var previous time.Time
	s.direct = func(*attempt) {
		if gap := s.now.Sub(previous); gap < interval*9/10 {
			t.Errorf("two calls start within %s", gap)
		}
		previous = s.now
	}
	s.expect(s.start(), api.Completed)
}

func TestCostlyRoundsLeaveTimeForOthers(t *testing.T) {
	s := newScene(t, `process "p" {
  loop "rounds" {
    while = loop.index < 3
    let "costly" { value = length([for n in range(100000) : n + 1]) }
  }
}`, []string{"work"})
	inst := s.expect(s.start(), api.Completed)
	if paused := time.Unix(0, inst.Finished).Sub(ident.Started(inst.ID)); paused < 100*time.Millisecond {
		t.Errorf("it paused for %s of virtual time", paused)
	}
}
