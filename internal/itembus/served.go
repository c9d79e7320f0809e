package itembus

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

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
	heard    event // from a holder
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
		behind, heard := false, s.heard.next()
		for _, h := range s.holders {
			behind = behind || slices.ContainsFunc(revoked, func(e items.Entry) bool { return h.interest.Number < e.Number && h.interest.Covers(e.Key) })
		}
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
