package node

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/garble"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// journal keeps a peer's log.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(line)
}

func (j *journal) count(words string) int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Count(j.text.String(), words)
}

// target is a cluster of a and b with an instance that waits, and the key of a member c that has stopped.
type target struct {
	*testing.T
	a, b    *Node
	log     journal // of a
	waiting string
	key     []byte
	absent  seating.Peer
}

func newTarget(t *testing.T) *target {
	c := &target{T: t}
	config := loopback(t, "a", nil)
	config.Logger = hclog.New(&hclog.LoggerOptions{Output: &c.log})
	c.a = start(t, config)
	c.b = start(t, loopback(t, "b", c.a, echo("work")))
	config = loopback(t, "c", c.a)
	config.OffBackbone = true
	third := start(t, config)
	c.key, c.absent = must(third.peer.loadIdentity()).Key, third.peer.repo.Self().Peer
	stop(t, third)
	deploy(t, c.a, "process \"listen\" {\n wait \"go\" { signal = \"go\" }\n step \"it\" { service = \"work\" }\n}")
	c.waiting = must(c.a.Start(t.Context(), "listen", "", nil))
	return c
}

// goesOn checks that the cluster takes a deploy, and finishes its instance.
func (c *target) goesOn() {
	c.Helper()
	deploy(c, c.b, oneStep("later", "work", ""))
	must(c.b.peer.Signal(c.Context(), c.waiting, "go", "", nil))
	if old, later := finish(c, c.a, c.waiting), run(c, c.a, "later", nil); old.Status != api.Completed || later.Status != api.Completed {
		c.Errorf("the instances are %s and %s", old.Status, later.Status)
	}
	if c.log.count("a bug") > 0 {
		c.Error("a handler has panicked")
	}
}

// visitor is a host of the test's own, which takes a for a member.
type visitor struct {
	*transport.Host
	raw host.Host
	to  transport.PeerID
}

func (c *target) visitor(key []byte) visitor {
	h := must(transport.New(transport.Config{Key: key, Listen: "127.0.0.1:0"}))
	c.Cleanup(func() { h.Close() })
	v := visitor{Host: h, raw: libp2p(c, h), to: c.a.peer.host.ID()}
	h.SetRoster([]transport.Member{{ID: h.ID()}, {ID: v.to, Addrs: c.a.peer.host.Addrs()}})
	eventually(c.T, "the visitor connects", func() bool {
		_, err := transport.Ask[struct{}](c.Context(), h, v.to, "hello", struct{}{})
		return err == nil
	})
	return v
}

func libp2p(t testing.TB, h *transport.Host) host.Host {
	raw, _, err := h.Gossip()
	testbed.Must(t, err)
	return raw
}

func (c *target) protocols() []protocol.ID {
	all := libp2p(c, c.a.peer.host).Mux().Protocols()
	for _, name := range []string{"gossip", "conn/raft/0", "call/leader/write", "call/metadata-trade", "call/" + queryGet} {
		if !slices.ContainsFunc(all, func(id protocol.ID) bool { return strings.HasSuffix(string(id), "/"+name) }) {
			c.Fatalf("%s is not among %q", name, all)
		}
	}
	return all
}

// say sends bytes whatever the peer's verdict is, and returns that and all that follows it.
func (v visitor) say(t testing.TB, id protocol.ID, data []byte, hangUp bool) []byte {
	stream, err := v.raw.Network().NewStream(t.Context(), v.to)
	if err == nil {
		defer stream.Close()
		_ = stream.SetDeadline(time.Now().Add(patience))
		err = multistream.SelectProtoOrFail(id, stream)
	}
	if err != nil {
		t.Errorf("%s: %v", id, err)
		return nil
	}
	if _, _ = stream.Write(data); hangUp { // the peer may have hung up first
		_ = stream.CloseWrite()
	}
	heard, _ := io.ReadAll(stream)
	return heard
}

func framed(data []byte) []byte { return append(binary.AppendUvarint(nil, uint64(len(data))), data...) }

func isCall(id protocol.ID) bool { return strings.Contains(string(id), "/call/") }

// openCalls are served to anyone. A new one must be added here, on purpose.
var openCalls = []string{"hello", "join", "standing"}

func TestAPeerOffTheRosterCanNeitherReadNorPublish(t *testing.T) {
	c := newTarget(t)
	testbed.Must(t, c.a.peer.repo.Reseat(t.Context(), seating.Change{Remove: []seating.Peer{c.absent}}))
	request := framed(wire.Encode(homeRequest{ID: c.waiting, Seat: ident.Home(c.waiting), Force: true}))
	for name, key := range map[string][]byte{"stranger": transport.NewKey(), "removed": c.key} {
		v := c.visitor(key)
		eventually(t, "it is off the roster", func() bool { return !c.a.peer.host.IsMember(v.ID()) })
		var approached atomic.Bool
		for _, id := range c.protocols() {
			v.raw.Mux().AddHandler(id, func(protocol.ID, io.ReadWriteCloser) error {
				approached.Store(approached.Load() || !slices.Contains(openCalls, path.Base(string(id))))
				return io.EOF
			})
		}
		for _, id := range c.protocols() {
			if _, call, _ := strings.Cut(string(id), "/call/"); !slices.Contains(openCalls, call) {
				if heard := v.say(t, id, request, !isCall(id)); !bytes.Equal(heard, []byte{0}) {
					t.Errorf("%s, %s: got %.100q, and not just a refusal", name, id, heard)
				}
				continue
			}
			for _, data := range append(garble.Shapes(), wire.Encode(map[int]any{1: "cluster", 2: []byte("guess"), 3: "d"}), make([]byte, 100<<10)) {
				heard := v.say(t, id, framed(data), false)
				if bytes.Contains(heard, []byte(c.b.peer.host.ID())) || bytes.Contains(heard, []byte("127.0.0.1")) {
					t.Errorf("%s, %s: it was told %q", name, id, heard)
				}
			}
		}
		deploy(t, c.a, oneStep("secret", "work", "")) // which is gossiped and flushed
		if approached.Load() {
			t.Errorf("%s: the peer has opened a stream to it", name)
		}
	}
	if members := c.a.peer.repo.Members(); len(members) != 2 {
		t.Errorf("members: %v", members)
	}
	c.goesOn()
}

