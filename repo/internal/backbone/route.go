package backbone

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	// Patience is how long a write waits for a leader: enough for two elections.
	Patience = 10 * time.Second

	firstPause = 2 * time.Millisecond
	longPause  = 200 * time.Millisecond
)

var (
	errNotLeader = errors.New("not the leader")

	// ErrNoLeader says that no leader answered.
	ErrNoLeader = api.Errorf(api.CodeUnavailable,
		"the backbone does not answer: more than half of its voters must be up and in reach; `osiris peers` shows which are down")
)

// Route is a request that only the leader answers, and that is safe to repeat.
type Route[Request, Reply any] struct {
	backbone *Backbone
	protocol string
	handle   func(context.Context, transport.PeerID, Request) (Reply, error)
}

type routed[Reply any] struct {
	Reply    *Reply           `cbor:"1,keyasint,omitempty"` // nil from a peer that does not lead
	Redirect transport.PeerID `cbor:"2,keyasint,omitempty"`
}

// NewRoute has handle answer requests whenever this peer leads.
func NewRoute[Request, Reply any](
	b *Backbone, name string, handle func(context.Context, transport.PeerID, Request) (Reply, error),
) *Route[Request, Reply] {
	r := &Route[Request, Reply]{backbone: b, protocol: "leader/" + name, handle: handle}
	transport.Serve(b.Host, r.protocol, r.answer)
	return r
}

func (r *Route[Request, Reply]) answer(ctx context.Context, from transport.PeerID, request Request) (routed[Reply], error) {
	if r.backbone.term.Load() != nil {
		if reply, err := r.handle(ctx, from, request); !errors.Is(err, errNotLeader) {
			return routed[Reply]{Reply: &reply}, err
		}
	}
	return routed[Reply]{Redirect: r.backbone.likelyLeader()}, nil
}

// Try asks each peer that may be the leader once, within the time given.
func (r *Route[Request, Reply]) Try(ctx context.Context, request Request, within time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	b := r.backbone
	queue := append([]transport.PeerID{b.likelyLeader()}, b.Roster().Voters()...)
	asked := map[transport.PeerID]bool{"": true}
	for len(queue) > 0 && ctx.Err() == nil {
		peer := queue[0]
		if queue = queue[1:]; asked[peer] {
			continue
		}
		asked[peer] = true
		answer, err := r.ask(ctx, peer, request)
		var refusal *api.Error
		switch {
		case errors.As(err, &refusal) && refusal.Code != api.CodeUnavailable:
			return *new(Reply), refusal
		case err != nil:
			b.forgetLeader(peer)
		case answer.Reply != nil:
			b.hint.Store(&peer)
			return *answer.Reply, nil
		default:
			queue = slices.Insert(queue, 0, answer.Redirect)
		}
	}
	return *new(Reply), ErrNoLeader
}

// Insist is Try, repeated until a leader answers or the time is up.
func (r *Route[Request, Reply]) Insist(ctx context.Context, request Request, within time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longPause) {
		reply, err := r.Try(ctx, request, within)
		if !errors.Is(err, ErrNoLeader) {
			return reply, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return reply, err
		case <-r.backbone.ctx.Done():
			return reply, err
		}
	}
}

func (r *Route[Request, Reply]) ask(ctx context.Context, peer transport.PeerID, request Request) (routed[Reply], error) {
	if peer == r.backbone.Host.ID() {
		return r.answer(ctx, peer, request)
	}
	return transport.Ask[routed[Reply]](ctx, r.backbone.Host, peer, r.protocol, request)
}

// likelyLeader returns "" if this peer has no idea.
func (b *Backbone) likelyLeader() transport.PeerID {
	if s := b.server.Load(); s != nil {
		if leader := s.leader(); leader != "" {
			return leader
		}
	}
	if hint := b.hint.Load(); hint != nil {
		return *hint
	}
	return ""
}

func (b *Backbone) forgetLeader(peer transport.PeerID) {
	if hint := b.hint.Load(); hint != nil && *hint == peer {
		b.hint.CompareAndSwap(hint, nil)
	}
}
