package node

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/osiris-hdb/osiris/internal/transport"
)

// complainEvery is the least time between two log lines on what one peer has sent.
const complainEvery = 10 * time.Second

// complaints has a *rate.Sometimes for each member that has sent something malformed.
type complaints struct{ sync.Map }

func (s *sessions) complain(id transport.PeerID, cause error) {
	limit, _ := s.complaints.LoadOrStore(id, &rate.Sometimes{Interval: complainEvery})
	limit.(*rate.Sometimes).Do(func() {
		member, _ := s.p.repo.MemberByID(id)
		s.p.log.Error("refusing a malformed message; run one version of Osiris on all peers, and `osiris doctor` on that one",
			"peer", member.Name, "error", cause)
	})
}
