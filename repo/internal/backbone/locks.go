package backbone

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// pollTime is how long the leader holds a poll that it has no news for.
	pollTime = 3 * time.Second
	// answerTime is how long it may take over anything else that concerns names.
	answerTime = 2 * time.Second
)

// lockRoutes read the leader's table of names, and cost no entry of the log.
type lockRoutes struct {
	poll     *Route[poll, locks.Reply]
	list     *Route[string, locks.Listing]
	standing *Route[standingRequest, locks.Standing]
}

type poll struct {
	Seat  wire.Seat `cbor:"1,keyasint"`
	Heard uint64    `cbor:"2,keyasint,omitempty"`
}

type standingRequest struct {
	Owner   string   `cbor:"1,keyasint"`
	Tickets []uint64 `cbor:"2,keyasint,omitempty"`
}

func newLockRoutes(b *Backbone) lockRoutes {
	return lockRoutes{
		poll: NewRoute(b, "locks.poll", b.holdPoll).Held(),
		list: NewRoute(b, "locks.list", func(_ context.Context, _ transport.PeerID, prefix string) (locks.Listing, error) {
			return read(b.fsm, func(s *state) locks.Listing { return s.Locks.List(prefix) }), nil
		}),
		standing: NewRoute(b, "locks.standing", func(_ context.Context, _ transport.PeerID, r standingRequest) (locks.Standing, error) {
			return read(b.fsm, func(s *state) locks.Standing { return s.Locks.Standing(r.Owner, r.Tickets) }), nil
		}),
	}
}

// Exchange commits a home's requests as one entry. It does not wait for an election.
func (b *Backbone) Exchange(ctx context.Context, x locks.Exchange) (locks.Reply, error) {
	result, err := b.write.Try(ctx, Command{Exchange: &x}, Patience)
	return result.Verdicts, err
}

// Verdicts returns what the table has for a home, after a short wait if that is nothing yet. It does
// not wait for an election.
func (b *Backbone) Verdicts(ctx context.Context, seat wire.Seat, heard uint64) (locks.Reply, error) {
	return b.locks.poll.Try(ctx, poll{Seat: seat, Heard: heard}, pollTime+answerTime)
}

// Locks lists the names in use that have a prefix, riding out an election.
func (b *Backbone) Locks(ctx context.Context, prefix string) (locks.Listing, error) {
	return b.locks.list.Insist(ctx, prefix, Patience)
}

// Standing returns what an owner holds and what keeps its tickets waiting. It does not wait for an election.
func (b *Backbone) Standing(ctx context.Context, owner string, tickets []uint64) (locks.Standing, error) {
	return b.locks.standing.Try(ctx, standingRequest{Owner: owner, Tickets: tickets}, answerTime)
}

// holdPoll is Verdicts on the leader. A deposed leader can only be behind, since it shows nothing
// that is not committed.
func (b *Backbone) holdPoll(ctx context.Context, _ transport.PeerID, p poll) (locks.Reply, error) {
	t := b.term.Load()
	if t == nil {
		return locks.Reply{}, errNotLeader
	}
	if refusal := read(b.fsm, func(s *state) *api.Error { return s.refuseGone(p.Seat) }); refusal != nil {
		return locks.Reply{}, refusal
	}
	expired := time.After(pollTime)
	for {
		reply, changed := b.fsm.peek(p)
		if len(reply.Verdicts) > 0 || !reply.More {
			return reply, nil
		}
		select {
		case <-changed:
		case <-expired:
			return reply, nil
		case <-t.ended:
			return reply, errNotLeader
		case <-ctx.Done():
			return reply, errNotLeader
		}
	}
}

// peek also returns a channel that is closed when the table may have changed.
func (f *fsm) peek(p poll) (locks.Reply, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.exchanged == nil {
		f.exchanged = make(chan struct{})
	}
	return f.state.Locks.Peek(p.Seat, p.Heard), f.exchanged
}
