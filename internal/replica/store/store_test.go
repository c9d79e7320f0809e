package store

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
)

func newStore(self transport.PeerID) *Store {
	return New(self, func(record.Class) bool { return true })
}

func TestOneExchangeLevelsTwoStores(t *testing.T) {
	topics, owners := rapid.SampledFrom([]string{"x", "y", "z"}), rapid.SampledFrom([]transport.PeerID{"", "a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		a, b := newStore("a"), newStore("b")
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

func TestSnapshotFromBeforeAnUnsubscribeDoesNotCount(t *testing.T) {
	s := newStore("self")
	epoch := s.Epoch()
	for version, deleted := range []bool{false, true, false} {
		s.Put(record.Record{ID: Subscription("x", "self"), Version: uint64(version + 1), Deleted: deleted})
	}
	if s.MarkSynced(epoch, "x") || !s.MarkSynced(s.Epoch(), "x") {
		t.Error("only the snapshot begun after the new subscription should count")
	}
}
