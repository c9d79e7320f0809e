package backbone

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/garble"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
)

// everyCommand leaves something in each part of the state.
func everyCommand(t testing.TB) []Command {
	p, err := process.Call("work")
	testbed.Must(t, err)
	member := func(name string) Member { return Member{Name: name, ID: peer.ID("\x00\x01" + name)} }
	acquire := func(number uint64, owner, name string) locks.Request {
		return locks.Request{Number: number, Kind: locks.Acquire, Owner: owner, Names: locks.Names{Writes: []string{name}}}
	}
	claims := []cluster.Claim{{Process: "work", Key: "k", Instance: "i", Occurrence: noon.Add(time.Minute).UnixNano()}}
	return []Command{
		{Found: &Admission{Cluster: "c", Member: member("a")}},
		{Time: noon, Invite: &Invitation{SecretHash: []byte("good"), TTL: time.Hour}},
		{Time: noon, Join: &Admission{Cluster: "c", SecretHash: []byte("good"), Member: member("b")}},
		{Time: noon, Deploy: []Definition{{
			Name: p.Name, Hash: p.Hash, Plan: wire.Encode(p), Services: p.Services(), Schedule: &plan.Schedule{Cron: "@daily"},
		}}},
		{Time: noon, Claim: claims},
		{Exchange: &locks.Exchange{Seat: 1, Requests: []locks.Request{acquire(1, "x", "n"), acquire(2, "y", "n"), acquire(3, "y", "m")}}},
		{Reseat: &seating.Change{Swap: &seating.Swap{Seat: 1, Epoch: 1, Primary: 1, Standby: 2}}},
		{Exchange: &locks.Exchange{Seat: 1, Heard: 1, Requests: []locks.Request{acquire(4, "x", "m"), {Number: 5, Kind: locks.Release, Owner: "y"}}}},
		{Reseat: &seating.Change{Remove: []seating.Peer{2}}},
		{Release: claims},
		{Undeploy: "work"},
	}
}

func (l *log) addAll(commands []Command) *log {
	for _, c := range commands {
		l.add(c)
	}
	return l
}

func newLog() *log { return &log{fsm: fsm{state: newState()}} }

func (l *log) load(data []byte) error { return l.Restore(io.NopCloser(bytes.NewReader(data))) }

func (l *log) saved(t testing.TB) []byte {
	s, err := l.Snapshot()
	testbed.Must(t, err)
	return wire.Encode(s)
}

// FuzzCommands holds that what may enter the log can be applied, published and restored.
func FuzzCommands(f *testing.F) {
	commands := everyCommand(f)
	for i, c := range commands {
		testbed.Must(f, c.check())
		f.Add(uint8(i), wire.Encode(c))
	}
	try := func(t testing.TB, place uint8, data []byte) {
		var c Command
		if wire.Decode(data, &c) != nil || c.check() != nil {
			return
		}
		c.Time = noon
		at := int(place) % len(commands)
		l := newLog().addAll(commands[:at]).addAll([]Command{c}).addAll(commands[at:])
		for _, p := range l.state.Processes {
			_, err := plan.Decode(l.state.Plans[p.Hash])
			testbed.Must(t, err)
		}
		testbed.Must(t, newLog().load(l.saved(t)))
	}
	for i, c := range commands { // as seeds, so many would hold up the fuzzer's start
		for data := range garble.Fields(wire.Encode(c)) {
			try(f, uint8(i), data)
		}
	}
	f.Fuzz(func(t *testing.T, place uint8, data []byte) { try(t, place, data) })
}

// FuzzSnapshots holds that a snapshot, with its table of names, is refused or can be gone on from.
func FuzzSnapshots(f *testing.F) {
	commands := everyCommand(f)
	l := newLog().addAll(commands[:7])
	try := func(t testing.TB, data []byte) {
		if l := newLog(); l.load(data) == nil {
			l.addAll(commands).state.Locks.List("")
			l.saved(t)
		}
	}
	for data := range garble.Fields(l.saved(f)) {
		try(f, data)
	}
	for table := range garble.Fields(l.state.Locks.Snapshot()) {
		try(f, wire.Encode(snapshot{Format: snapshotFormat, State: l.state, Locks: table}))
	}
	f.Add(l.saved(f))
	f.Fuzz(func(t *testing.T, data []byte) { try(t, data) })
}

func TestAResultThatDoesNotFitItsCommandIsAnError(t *testing.T) {
	var hosts []*transport.Host
	var members []transport.Member
	for range 2 {
		h, err := transport.New(transport.Config{Key: transport.NewKey(), Listen: "127.0.0.1:0"})
		testbed.Must(t, err)
		defer h.Close()
		hosts, members = append(hosts, h), append(members, transport.Member{ID: h.ID(), Addrs: h.Addrs()})
	}
	for _, h := range hosts {
		h.SetRoster(members)
	}
	transport.Serve(hosts[1], "leader/write", func(context.Context, transport.PeerID, addressed[Command]) (routed[Result], error) {
		return routed[Result]{Leads: true}, nil
	})
	b := New(Config{Host: hosts[0], Logger: hclog.NewNullLogger(), Roster: func() Roster {
		return Roster{}.Admit(Member{Name: "leader", ID: hosts[1].ID(), Role: Voter})
	}})
	defer b.Close()
	for _, c := range everyCommand(t) {
		if _, err := b.Write(t.Context(), c); (c.Deploy != nil || c.Claim != nil || c.Join != nil || c.Reseat != nil) && !errors.Is(err, errMisfit) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
