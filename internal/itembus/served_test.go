package itembus

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/transport"
)

func TestARevocationWaitsOnlyForThoseWhoHoldItsItem(t *testing.T) {
	const reply = 30 * time.Millisecond // in virtual time
	covering := items.Interest{Number: 4, Keys: []string{"j", "k"}}
	for name, c := range map[string]struct {
		before  func(*served)
		replies bool
		waits   time.Duration
	}{
		"a holder":             {func(s *served) { s.hold("p", covering) }, true, reply},
		"a frozen holder":      {func(s *served) { s.hold("p", covering) }, false, holderPatience},
		"a holder that went":   {func(s *served) { s.hold("p", covering)(); time.Sleep(2 * holderPatience) }, false, 0},
		"a holder of others":   {func(s *served) { s.hold("p", items.Interest{Prefix: "x/"}) }, false, 0},
		"a peer that just got": {func(s *served) { s.lend("p", []items.Entry{{Key: "k"}}) }, true, reply},
		"one that got another": {func(s *served) { s.lend("p", []items.Entry{{Key: "j"}}) }, false, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := &served{holders: map[transport.PeerID]*holder{}}
			if c.before(s); c.replies {
				time.AfterFunc(reply, func() { s.hold("p", items.Interest{Number: 5, Keys: covering.Keys}) })
			}
			began := time.Now()
			if s.awaitHolders(t.Context(), []items.Entry{{Key: "k", Number: 5}}); time.Since(began) != c.waits {
				t.Errorf("%s: it waited %s, want %s", name, time.Since(began), c.waits)
			}
		})
	}
}
