package transport

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"golang.org/x/sync/errgroup"
)

// Of two peers only the one with the lower id opens sessions, and the other invites it to. So two
// never open at once.
const (
	laneProtocol = "link"
	inviteCall   = "link-invite"
)

// laneHeader begins each stream of a session.
type laneHeader struct {
	Session uint64
	Lane    uint8
}

// link runs the sessions with one peer, one after another. Its goroutine makes every call to the
// handler about that peer, which keeps them in order.
type link struct {
	links    *Links
	peer     PeerID
	session  atomic.Pointer[session]
	wanted   moment
	invited  moment
	wake     chan struct{} // it is wanted or invited
	retry    chan struct{} // the next try need not wait
	accepted chan *session

	mu        sync.Mutex
	partialID uint64
	partial   lanes // of the session that the peer is opening
}

func newLink(links *Links, peer PeerID) *link {
	return &link{
		links:    links,
		peer:     peer,
		wake:     make(chan struct{}, 1),
		retry:    make(chan struct{}, 1),
		accepted: make(chan *session),
	}
}

func (k *link) run() {
	ctx, timing := k.links.ctx, k.links.timing
	pause := minRetry
	for ctx.Err() == nil {
		var s *session
		if k.wanted.within(timing.want) || k.invited.within(timing.try) {
			if s = k.try(); s == nil {
				s, pause = k.await(k.retry, time.After(pause)), min(2*pause, maxRetry)
			}
		} else {
			s, pause = k.await(k.wake, nil), minRetry
		}
		if s != nil {
			k.serve(s)
			pause = minRetry
		}
	}
}

// await returns a session that the peer opened, or nil once woken.
func (k *link) await(wake <-chan struct{}, timeout <-chan time.Time) *session {
	select {
	case s := <-k.accepted:
		return s
	case <-wake:
	case <-timeout:
	case <-k.links.ctx.Done():
	}
	return nil
}

func (k *link) try() *session {
	ctx, cancel := context.WithTimeout(k.links.ctx, k.links.timing.try)
	defer cancel()
	host, begin := k.links.host, k.invite
	if host.ID() < k.peer {
		begin = k.open
	}
	if host.IsMember(k.peer) && k.peer != host.ID() {
		s, err := begin(ctx)
		if err == nil {
			return s
		}
		host.log.Trace("cannot open a link", "peer", k.peer, "reason", err)
	}
	if k.links.ctx.Err() == nil && k.wanted.within(k.links.timing.want) {
		k.links.handler.Unreachable(k.peer)
	}
	return nil
}

func (k *link) invite(ctx context.Context) (*session, error) {
	if _, err := k.links.host.Call(ctx, k.peer, inviteCall, nil); err != nil {
		return nil, err
	}
	if s := k.await(ctx.Done(), nil); s != nil {
		return s, nil
	}
	return nil, errSilent
}

func (l *Links) invited(_ context.Context, from PeerID, _ []byte) ([]byte, error) {
	k := l.linkTo(from)
	k.invited.set()
	// A fresh session may have crossed the invitation. A stale one is with the peer's former life.
	if s := k.session.Load(); s != nil && !s.fresh() {
		s.end(errReplaced)
	}
	signal(k.wake)
	signal(k.retry)
	return nil, l.ctx.Err()
}

// open opens a session's lanes, and waits for the heartbeat which shows that the peer took it up.
func (k *link) open(ctx context.Context) (*session, error) {
	var streams lanes
	var opening errgroup.Group
	id := rand.Uint64()
	for lane := range streams {
		opening.Go(func() (err error) {
			if streams[lane], err = k.links.host.open(ctx, k.peer, protocolID(laneProtocol)); err != nil {
				return err
			}
			return binary.Write(streams[lane], binary.BigEndian, laneHeader{id, uint8(lane)})
		})
	}
	err := opening.Wait()
	if err == nil {
		keep := context.AfterFunc(ctx, streams.reset)
		_, err = io.ReadFull(streams[heartbeatLane], make([]byte, 1))
		if !keep() {
			err = errSilent
		}
	}
	if err == nil && !k.links.host.IsMember(k.peer) {
		err = errors.New("it was removed meanwhile")
	}
	if err != nil {
		streams.reset()
		return nil, err
	}
	return k.newSession(streams), nil
}

func (l *Links) acceptLane(stream network.Stream) {
	var header laneHeader
	err := binary.Read(patientStream{stream, silenceLimit}, binary.BigEndian, &header)
	if err != nil || header.Lane >= laneCount || l.ctx.Err() != nil || stream.SetReadDeadline(time.Time{}) != nil {
		_ = stream.Reset()
		return
	}
	k := l.linkTo(stream.Conn().RemotePeer())
	s := k.assemble(header, stream)
	if s == nil {
		return
	}
	if old := k.session.Load(); old != nil {
		old.end(errReplaced)
	}
	select {
	case k.accepted <- s:
	case <-time.After(l.timing.try): // the opener has given up
		s.end(errSilent)
	}
}

// assemble returns a session once all of its lanes have come.
func (k *link) assemble(header laneHeader, stream network.Stream) *session {
	k.mu.Lock()
	defer k.mu.Unlock()
	if header.Session != k.partialID || k.partial[header.Lane] != nil {
		k.partial.reset()
		k.partialID, k.partial = header.Session, lanes{}
	}
	k.partial[header.Lane] = stream
	if slices.Contains(k.partial[:], nil) {
		return nil
	}
	s := k.newSession(k.partial)
	k.partial = lanes{}
	return s
}

// serve passes a session's events to the handler until it ends.
func (k *link) serve(s *session) {
	handler := k.links.handler
	s.start()
	k.session.Store(s)
	handler.Connected(k.peer)
	for s.ctx.Err() == nil {
		select {
		case frames := <-s.received:
			handler.Received(k.peer, frames)
		case <-s.revived:
			handler.Heard(k.peer)
		case <-s.ctx.Done():
		}
	}
	k.session.Store(nil)
	cause := context.Cause(s.ctx)
	k.links.host.log.Debug("link ended", "peer", k.peer, "reason", cause)
	if errors.Is(cause, errSilent) {
		k.links.host.disconnect(k.peer)
	}
	handler.Disconnected(k.peer)
}
