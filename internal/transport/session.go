package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// A session has a stream for each lane. Each has its own flow control, so neither large frames nor
// a blocked handler hold up heartbeats.
const (
	bulkLane = iota
	urgentLane
	heartbeatLane
	laneCount
)

var laneBuffers = [...]int{bulkLane: bufferSize, urgentLane: 4 << 10}

var (
	errReplaced = errors.New("the peer began another session")
	errIdle     = errors.New("it was not in use")
)

type lanes [laneCount]network.Stream

func (l lanes) reset() {
	for _, stream := range l {
		if stream != nil {
			_ = stream.Reset()
		}
	}
}

type session struct {
	timing   linkTiming
	streams  lanes
	outboxes [len(laneBuffers)]outbox
	received chan [][]byte
	revived  chan struct{}
	heard    moment
	used     moment
	wanted   *moment
	ctx      context.Context
	end      context.CancelCauseFunc
}

func (k *link) newSession(streams lanes) *session {
	s := &session{
		timing:   k.links.timing,
		streams:  streams,
		received: make(chan [][]byte),
		revived:  make(chan struct{}, 1),
		wanted:   &k.wanted,
	}
	for lane := range s.outboxes {
		s.outboxes[lane].filled = make(chan struct{}, 1)
	}
	s.ctx, s.end = context.WithCancelCause(k.links.ctx)
	context.AfterFunc(s.ctx, streams.reset)
	return s
}

func (s *session) start() {
	s.heard.set()
	s.used.set()
	for lane := range s.outboxes {
		go func() { s.end(s.write(lane)) }()
		go func() { s.end(s.read(lane)) }()
	}
	go func() { s.end(s.beat()) }()
	go func() {
		_, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, laneReader{s, heartbeatLane}, make([]byte, 64))
		s.end(err)
	}()
}

func (s *session) fresh() bool { return s.ctx.Err() == nil && s.heard.within(s.timing.fresh) }

func (s *session) write(lane int) error {
	box := &s.outboxes[lane]
	w := bufio.NewWriterSize(s.streams[lane], laneBuffers[lane])
	for {
		select {
		case <-s.ctx.Done():
			return nil
		case <-box.filled:
		}
		s.used.set()
		for _, frame := range box.take() {
			writeFrame(w, frame)
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
}

func (s *session) read(lane int) error {
	r := bufio.NewReaderSize(laneReader{s, lane}, laneBuffers[lane])
	for {
		frames, err := readFrames(r, maxFrame)
		if err != nil {
			return err
		}
		select {
		case <-s.ctx.Done():
			return nil
		case s.received <- frames:
		}
	}
}

// beat sends heartbeats until the session is silent or idle.
func (s *session) beat() error {
	ticks := time.NewTicker(s.timing.heartbeat)
	defer ticks.Stop()
	stream := patientStream{s.streams[heartbeatLane], s.timing.silence}
	for {
		if _, err := stream.Write([]byte{0}); err != nil {
			return err
		}
		select {
		case <-s.ctx.Done():
			return nil
		case <-ticks.C:
		}
		if !s.heard.within(s.timing.silence) {
			return errSilent
		}
		if !s.used.within(s.timing.idle) && !s.wanted.within(s.timing.idle) {
			return errIdle
		}
	}
}

// laneReader counts every byte as a sign of life, since a large frame may be long in coming.
type laneReader struct {
	session *session
	lane    int
}

func (r laneReader) Read(data []byte) (int, error) {
	s := r.session
	n, err := s.streams[r.lane].Read(data)
	if n > 0 {
		if s.heard.set() >= s.timing.fresh {
			signal(s.revived)
		}
		if r.lane != heartbeatLane {
			s.used.set()
		}
	}
	return n, err
}

// outbox holds frames until their lane's writer takes them, all at once. Its users bound it.
type outbox struct {
	mu     sync.Mutex
	frames [][]byte
	filled chan struct{}
}

func (o *outbox) add(frames ...[]byte) {
	o.mu.Lock()
	o.frames = append(o.frames, frames...)
	o.mu.Unlock()
	signal(o.filled)
}

func (o *outbox) take() [][]byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	frames := o.frames
	o.frames = nil
	return frames
}

// longAgo is where moments count from, on the monotonic clock. It is further back than any limit.
var longAgo = time.Now().Add(-24 * time.Hour)

// moment is when something last happened.
type moment struct{ offset atomic.Int64 }

// set makes it now, and returns the time since it last was.
func (m *moment) set() time.Duration {
	now := time.Since(longAgo)
	return now - time.Duration(m.offset.Swap(int64(now)))
}

func (m *moment) within(limit time.Duration) bool {
	return time.Since(longAgo)-time.Duration(m.offset.Load()) < limit
}
