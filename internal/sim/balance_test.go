package sim

import (
	"slices"
	"testing"
	"time"
)

// Results go on to another peer, so the sender hears from a provider only by receipts and reports.
func TestManyProvidersStayBusyOnFewReports(t *testing.T) {
	const providers, places, takes, span = 16, 4, 50 * time.Millisecond, 2 * time.Second
	s := newScene(t, `process "p" {
  step "work" { service = "work" }
  step "next" { service = "next" }
}`, append(slices.Repeat([][]string{{"work"}}, providers), []string{"next"})...)
	workers := s.peers[1 : 1+providers]
	for _, p := range workers {
		p.offer("work").Concurrency = places
		p.provide()
		p.gossip("work")
	}
	calls := 0
	s.direct = func(a *attempt) {
		if a.Service == "work" {
			a.takes, calls = takes, calls+1
		} else {
			s.after(0, func() { s.start() })
		}
	}
	for range 2 * providers * places {
		s.start()
	}
	s.pass(time.Second)
	calls, reports, began := 0, map[[2]int64]bool{}, s.now
	s.until(func() bool {
		for _, p := range workers {
			if stamp := p.offer("work").load.Stamp; stamp > began.UnixNano() {
				reports[[2]int64{int64(p.id), stamp}] = true
			}
		}
		return s.now.Sub(began) >= span
	})
	if most := providers * places * int(span/takes); calls < most*9/10 {
		t.Errorf("%d calls ran, of a possible %d", calls, most)
	}
	if len(reports) > 30*int(span.Seconds()) {
		t.Errorf("%d reports of load in %s", len(reports), span)
	}
}
