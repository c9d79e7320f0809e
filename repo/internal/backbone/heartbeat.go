package backbone

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/transport"
)

// HeartbeatEvery is how often the leader calls each member.
const HeartbeatEvery = time.Second

const (
	heartbeatProtocol = "heartbeat"
	heartbeatTime     = 3 * time.Second // a member that takes longer to answer is down
	glanceTime        = time.Second     // the same, while a user waits
)

type heartbeat struct {
	FromLeader bool   `cbor:"1,keyasint,omitempty"`
	Era        uint64 `cbor:"2,keyasint,omitempty"`
}

type heartbeatReply struct {
	Eligible  bool             `cbor:"1,keyasint,omitempty"` // its Raft server runs, and it is willing to vote
	LogIndex  uint64           `cbor:"2,keyasint,omitempty"`
	Leader    transport.PeerID `cbor:"3,keyasint,omitempty"` // as far as its Raft server knows
	Unwilling bool             `cbor:"4,keyasint,omitempty"` // to vote; one that is just starting is neither
	Era       uint64           `cbor:"5,keyasint,omitempty"`
}

// Liveness says which members are up.
type Liveness struct {
	Roster Roster             `cbor:"1,keyasint"`
	Leader transport.PeerID   `cbor:"2,keyasint,omitempty"` // "" if none answered
	Up     []transport.PeerID `cbor:"3,keyasint,omitempty"`
}

// Liveness asks the leader, or failing that each member.
func (b *Backbone) Liveness(ctx context.Context) Liveness {
	if liveness, err := b.liveness.Try(ctx, struct{}{}, 2*glanceTime); err == nil {
		return liveness
	}
	return b.Glance(ctx)
}

// Glance asks each member whether it is up.
func (b *Backbone) Glance(ctx context.Context) Liveness {
	roster := b.Roster()
	return Liveness{Roster: roster, Up: whoIsUp(ctx, roster, func(ctx context.Context, peer transport.PeerID) bool {
		_, err := b.sendHeartbeat(ctx, peer, heartbeat{})
		return err == nil
	})}
}

func (b *Backbone) reportLiveness(ctx context.Context, from transport.PeerID, _ struct{}) (Liveness, error) {
	t := b.term.Load()
	if t == nil {
		return Liveness{}, errNotLeader
	}
	roster := t.roster()
	return Liveness{Roster: roster, Leader: b.Host.ID(), Up: whoIsUp(ctx, roster, func(ctx context.Context, peer transport.PeerID) bool {
		pulse, known := t.pulse(peer)
		if !known {
			pulse = t.probe(ctx, peer)
		}
		return pulse.up || peer == from
	})}, nil
}

func whoIsUp(ctx context.Context, roster Roster, isUp func(context.Context, transport.PeerID) bool) []transport.PeerID {
	ctx, cancel := context.WithTimeout(ctx, glanceTime)
	defer cancel()
	var (
		mu     sync.Mutex
		up     []transport.PeerID
		probes sync.WaitGroup
	)
	for _, m := range roster.Members {
		probes.Go(func() {
			if isUp(ctx, m.ID) {
				mu.Lock()
				defer mu.Unlock()
				up = append(up, m.ID)
			}
		})
	}
	probes.Wait()
	return up
}

// Hello has the leader notice this peer now, and not at its next heartbeat.
func (b *Backbone) Hello(ctx context.Context) {
	_, _ = b.hello.Try(ctx, struct{}{}, heartbeatTime)
}

func (b *Backbone) greet(ctx context.Context, from transport.PeerID, _ struct{}) (struct{}, error) {
	if t := b.term.Load(); t != nil {
		t.probe(ctx, from)
		poke(t.unsettled)
	}
	return struct{}{}, nil
}

func (b *Backbone) sendHeartbeat(ctx context.Context, peer transport.PeerID, beat heartbeat) (heartbeatReply, error) {
	if !beat.FromLeader {
		beat.Era = b.Roster().Era
	}
	if peer == b.Host.ID() {
		return b.answerHeartbeat(ctx, peer, beat)
	}
	ctx, cancel := context.WithTimeout(ctx, heartbeatTime)
	defer cancel()
	reply, err := transport.Ask[heartbeatReply](ctx, b.Host, peer, heartbeatProtocol, beat)
	if reply.Era > beat.Era || errors.Is(err, transport.ErrRefused) {
		b.doubt(peer)
	}
	return reply, err
}

func (b *Backbone) answerHeartbeat(_ context.Context, from transport.PeerID, beat heartbeat) (heartbeatReply, error) {
	reply := heartbeatReply{Unwilling: !b.Eligible, Era: b.Roster().Era}
	switch {
	case beat.Era > reply.Era:
		b.doubt(from)
	case beat.Era == reply.Era && beat.FromLeader:
		b.hint.Store(&from)
		b.attended.Store(new(time.Now()))
	}
	if s := b.server.Load(); s != nil && s.era == beat.Era {
		reply.Eligible, reply.LogIndex, reply.Leader = b.Eligible, s.raft.LastIndex(), s.leader()
	}
	return reply, nil
}

// Neglected tells whether no leader has sent a heartbeat lately, as none does to a former member.
func (b *Backbone) Neglected() bool {
	last := b.attended.Load()
	return last == nil || time.Since(*last) > 2*HeartbeatEvery
}

// Doubts yields members that have refused this peer, or are of a later era.
func (b *Backbone) Doubts() <-chan transport.PeerID { return b.doubts }

func (b *Backbone) doubt(peer transport.PeerID) {
	select {
	case b.doubts <- peer:
	default: // the next heartbeat will raise it again
	}
}
