package sim

import (
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
)

func (s *seat) carryOut(effects engine.Effects) {
	for _, run := range effects.Runs {
		if s.life.running[run.ID] != nil {
			violated("%s runs %d twice at once", s.name, run.ID)
		}
		a := s.services.begin(s, run.Request)
		s.life.running[run.ID] = a
		s.later(a.takes, func() { s.finish(run.ID, a) })
		s.provoke()
	}
	for _, id := range effects.Interrupts {
		s.interrupt(id)
	}
	for _, peer := range effects.Probes {
		s.probe(s.seat(peer))
	}
	for _, fetch := range effects.Fetches {
		s.world.fetch(fetch.Hash)
	}
	for _, report := range effects.Loads {
		s.publishLoad(report.Service, report.Load)
	}
	for _, suspect := range effects.Suspects {
		s.seat(suspect.Seat).suspect(suspect.Service)
	}
	for _, warning := range effects.Warnings {
		if s.logf("%s warns: %s", s.name, warning); !strings.HasPrefix(warning, "cannot run the service") {
			violated("%s warns: %s", s.name, warning)
		}
	}
}

func (s *seat) finish(id uint64, a *attempt) {
	if s.life.running[id] == a && !s.life.closed {
		delete(s.life.running, id)
		s.services.end(a)
		s.turn(func(e *engine.Engine) { e.Finished(id, a.outcome) })
	}
}

// interrupt cuts a call short, unless it finishes first.
func (s *seat) interrupt(id uint64) {
	a := s.life.running[id]
	if a == nil || s.life.closed { // it is about to be lost with its seat
		return
	}
	s.services.interrupt(a)
	s.later(s.within(10*time.Millisecond), func() {
		if s.life.running[id] == a && a.outcome.Kind != call.Unavailable {
			a.outcome = call.Outcome{Kind: call.Transient, Code: call.CodeCancelled, Unknown: true}
			s.finish(id, a)
		}
	})
}
