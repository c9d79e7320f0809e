package metadata

import (
	"fmt"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func openDB(t *testing.T, path string) *bbolt.DB {
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func TestFailedSaveLosesNothing(t *testing.T) {
	path, durable := filepath.Join(t.TempDir(), "store.db"), func(record.Class) bool { return true }
	s, db := store.New("self", durable), openDB(t, path)
	s.HoldEverything(true)
	for i := range 3 {
		s.Put(record.Record{ID: record.ID{Class: "c", Topic: "x", Key: fmt.Sprint(i)}, Version: 1})
	}
	db.Close()
	if save(db, s) == nil {
		t.Fatal("saved to a closed store")
	}
	db = openDB(t, path)
	testbed.Must(t, save(db, s))
	again := store.New("self", durable)
	testbed.Must(t, load(db, again))
	if len(again.List("x")) != 3 || !again.Holds("y") {
		t.Errorf("read back %v; holds everything: %v", again.List("x"), again.Holds("y"))
	}
}
