package itembus

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// holderPatience is how long a revocation waits for a peer with a copy, and how long one is expected to ask again.
const holderPatience = 500 * time.Millisecond

// served is what memory holds about the log of a seat that runs here.
type served struct {
	mu       sync.Mutex
	head     uint64 // what is known to be durable
	advanced event
	holders  map[transport.PeerID]*holder
	heard    event  // from a holder
	loans    []loan // oldest first
}

// loan is an answer that a peer has just had, and whose keys its interest is about to cover.
type loan struct {
	peer transport.PeerID
	keys items.Interest
	made time.Time
}

// holder is a peer that is keeping copies up to date.
type holder struct {
	interest items.Interest
	answered time.Time // zero while it waits
}

// event wakes all who wait for it. It needs its owner's lock.
type event struct{ c chan struct{} }

func (e *event) next() <-chan struct{} {
	if e.c == nil {
		e.c = make(chan struct{})
	}
	return e.c
}

func (e *event) happen() {
	if e.c != nil {
		close(e.c)
		e.c = nil
	}
}

func (b *Bus) serving(seat wire.Seat) *served {
	s, made := b.served.Load(seat)
	if !made {
		s, _ = b.served.LoadOrStore(seat, &served{holders: map[transport.PeerID]*holder{}})
	}
	return s.(*served)
}

func (s *served) advance(head uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if head > s.head {
		s.head = head
		s.advanced.happen()
	}
}

// await reports whether the log has reached a number before ctx ends.
func (s *served) await(ctx context.Context, number uint64) bool {
	for {
		s.mu.Lock()
		reached, advanced := s.head >= number, s.advanced.next()
		s.mu.Unlock()
		if reached {
			return true
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return false
		}
	}
}

// hold notes that a peer has all it wants up to its interest's number, and asks for more until done.
func (s *served) hold(peer transport.PeerID, interest items.Interest) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := &holder{interest: interest}
	s.holders[peer] = h
	s.heard.happen()
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		h.answered = time.Now()
	}
}

// lend takes entries in the order of their keys.
func (s *served) lend(peer transport.PeerID, entries []items.Entry) {
	l := loan{peer: peer, made: time.Now()}
	for _, e := range entries {
		if e.Change != api.ItemRevoked {
			l.keys.Keys = append(l.keys.Keys, e.Key)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.endLoans(); len(l.keys.Keys) > 0 {
		s.loans = append(s.loans, l)
	}
}

func (s *served) endLoans() {
	for len(s.loans) > 0 && time.Since(s.loans[0].made) > holderPatience {
		s.loans = s.loans[1:]
	}
}

// held reports whether a peer in reach may still have a copy from before a revocation. It needs s.mu.
func (s *served) held(revoked items.Entry) bool {
	for _, h := range s.holders {
		if h.interest.Number < revoked.Number && h.interest.Covers(revoked.Key) {
			return true
		}
	}
	return slices.ContainsFunc(s.loans, func(l loan) bool {
		h := s.holders[l.peer]
		return l.keys.Covers(revoked.Key) && (h == nil || h.interest.Number < revoked.Number)
	})
}

// awaitHolders returns once the peers in reach have dropped their copies of items that were revoked. The
// others do when they come back.
func (s *served) awaitHolders(ctx context.Context, revoked []items.Entry) {
	if len(revoked) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, holderPatience)
	defer cancel()
	for {
		s.mu.Lock()
		maps.DeleteFunc(s.holders, func(_ transport.PeerID, h *holder) bool {
			return !h.answered.IsZero() && time.Since(h.answered) > holderPatience
		})
		s.endLoans()
		behind, heard := slices.ContainsFunc(revoked, s.held), s.heard.next()
		s.mu.Unlock()
		if !behind {
			return
		}
		select {
		case <-heard:
		case <-ctx.Done():
			return
		}
	}
}
