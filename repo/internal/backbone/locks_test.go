package backbone

import (
	"context"
	"reflect"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// loneVoter founds a backbone in a folder, or takes it up again.
func loneVoter(t *testing.T, dir string, key []byte) (b *Backbone, stop func()) {
	t.Helper()
	host, err := transport.New(transport.Config{Key: key, Listen: "127.0.0.1:0", Logger: hclog.NewNullLogger()})
	if err != nil {
		t.Fatal(err)
	}
	self := Member{Name: "only", ID: host.ID(), Role: Voter}
	b = New(Config{
		Host: host, Dir: dir, Logger: hclog.NewNullLogger(), Eligible: true,
		Roster: func() Roster { return Roster{Members: []Member{self}} }, Publish: func(context.Context) {},
	})
	if _, err := b.Found(t.Context(), "c", self); err != nil {
		t.Fatal(err)
	}
	return b, func() { _, _ = b.Close(), host.Close() }
}

func TestTheTableComesBackFromASnapshotAndTheLogAfterIt(t *testing.T) {
	dir, key := t.TempDir(), transport.NewKey()
	b, stop := loneVoter(t, dir, key)
	send := func(seat wire.Seat, number uint64, kind locks.Kind, owner string) {
		t.Helper()
		request := locks.Request{Number: number, Kind: kind, Owner: owner, Names: locks.Names{Writes: []string{"x"}}}
		if reply, err := b.Exchange(t.Context(), locks.Exchange{Seat: seat, Requests: []locks.Request{request}}); reply.Mark != number {
			t.Fatalf("%+v, %v", reply, err)
		}
	}
	send(1, 1, locks.Acquire, "first")
	send(2, 1, locks.Acquire, "second")
	if err := b.server.Load().raft.Snapshot().Error(); err != nil {
		t.Fatal(err)
	}
	send(1, 2, locks.Acquire, "third")
	stop()

	b, stop = loneVoter(t, dir, key)
	defer stop()
	want := locks.Lock{Name: "x", Holders: []string{"first"}, Written: true, Waiters: []locks.Waiter{
		{Owner: "second", Write: true, Ticket: 1}, {Owner: "third", Write: true, Ticket: 2},
	}}
	if got, err := b.Locks(t.Context(), ""); !reflect.DeepEqual(got.Locks, []locks.Listed{{Lock: want}}) {
		t.Fatalf("%+v, %v", got, err)
	}
	send(1, 3, locks.Release, "first")
	if reply, err := b.Verdicts(t.Context(), 2, 0); len(reply.Verdicts) != 1 || reply.Verdicts[0].Owner != "second" || reply.More {
		t.Errorf("%+v, %v", reply, err)
	}
}
