package transport

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
	"time"
)

// events is a LinkHandler for one peer. Its Received blocks until the test takes the frames.
type events struct {
	kinds  chan string
	frames chan []byte
}

func newEvents() *events { return &events{make(chan string, 1000), make(chan []byte)} }

func (e *events) Connected(PeerID)    { e.kinds <- "connected" }
func (e *events) Disconnected(PeerID) { e.kinds <- "disconnected" }
func (e *events) Unreachable(PeerID)  { e.kinds <- "unreachable" }
func (e *events) Heard(PeerID)        { e.kinds <- "heard" }
func (e *events) Received(_ PeerID, frames [][]byte) {
	for _, frame := range frames {
		e.frames <- frame
	}
}

// expect passes over the events that a busy machine may add, unless it waits for them.
func (e *events) expect(t testing.TB, kinds ...string) {
	t.Helper()
	for len(kinds) > 0 {
		if got := next(t, e.kinds); got == kinds[0] {
			kinds = kinds[1:]
		} else if got != "heard" && got != "unreachable" {
			t.Fatalf("got %s, want %s", got, kinds[0])
		}
	}
}

type linkEnd struct {
	*Links
	*events
	peer PeerID
}

// patientTiming keeps a busy machine from ending sessions.
var patientTiming = linkTiming{
	heartbeat: 10 * time.Millisecond, fresh: deadline, silence: deadline, idle: deadline, want: deadline, try: deadline,
}

func newEnd(t testing.TB, h *Host, peer PeerID, timing linkTiming) linkEnd {
	e := newEvents()
	end := linkEnd{h.timedLinks(e, timing), e, peer}
	t.Cleanup(end.Close)
	return end
}

func inSession(t testing.TB, a, b *Host, timing linkTiming) (linkEnd, linkEnd) {
	x, y := newEnd(t, a, b.ID(), timing), newEnd(t, b, a.ID(), timing)
	x.Want(x.peer)
	x.expect(t, "connected")
	y.expect(t, "connected")
	return x, y
}

func TestEitherOrBothOpenOneOrderedSession(t *testing.T) {
	for name, wanting := range map[string][]int{"lower": {0}, "higher": {1}, "both": {0, 1}} {
		t.Run(name, func(t *testing.T) {
			a, b := pair(t)
			ends := []linkEnd{newEnd(t, a, b.ID(), patientTiming), newEnd(t, b, a.ID(), patientTiming)}
			ends[0].Send(b.ID(), [][]byte{[]byte("dropped")})
			for _, i := range wanting {
				ends[i].Want(ends[i].peer)
			}
			const count = 5000
			for _, end := range ends {
				end.expect(t, "connected")
				for n := range uint64(count) {
					end.Send(end.peer, [][]byte{binary.AppendUvarint(nil, n)})
				}
			}
			for _, end := range ends {
				for n := range uint64(count) {
					if got, _ := binary.Uvarint(next(t, end.frames)); got != n {
						t.Fatalf("got frame %d, want %d", got, n)
					}
				}
				if !end.Fresh(end.peer) || len(end.kinds) > 0 {
					t.Errorf("fresh: %v, with %d further events", end.Fresh(end.peer), len(end.kinds))
				}
			}
		})
	}
}

func TestBlockedHandlerHoldsUpNeitherHeartbeatsNorUrgentFrames(t *testing.T) {
	a, b := pair(t)
	x, y := inSession(t, a, b, patientTiming)
	const count = 40 // more than flow control lets through
	large := bytes.Repeat([]byte("L"), 1<<20)
	x.Send(x.peer, slices.Repeat([][]byte{large}, count))
	x.SendUrgent(x.peer, []byte("stop"))
	for _, end := range []linkEnd{x, y} {
		heard := &end.session(end.peer).heard
		for range 20 {
			last := heard.offset.Load()
			eventually(t, "a heartbeat comes", func() bool { return heard.offset.Load() != last })
		}
	}
	var urgentAt int
	for i := range count + 1 {
		if frame := next(t, y.frames); string(frame) == "stop" {
			urgentAt = i
		} else if !bytes.Equal(frame, large) {
			t.Fatal("a large frame was damaged")
		}
	}
	if urgentAt == count {
		t.Error("the urgent frame came last")
	}
}

func TestWantOutlastsThePeersAbsence(t *testing.T) {
	a, b := pair(t)
	for _, hosts := range [][2]*Host{{a, b}, {b, a}} {
		x, y := inSession(t, hosts[0], hosts[1], defaultLinkTiming)
		y.Close()
		y.expect(t, "disconnected")
		x.expect(t, "disconnected", "unreachable", "unreachable")
		if x.Fresh(x.peer) {
			t.Error("fresh with no session")
		}
		y = newEnd(t, hosts[1], hosts[0].ID(), defaultLinkTiming)
		x.Want(x.peer)
		x.expect(t, "connected")
		y.expect(t, "connected")
		x.Close()
		y.Close()
	}
}

func TestStaleSessionIsHeardAgain(t *testing.T) {
	t.Parallel()
	a, b, network := freezablePair(t)
	timing := patientTiming
	timing.fresh = 100 * time.Millisecond
	x, _ := inSession(t, a, b, timing)
	network.freeze()
	eventually(t, "the session is stale", func() bool { return !x.Fresh(x.peer) })
	network.thaw()
	x.expect(t, "heard")
	eventually(t, "the session is fresh", func() bool { return x.Fresh(x.peer) })
}

func TestSilenceEndsASession(t *testing.T) {
	t.Parallel()
	a, b, network := freezablePair(t)
	timing := patientTiming
	timing.silence, timing.try = 2*time.Second, time.Second
	x, y := inSession(t, a, b, timing)
	network.freeze()
	x.expect(t, "disconnected", "unreachable")
	y.expect(t, "disconnected")
	network.thaw()
	x.expect(t, "connected")
}

func TestIdleSessionEndsAndWantOpensAnother(t *testing.T) {
	a, b := pair(t)
	timing := patientTiming
	timing.want, timing.idle = 300*time.Millisecond, 400*time.Millisecond
	x, y := newEnd(t, a, b.ID(), timing), newEnd(t, b, a.ID(), timing)
	for range 2 {
		eventually(t, "a session opens", func() bool {
			x.Want(x.peer)
			return len(x.kinds) > 0
		})
		x.expect(t, "connected", "disconnected")
		y.expect(t, "connected", "disconnected")
	}
}

func BenchmarkLinkRoundTrip(b *testing.B) {
	from, to := pair(b)
	x, y := inSession(b, from, to, defaultLinkTiming)
	frames := [][]byte{make([]byte, 200)}
	for b.Loop() {
		x.Send(x.peer, frames)
		y.Send(y.peer, [][]byte{<-y.frames})
		<-x.frames
	}
}
