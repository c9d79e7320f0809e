package store

import (
	"fmt"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
)

func openDB(t *testing.T, path string) *bbolt.DB {
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func openStore(t rapid.TB, db *bbolt.DB, self transport.PeerID) *Store {
	s, err := Open(db, self, func(record.Class) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestOneExchangeLevelsTwoStores(t *testing.T) {
	db := openDB(t, filepath.Join(t.TempDir(), "empty.db"))
	topics, owners := rapid.SampledFrom([]string{"x", "y", "z"}), rapid.SampledFrom([]transport.PeerID{"", "a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		a, b := openStore(t, db, "a"), openStore(t, db, "b")
		var all []record.Record
		for _, s := range []*Store{a, b} {
			s.HoldEverything(rapid.Bool().Draw(t, "everything"))
			for _, topic := range rapid.SliceOfN(topics, 0, 2).Draw(t, "subscriptions") {
				s.Put(record.Record{ID: Subscription(topic, s.self), Version: 1})
			}
			for range rapid.IntRange(0, 12).Draw(t, "records") {
				id := record.ID{Class: "c", Topic: topics.Draw(t, "topic"), Owner: owners.Draw(t, "owner")}
				if r := (record.Record{ID: id, Version: rapid.Uint64Range(1, 3).Draw(t, "version")}); s.Put(r) {
					all = append(all, r)
				}
			}
		}
		give, take := a.Resolve(b.Compare("a", a.Summarize("b", nil)).Differences)
		copyRecords(a, b, give)
		copyRecords(b, a, take)
		if left := b.Compare("a", a.Summarize("b", nil)).Differences; len(left) > 0 {
			t.Fatalf("still different: %v", left)
		}
		for _, r := range all {
			if a.Holds(r.Topic) && a.Wants(StampOf(r)) || b.Holds(r.Topic) && b.Wants(StampOf(r)) {
				t.Fatalf("a holder of its topic lacks %v", r)
			}
		}
	})
}

func copyRecords(from, to *Store, ids []record.ID) {
	for _, id := range ids {
		r, _ := from.Get(id)
		to.Put(r)
	}
}

func TestFailedSaveLosesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	s := openStore(t, openDB(t, path), "self")
	s.HoldEverything(true)
	for i := range 3 {
		s.Put(record.Record{ID: record.ID{Class: "c", Topic: "x", Key: fmt.Sprint(i)}, Version: 1})
	}
	s.db.Close()
	if s.Save() == nil {
		t.Fatal("saved to a closed store")
	}
	s.db = openDB(t, path)
	if err := s.Save(); err != nil {
		t.Fatal(err)
	}
	if again := openStore(t, s.db, "self"); len(again.List("x")) != 3 || !again.Holds("y") {
		t.Errorf("read back %v; holds everything: %v", again.List("x"), again.Holds("y"))
	}
}

func TestSnapshotFromBeforeAnUnsubscribeDoesNotCount(t *testing.T) {
	s := openStore(t, openDB(t, filepath.Join(t.TempDir(), "store.db")), "self")
	epoch := s.Epoch()
	for version, deleted := range []bool{false, true, false} {
		s.Put(record.Record{ID: Subscription("x", "self"), Version: uint64(version + 1), Deleted: deleted})
	}
	if s.MarkSynced(epoch, "x") || !s.MarkSynced(s.Epoch(), "x") {
		t.Error("only the snapshot begun after the new subscription should count")
	}
}
