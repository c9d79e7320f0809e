package transport

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// deadline only turns a hang into a failure.
const deadline = 60 * time.Second

func startHost(t testing.TB, config Config) *Host {
	t.Helper()
	if config.Key == nil {
		config.Key = NewKey()
	}
	if config.Listen == "" {
		config.Listen = "127.0.0.1:0"
	}
	h, err := New(config)
	testbed.Must(t, err)
	t.Cleanup(func() { h.Close() })
	h.Handle("echo", echo)
	return h
}

func echo(_ context.Context, _ PeerID, request []byte) ([]byte, error) { return request, nil }

func rosterOf(hosts ...*Host) (roster []Member) {
	for _, h := range hosts {
		roster = append(roster, Member{h.ID(), h.Addrs()})
	}
	return roster
}

// pair returns two members, the one with the lower id first.
func pair(t testing.TB) (a, b *Host) {
	a, b = startHost(t, Config{}), startHost(t, Config{})
	a.SetRoster(rosterOf(a, b))
	b.SetRoster(rosterOf(a, b))
	if a.ID() > b.ID() {
		return b, a
	}
	return a, b
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > deadline {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func next[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(deadline):
		t.Fatalf("gave up waiting for a %T", value)
	}
	return value
}

func reaches(ctx context.Context, from *Host, to PeerID) bool {
	_, err := from.Call(ctx, to, "echo", nil)
	return err == nil
}

// freezer is a TCP relay that can stop passing bytes while it keeps its connections.
type freezer struct {
	frozen sync.RWMutex
	thaw   func()
}

func (f *freezer) freeze() {
	f.frozen.Lock()
	f.thaw = sync.OnceFunc(f.frozen.Unlock)
}

func (f *freezer) relay(t *testing.T, target string) []string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() {
		listener.Close()
		f.thaw()
	})
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, gated{from, f})
		to.Close()
	}
	go func() {
		for {
			in, err := listener.Accept()
			if err != nil {
				return
			}
			out, err := net.Dial("tcp", target)
			if err != nil {
				in.Close()
				continue
			}
			go pipe(in, out)
			go pipe(out, in)
		}
	}()
	return []string{listener.Addr().String()}
}

type gated struct {
	from    io.Reader
	freezer *freezer
}

func (g gated) Read(data []byte) (int, error) {
	n, err := g.from.Read(data)
	g.freezer.frozen.RLock()
	defer g.freezer.frozen.RUnlock()
	return n, err
}

// freezablePair is a pair that only knows addresses behind a freezer.
func freezablePair(t *testing.T) (a, b *Host, f *freezer) {
	a, b, f = startHost(t, Config{}), startHost(t, Config{}), &freezer{thaw: func() {}}
	var roster []Member
	for _, h := range []*Host{a, b} {
		h.mu.Lock()
		h.addrs = f.relay(t, h.addrs[0])
		h.mu.Unlock()
		roster = append(roster, Member{h.ID(), h.Addrs()})
	}
	a.SetRoster(roster)
	b.SetRoster(roster)
	return a, b, f
}
