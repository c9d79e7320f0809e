package transport

import (
	"context"
	"sync"
	"time"
)

// LinkHandler is told of sessions and their frames. The calls about one peer come one at a time:
// Connected, then any Received and Heard, then Disconnected. Unreachable comes between sessions.
type LinkHandler interface {
	Connected(PeerID)
	// Disconnected means that frames may have been lost, either way.
	Disconnected(PeerID)
	// Unreachable reports a failed try to open a wanted session.
	Unreachable(PeerID)
	// Heard reports that a session which had gone stale is fresh again.
	Heard(PeerID)
	// Received owns the frames. It may block, which holds back that peer's further frames.
	Received(PeerID, [][]byte)
}

// linkTiming is a parameter so that tests need not wait for minutes.
type linkTiming struct {
	heartbeat time.Duration
	fresh     time.Duration // a session is stale after this much silence
	silence   time.Duration // and ends after this much
	idle      time.Duration // or after this long with no frame and no Want
	want      time.Duration // how long a Want lasts
	try       time.Duration // how long a try to open a session may take
}

var defaultLinkTiming = linkTiming{
	heartbeat: 400 * time.Millisecond,
	fresh:     1200 * time.Millisecond,
	silence:   5 * time.Second,
	idle:      IdleTime,
	want:      10 * time.Second,
	try:       time.Second,
}

const (
	minRetry = 50 * time.Millisecond
	maxRetry = time.Second
	maxFrame = 160 << 20
)

// Links keeps at most one session with each member. A session carries frames both ways, in order,
// and ends rather than lose one. No method but Close blocks, and a handler may call the others.
type Links struct {
	host    *Host
	handler LinkHandler
	timing  linkTiming
	ctx     context.Context
	cancel  context.CancelFunc
	tasks   sync.WaitGroup

	mu    sync.RWMutex
	links map[PeerID]*link
}

// Links starts to serve sessions. A host has one Links at a time.
func (h *Host) Links(handler LinkHandler) *Links { return h.timedLinks(handler, defaultLinkTiming) }

func (h *Host) timedLinks(handler LinkHandler, timing linkTiming) *Links {
	l := &Links{host: h, handler: handler, timing: timing, links: map[PeerID]*link{}}
	l.ctx, l.cancel = context.WithCancel(h.ctx)
	h.accept(protocolID(laneProtocol), h.admit, l.acceptLane)
	h.Handle(inviteCall, l.invited)
	h.OnConnected(func(id PeerID) {
		if known := l.find(id); known != nil {
			signal(known.retry)
		}
	})
	return l
}

// Want opens a session if there is none, and keeps trying for the next 10 s.
func (l *Links) Want(id PeerID) {
	wanted := l.linkTo(id)
	wanted.wanted.set()
	signal(wanted.wake)
}

// Send queues frames on the present session, or drops them if there is none. The caller must not
// change a frame's bytes afterwards. A frame may have 160 MiB.
func (l *Links) Send(id PeerID, frames [][]byte) {
	if s := l.session(id); s != nil {
		s.outboxes[bulkLane].add(frames...)
	}
}

// SendUrgent is Send for a small frame that may overtake those given to Send.
func (l *Links) SendUrgent(id PeerID, frame []byte) {
	if s := l.session(id); s != nil {
		s.outboxes[urgentLane].add(frame)
	}
}

// Fresh tells whether there is a session with a peer that was heard from a moment ago.
func (l *Links) Fresh(id PeerID) bool {
	s := l.session(id)
	return s != nil && s.fresh()
}

// Close ends all sessions, and returns after the last call to the handler has.
func (l *Links) Close() {
	l.mu.Lock()
	l.cancel()
	l.mu.Unlock()
	l.tasks.Wait()
}

func (l *Links) find(id PeerID) *link {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.links[id]
}

func (l *Links) session(id PeerID) *session {
	if known := l.find(id); known != nil {
		return known.session.Load()
	}
	return nil
}

func (l *Links) linkTo(id PeerID) *link {
	if known := l.find(id); known != nil {
		return known
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.links[id] == nil {
		l.links[id] = newLink(l, id)
		if l.ctx.Err() == nil {
			l.tasks.Go(l.links[id].run)
		}
	}
	return l.links[id]
}
