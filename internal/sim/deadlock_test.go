package sim

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
)

// crossing takes its own name, and a second later has a child take the other's.
const crossing = `process "child" {
  %s
  step "take" {
    service = "work"
    %s
  }
}
process "p" {
  step "own" {
    service = "work"
    writes  = [input.own]
    pivot   = true
  }
  sleep "pause" { duration = "1s" }
  try "other" {
    option "take" {
      step "call" {
        process = "child"
        input   = input
      }
      let "taken" { value = "taken" }
    }
    option "leave" {
      let "why" { value = error.code }
    }
  }
}`

// The seeds seldom get here: neither instance can be undone, so the younger one's step fails.
func TestDeadlockPastTwoPivotsFailsAStep(t *testing.T) {
	const names = "writes = [input.other]"
	for name, text := range map[string]string{"process": fmt.Sprintf(crossing, names, ""), "step": fmt.Sprintf(crossing, "", names)} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, text, []string{"work"})
			s.input = json.RawMessage(`{"own":"a","other":"b"}`)
			older := s.start()
			s.pass(100 * time.Millisecond)
			s.input = json.RawMessage(`{"own":"b","other":"a"}`)
			younger := s.start()
			for id, want := range map[string]string{older: "taken", younger: call.CodeDeadlock} {
				if inst := s.expect(id, api.Completed); decode[string](inst.Output) != want || inst.Restarts != 0 {
					t.Errorf("%s gives %s after %d restarts, want %q after none", id, inst.Output, inst.Restarts, want)
				}
			}
			if !s.backbone.table.Empty() {
				t.Errorf("the table still has %+v", s.backbone.table.Locks())
			}
		})
	}
}

func TestStuckVictimKeepsItsNamesAndRestartsAfterARetry(t *testing.T) {
	s := newScene(t, `process "p" {
  step "own" {
    service = "work"
    writes  = [input.own]
    compensate { service = "undo" }
  }
  sleep "pause" { duration = "1s" }
  step "other" {
    service = "work"
    writes  = [input.other]
  }
}`, []string{"work", "undo"})
	s.direct = func(a *attempt) {
		if a.Undoes != "" && a.Attempt == 1 {
			a.outcome = call.Outcome{Kind: call.Permanent, Code: "refused"}
		}
	}
	s.input = json.RawMessage(`{"own":"a","other":"b"}`)
	older := s.start()
	s.pass(100 * time.Millisecond)
	s.input = json.RawMessage(`{"own":"b","other":"a"}`)
	younger := s.start()
	s.pass(time.Minute)
	if a, b := s.lookup(older).Status, s.lookup(younger).Status; a != api.Running || b != api.Stuck {
		t.Fatalf("the older is %s and the younger %s, want running and stuck", a, b)
	}
	s.tell(func(e *engine.Engine) { _, _ = e.Retry(younger, false, nil) })
	if a, b := s.expect(older, api.Completed).Restarts, s.expect(younger, api.Completed).Restarts; a != 0 || b != 1 {
		t.Errorf("the older has %d restarts and the younger %d, want 0 and 1", a, b)
	}
}
