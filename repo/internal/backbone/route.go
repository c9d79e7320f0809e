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
	// doubtEvery is how often a request that has no answer yet looks for another leader.
	doubtEvery = 250 * time.Millisecond
)

var (
	errNotLeader = errors.New("not the leader")

	// ErrNoLeader says that no leader answered.
	ErrNoLeader = api.Errorf(api.CodeUnavailable,
		"the backbone does not answer: more than half of its voters must be up and in reach; `osiris doctor` says which are down, and what to do if they cannot come back")
)

// Route is a request that only the leader answers, and that is safe to repeat.
type Route[Request, Reply any] struct {
	backbone *Backbone
	protocol string
	handle   func(context.Context, transport.PeerID, Request) (Reply, error)
	held     bool // the leader keeps requests waiting, so a late answer is no reason for doubt
}

type addressed[Request any] struct {
	Era     uint64  `cbor:"1,keyasint,omitempty"`
	Request Request `cbor:"2,keyasint"`
}

type routed[Reply any] struct {
	Reply    Reply            `cbor:"1,keyasint"`
	Leads    bool             `cbor:"3,keyasint,omitempty"` // and so has replied, if only with a nil map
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

// Held marks a route on which the leader keeps requests waiting.
func (r *Route[Request, Reply]) Held() *Route[Request, Reply] {
	r.held = true
	return r
}

func (r *Route[Request, Reply]) answer(ctx context.Context, from transport.PeerID, a addressed[Request]) (routed[Reply], error) {
	if t := r.backbone.term.Load(); t != nil && t.era == a.Era {
		if reply, err := r.handle(ctx, from, a.Request); !errors.Is(err, errNotLeader) {
			return routed[Reply]{Reply: reply, Leads: true}, err
		}
	}
	return routed[Reply]{Redirect: r.backbone.likelyLeader()}, nil
}

// Try asks each peer that may be the leader once, within the time given. While one keeps it waiting,
// as a frozen leader would, it also asks any other that the voters name.
func (r *Route[Request, Reply]) Try(ctx context.Context, request Request, within time.Duration) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	type outcome struct {
		routed[Reply]
		peer transport.PeerID
		err  error
	}
	b := r.backbone
	outcomes, named := make(chan outcome), make(chan transport.PeerID)
	asked, awaited := map[transport.PeerID]bool{"": true}, map[transport.PeerID]bool{}
	ask := func(peer transport.PeerID) {
		asked[peer], awaited[peer] = true, true
		go func() {
			answer, err := r.ask(ctx, peer, request)
			send(ctx, outcomes, outcome{answer, peer, err})
		}()
	}
	doubt := time.NewTicker(doubtEvery)
	defer doubt.Stop()
	queue := append([]transport.PeerID{b.likelyLeader()}, b.Roster().Voters()...)
	for ctx.Err() == nil {
		if len(awaited) == 0 {
			if queue = slices.DeleteFunc(queue, func(peer transport.PeerID) bool { return asked[peer] }); len(queue) == 0 {
				break
			}
			ask(queue[0])
		}
		select {
		case o := <-outcomes:
			delete(awaited, o.peer)
			refusal, refused := errors.AsType[*api.Error](o.err)
			switch {
			case refused && refusal.Code != api.CodeUnavailable:
				return *new(Reply), refusal
			case o.err != nil:
				b.forgetLeader(o.peer)
			case o.Leads:
				b.hint.Store(&o.peer)
				return o.Reply, nil
			default:
				queue = slices.Insert(queue, 0, o.Redirect)
			}
		case <-doubt.C:
			if !r.held {
				b.canvass(ctx, awaited, named)
			}
		case peer := <-named:
			if !awaited[peer] {
				ask(peer)
			}
		case <-ctx.Done():
		}
	}
	return *new(Reply), ErrNoLeader
}

// canvass asks the voters, but for some, who leads. It does not wait for the answers.
func (b *Backbone) canvass(ctx context.Context, except map[transport.PeerID]bool, named chan<- transport.PeerID) {
	for _, voter := range b.Roster().Voters() {
		if !except[voter] {
			go func() {
				if reply, err := b.sendHeartbeat(ctx, voter, heartbeat{}); err == nil && reply.Leader != "" {
					send(ctx, named, reply.Leader)
				}
			}()
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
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
	a := addressed[Request]{r.backbone.Roster().Era, request}
	if peer == r.backbone.Host.ID() {
		return r.answer(ctx, peer, a)
	}
	return transport.Ask[routed[Reply]](ctx, r.backbone.Host, peer, r.protocol, a)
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
