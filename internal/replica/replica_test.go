package replica

import (
	"crypto/sha256"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// idle is a driver that does no work, and a host on which all are members.
type idle struct{ id transport.PeerID }

func (idle) Save()                                        {}
func (idle) Notify()                                      {}
func (idle) Announce()                                    {}
func (idle) Repair()                                      {}
func (idle) RepairSoon()                                  {}
func (idle) Reconcile(transport.PeerID)                   {}
func (idle) Deliver(transport.PeerID)                     {}
func (i idle) ID() transport.PeerID                       { return i.id }
func (idle) Members() []transport.PeerID                  { return nil }
func (idle) IsMember(transport.PeerID) bool               { return true }
func (idle) Verify(transport.PeerID, []byte, []byte) bool { return true }

func (idle) Sign(message []byte) []byte {
	sum := sha256.Sum256(message)
	return sum[:]
}

// newPeer returns a replica whose clock stands still.
func newPeer(id transport.PeerID, sources ...transport.PeerID) *Replica {
	r := New(Config{
		Store: store.New(id, nil), Host: idle{id}, Driver: idle{}, Logger: hclog.NewNullLogger(),
		Now:      func() time.Time { return time.Unix(1, 0) },
		MayWrite: func(record.Record) bool { return true },
		Sources:  func() []transport.PeerID { return sources },
	})
	r.HoldEverything(slices.Contains(sources, id))
	return r
}

// direct is a link that calls the answerer at once.
type direct struct {
	asker, answerer *Replica
	beforeTrade     func()
}

func (direct) Notify() error { return nil }

func (d direct) Compare(_ transport.PeerID, request CompareRequest) (CompareReply, error) {
	return d.answerer.ServeCompare(d, d.asker.host.ID(), request), nil
}

func (d direct) Trade(_ transport.PeerID, request TradeRequest) (TradeReply, error) {
	if d.beforeTrade != nil {
		d.beforeTrade()
	}
	return d.answerer.ServeTrade(d, request), nil
}

func (d direct) reconcile(t *testing.T) {
	t.Helper()
	_, err := d.asker.Reconcile(d, d.answerer.host.ID(), nil, false)
	testbed.Must(t, err)
}

func reconcile(t *testing.T, asker, answerer *Replica) {
	t.Helper()
	direct{asker: asker, answerer: answerer}.reconcile(t)
}

func publish(t *testing.T, r *Replica, value string) record.ID {
	t.Helper()
	id := record.ID{Class: "c", Topic: "a", Owner: r.host.ID()}
	testbed.Must(t, r.Publish(record.Record{ID: id, Value: []byte(value)}))
	return id
}

func TestASnapshotThatItsGiverLetGoDoesNotCount(t *testing.T) {
	source, giver, reader := newPeer("source", "source"), newPeer("giver"), newPeer("reader")
	publish(t, source, "value")
	giver.Subscribe("a")
	reconcile(t, giver, source)
	reader.Subscribe("a")
	direct{reader, giver, func() { giver.Unsubscribe("a") }}.reconcile(t)
	if reader.store.Synced("a") {
		t.Errorf("synced with the records %v", reader.store.List("a"))
	}
	if reconcile(t, reader, source); !reader.store.Synced("a") {
		t.Error("the next snapshot does not count either")
	}
}

func TestAFormerSourceCatchesUpAgain(t *testing.T) {
	first, second := newPeer("first", "first"), newPeer("second", "first", "second")
	reconcile(t, second, first)
	second.HoldEverything(false)
	publish(t, first, "meanwhile")
	if second.HoldEverything(true); second.store.Synced("a") {
		t.Error("synced by the snapshot of its former term")
	}
	if reconcile(t, second, first); !second.store.Synced("a") || len(second.store.List("a")) != 1 {
		t.Error("it has not caught up")
	}
}

func TestAFormerLifeCannotUndoARepeatedChoiceOfTopics(t *testing.T) {
	for _, on := range []bool{true, false} {
		source, former, present := newPeer("source", "source"), newPeer("peer"), newPeer("peer")
		former.Subscribe("a")
		if on {
			former.Unsubscribe("a")
			saved := Sign(present.host, record.Record{ID: store.Subscription("a", "peer"), Version: 1})
			present.store.Put(saved)
		}
		reconcile(t, former, source)
		present.setSubscribed([]string{"a"}, on)
		publish(t, present, "so that it asks about the topic")
		reconcile(t, present, source)
		if present.store.Subscribed("a") != on {
			t.Errorf("asked for subscribed = %t, and has the opposite", on)
		}
	}
}

func TestAnOwnerOutbidsAFormerValueOfTheSameVersion(t *testing.T) {
	for _, values := range [][2]string{{"one", "two"}, {"two", "one"}} {
		source, former, present := newPeer("source", "source"), newPeer("owner"), newPeer("owner")
		publish(t, former, values[0])
		reconcile(t, former, source)
		id := publish(t, present, values[1])
		reconcile(t, present, source)
		reconcile(t, present, source)
		if got, _ := source.store.Get(id); string(got.Value) != values[1] {
			t.Errorf("the source has %q, want %q", got.Value, values[1])
		}
	}
}

func TestARecordThatArrivesDuringADropIsDropped(t *testing.T) {
	source, owner := newPeer("source", "source"), newPeer("owner")
	publish(t, owner, "late")
	member := true
	source.config.MayWrite = func(record.Record) bool {
		was := member
		if member = false; was {
			source.Drop("owner")
		}
		return was
	}
	if reconcile(t, owner, source); len(source.store.List("a")) > 0 {
		t.Error("a removed owner's record stays")
	}
}