func TestAMembersGarbageHarmsNothing(t *testing.T) {
	c := newTarget(t)
	v := c.visitor(c.key)
	enormous := binary.AppendUvarint(nil, 200<<20)
	for _, id := range c.protocols() {
		for _, data := range garble.Shapes() {
			v.say(t, id, framed(data), !isCall(id))
			v.say(t, id, framed(append([]byte{0xa1, 0x02}, data...)), !isCall(id)) // where a route has its request
			v.say(t, id, append(slices.Clip(enormous), data...), true)
		}
		for kind := range byte(6) { // Raft's are a kind and MessagePack, here with claimed lengths
			for _, data := range []string{"", "\xc0", "\x80", "\xdf\x7f\xff\xff\xff", "\x81\xa7Entries\xdd\x7f\xff\xff\xff", "\x81\xa6Leader\xdb\x7f\xff\xff\xff"} {
				v.say(t, id, append([]byte{kind}, data...), true)
			}
		}
	}
	victim := must(c.a.Start(t.Context(), "listen", "", nil))
	home := homeRequest{ID: victim, Seat: ident.Home(victim), Signal: "other", Key: "k", Value: []byte("1"), Skip: true}
	for query, request := range map[string]any{
		queryGet: home, querySignal: home, queryRetry: home, queryGone: goneRequest{home.Seat, []string{victim}},
		queryList:  listRequest{Prefix: "0", Before: "z", Limit: 1, Status: api.Running},
		queryTrace: traceRequest{IDs: []string{victim}, Live: true, Attempts: 1, Owner: true},
	} {
		must(v.Call(t.Context(), v.to, queryGet, wire.Encode(home)))
		for data := range garble.Fields(wire.Encode(request)) {
			_, _ = v.Call(t.Context(), v.to, query, data) // either way, the peer must live
		}
	}

	links := v.Links(deaf{})
	defer links.Close()
	eventually(t, "malformed envelopes are logged", func() bool {
		links.Want(v.to)
		links.Send(v.to, garble.Shapes())
		return c.log.count("refusing a malformed message") > 0
	})
	if lines := c.log.count("on that one: peer=c"); lines == 0 || lines >= len(garble.Shapes())-1 {
		t.Errorf("%d lines name the peer", lines)
	}
	v.Close()
	c.goesOn()
}

type deaf struct{}

func (deaf) Connected(transport.PeerID)          {}
func (deaf) Disconnected(transport.PeerID)       {}
func (deaf) Unreachable(transport.PeerID)        {}
func (deaf) Heard(transport.PeerID)              {}
func (deaf) Received(transport.PeerID, [][]byte) {}

func TestAMembersGarbledAnswersHarmNothing(t *testing.T) {
	c := newTarget(t)
	v := c.visitor(c.key)
	seat := c.absent.Seat()
	instance := &engine.Instance{ID: ident.New(2, seat), Process: "p", Status: api.Running}
	traces := []trace{{Holdings: []engine.Holding{{Reason: "r"}}, Entries: []*engine.Entry{{Hop: 1, Attempt: &engine.Attempt{}}}, Reached: []wire.Seat{1}}}
	sound := map[string]any{
		queryGet: instance, queryTrace: map[wire.Seat][]trace{seat: traces},
		queryList: map[wire.Seat]listAnswer{seat: {Instances: []*engine.Instance{instance}, More: true}},
	}
	answer := func(query string, data []byte) {
		v.Handle(query, func(context.Context, transport.PeerID, []byte) ([]byte, error) { return data, nil })
	}
	for query, record := range sound {
		answer(query, wire.Encode(record))
	}
	for query, record := range sound {
		if shown := must(c.a.peer.Inspect(t.Context(), instance.ID, api.InspectOptions{})); len(shown.Steps) != 1 {
			t.Fatalf("a sound answer shows as %+v", shown)
		}
		for _, data := range slices.AppendSeq(garble.Shapes(), garble.Fields(wire.Encode(record))) {
			answer(query, data)
			if query == queryList {
				must(c.a.peer.Instances(t.Context(), api.Filter{Waiting: true}))
			} else if shown, err := c.a.peer.Inspect(t.Context(), instance.ID, api.InspectOptions{}); err == nil && shown.ID != instance.ID {
				t.Errorf("%s: %x shows as %+v", query, data, shown)
			}
		}
		answer(query, wire.Encode(record))
	}
	v.Close()
	c.goesOn()
}
