//go:build unix

package datadir

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func put(key, size int) func(*bbolt.Tx) error {
	return func(tx *bbolt.Tx) error {
		return must(tx.CreateBucketIfNotExists([]byte("data"))).Put(fmt.Appendf(nil, "%06d", key), make([]byte, size))
	}
}

func watched(t *testing.T) (*testbed.Disk, *bbolt.DB, *Space, chan Room) {
	t.Parallel()
	small, changes := testbed.NewDisk(t, 16), make(chan Room, 100)
	db := open(t, filepath.Join(small.Dir, "peer"))
	space := WatchSpace(db, func(s *Space) { changes <- s.Room() })
	t.Cleanup(func() { testbed.Must(t, space.Close()) })
	return small, db, space, changes
}

func reaches(t *testing.T, space *Space, room Room) {
	t.Helper()
	testbed.Eventually(t, "the state is "+room.String(), func() bool { return space.Room() == room })
}

func TestACommitSpendsTheReserveAndThenWaitsForRoom(t *testing.T) {
	small, db, space, changes := watched(t)
	small.Fill(0)
	testbed.Must(t, space.Update(t.Context(), db, put(1, 200<<10)))
	refused(t, space.Refusal(Low), api.CodeDiskFull, filepath.Dir(db.Path()), "nearly full", "until 4.0 MiB are free")
	testbed.Must(t, space.Refusal(Full))

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	landed := make(chan error, 1)
	go func() { landed <- space.Update(t.Context(), db, put(2, 3<<20)) }()
	reaches(t, space, Full)
	refused(t, space.Update(ended, db, put(3, 3<<20)), api.CodeDiskFull, "no space left")
	if other := errors.New("another failure"); !errors.Is(space.Update(t.Context(), db, func(*bbolt.Tx) error { return other }), other) {
		t.Error("another failure is not returned")
	}
	small.Free()
	testbed.Must(t, <-landed)
	reaches(t, space, Fine)

	if seen := []Room{<-changes, <-changes, <-changes}; !slices.Equal(seen, []Room{Low, Full, Fine}) || len(changes) > 0 {
		t.Errorf("told of %v and %d more", seen, len(changes))
	}
	if size := must(os.Stat(space.reservePath())).Size(); size != 1<<20 {
		t.Errorf("the reserve has %d bytes", size)
	}
	if keys := len(contents(db)); keys != 3 {
		t.Errorf("%d keys, want two and the format", keys)
	}
	testbed.Must(t, db.View(func(tx *bbolt.Tx) error { return <-tx.Check() }))
}

func TestAStoreThatFilledTheDiskHasRoomAfterDeletions(t *testing.T) {
	_, db, space, _ := watched(t)
	for key := 0; space.Room() == Fine; key++ {
		testbed.Must(t, space.Update(t.Context(), db, put(key, 3000)))
		space.look(0)
	}
	testbed.Must(t, space.Update(t.Context(), db, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("data")) }))
	reaches(t, space, Fine)
}

func TestTheLogOwesATermThatItHasNoRoomFor(t *testing.T) {
	small := testbed.NewDisk(t, 1)
	log := must(OpenLog(small.Dir))
	defer log.Close()
	testbed.Must(t, log.Set([]byte("large, so that a commit needs new pages"), make([]byte, 64<<10)))
	small.Fill(0)
	testbed.Must(t, log.SetUint64(termKey, 7))
	if _, err := log.GetUint64(termKey); err == nil {
		t.Fatal("there was room for the term")
	}
	if !disk.NoSpace(log.StoreLog(entryAt(1))) || !disk.NoSpace(log.SetUint64([]byte("LastVoteTerm"), 7)) {
		t.Error("an entry or a vote was taken before its term")
	}
	small.Free()
	testbed.Must(t, log.StoreLog(entryAt(1)))
	if term := must(log.GetUint64(termKey)); term != 7 {
		t.Errorf("the term is %d", term)
	}
}

func TestCompactionIsRefusedWithoutRoom(t *testing.T) {
	small := testbed.NewDisk(t, 8)
	dir := filepath.Join(small.Dir, "peer")
	db := open(t, dir)
	testbed.Must(t, errors.Join(db.Update(put(1, 1<<20)), db.Close()))
	small.Fill(512 << 10)
	before := fingerprint(t, dir)
	_, err := Compact(dir)
	refused(t, err, api.CodeDiskFull, "needs about 1.1 MiB", "512 KiB are free")
	if !maps.Equal(before, fingerprint(t, dir)) {
		t.Error("the folder was changed")
	}
	small.Free()
	must(Compact(dir))
}
