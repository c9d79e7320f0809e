package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func noise(seed byte, size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(value)
	return value
}

func holding(key string, values ...[]byte) kv.Write {
	return kv.Write{Key: key, Value: wire.Encode(map[string]any{"key": key, "values": values})}
}

func written(db *bbolt.DB, do func()) int64 {
	before := db.Stats().TxStats
	do()
	after := db.Stats().TxStats
	return after.GetPageAlloc() - before.GetPageAlloc()
}

func countPieces(t *testing.T, db *bbolt.DB) (count int) {
	testbed.Must(t, db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(piecesBucket).ForEachBucket(func([]byte) error { count++; return nil })
	}))
	return count
}

func TestLargeRecordsReadBackAndLeaveNothing(t *testing.T) {
	db, random := open(t, t.TempDir()), rand.New(rand.NewPCG(1, 1))
	values := [][]byte{
		noise(1, 10), noise(2, largeValue-1), noise(3, largeValue), noise(4, pieceSize+1), make([]byte, 2*pieceSize),
	}
	pick := func() []byte { return values[random.IntN(len(values))] }
	var want [2]kv.Memory
	for range 60 {
		var changes []kv.Change
		for range 3 {
			volume, key := random.IntN(2), fmt.Sprint("a", random.IntN(4))
			w := []kv.Write{{Key: key}, {Key: key, Value: pick()}, holding(key, pick()), holding(key, pick(), pick())}[random.IntN(4)]
			change := kv.Change{Volume: kv.Volume(volume), Writes: []kv.Write{w}, Drop: random.IntN(15) == 0}
			if want[volume].Apply(change.Writes); change.Drop {
				want[volume] = kv.Memory{}
			}
			changes = append(changes, change)
		}
		testbed.Must(t, OpenVolumes(db).Commit(changes))
		testbed.Must(t, OpenVolumes(db).View(func(d kv.Disk) {
			for volume := range want {
				r, unseen := d.Reader(kv.Volume(volume)), 0
				for key, value := range want[volume].Ascend("a", "b") {
					if unseen += 2; !bytes.Equal(r.Get(key), value) {
						t.Fatalf("%s has changed", key)
					}
				}
				see := func(key string, value []byte) bool {
					unseen--
					return bytes.Equal(value, want[volume].Get(key))
				}
				r.Ascend("a", "b")(see)
				if r.Descend("a", "b")(see); unseen != 0 {
					t.Fatalf("the scans are off by %d records", unseen)
				}
			}
		}))
	}
	_, err := Check(db)
	testbed.Must(t, err)
	testbed.Must(t, OpenVolumes(db).Commit([]kv.Change{{Volume: 0, Drop: true}, {Volume: 1, Drop: true}}))
	if left := countPieces(t, db); left != 0 {
		t.Errorf("%d pieces are left", left)
	}
}

func TestALargeValueIsWrittenOnce(t *testing.T) {
	const size, overhead = 1 << 20, 128 << 10
	db, value := open(t, t.TempDir()), noise(1, size)
	if n := written(db, func() { testbed.Must(t, commit(db, 1, []kv.Write{holding("a1", value, value), holding("b1", value)})) }); n > size+overhead {
		t.Errorf("three uses wrote %d bytes", n)
	}
	if n := written(db, func() { testbed.Must(t, commit(db, 1, set("a0", "a2", "b2"))) }); n > overhead {
		t.Errorf("its neighbours wrote %d bytes", n)
	}
	value = noise(2, size)
	OpenVolumes(db).Stage(value)
	if n := written(db, func() { testbed.Must(t, commit(db, 1, []kv.Write{holding("a3", value)})) }); n > overhead {
		t.Errorf("a staged value wrote %d bytes in its commit", n)
	}
}

func TestOnlyStagedPiecesThatARecordUsesStay(t *testing.T) {
	db, used := open(t, t.TempDir()), noise(1, 2*pieceSize)
	OpenVolumes(db).Stage(used)
	OpenVolumes(db).Stage(noise(2, 3*pieceSize))
	testbed.Must(t, commit(db, 1, []kv.Write{holding("a1", used)}))
	testbed.Must(t, db.Update(func(tx *bbolt.Tx) error { return unstage(tx, time.Now().Add(stageLife)) }))
	if left := countPieces(t, db); left != 2 {
		t.Errorf("%d pieces are left", left)
	}
}

func TestAFailureOfStagingFailsTheNextCommit(t *testing.T) {
	db, broken := open(t, t.TempDir()), errors.New("broken")
	volumes := OpenVolumes(db)
	volumes.Update = func(func(*bbolt.Tx) error) error { return broken }
	volumes.Stage(noise(1, 2*pieceSize))
	volumes.Update = db.Update
	if err := volumes.Commit([]kv.Change{{Volume: 1, Writes: set("a1")}}); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestPiecesOfOneNameAreToldApart(t *testing.T) {
	db, one := open(t, t.TempDir()), noise(1, largeValue)
	other := bytes.Clone(one)
	for i, b := range []byte{0xf1, 0x76, 0xec, 0x05, 0x01} { // the checksum's own polynomial
		other[i] ^= b
	}
	if !bytes.Equal(pieceName(one), pieceName(other)) {
		t.Fatal("the names differ")
	}
	writes := []kv.Write{holding("a1", one), holding("a2", other, one)}
	testbed.Must(t, commit(db, 1, writes))
	testbed.Must(t, OpenVolumes(db).View(func(d kv.Disk) {
		for _, w := range writes {
			if !bytes.Equal(d.Reader(1).Get(w.Key), w.Value) {
				t.Errorf("%s has changed", w.Key)
			}
		}
	}))
}

func TestAChangedPieceIsDamage(t *testing.T) {
	dir := t.TempDir()
	db, value := open(t, dir), noise(1, largeValue)
	testbed.Must(t, commit(db, 1, []kv.Write{holding("a1", value)}))
	testbed.Must(t, db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket(piecesBucket).Bucket(pieceName(value)).Put(soleKey, noise(2, largeValue))
	}))
	if err := OpenVolumes(db).View(func(d kv.Disk) { d.Reader(1).Get("a1") }); err == nil {
		t.Error("it was read")
	}
	_, running := Check(db)
	testbed.Must(t, db.Close())
	_, stopped := CheckFolder(dir)
	for _, err := range []error{running, stopped} {
		if err == nil || !strings.Contains(err.Error(), "a piece of a large value") {
			t.Errorf("a check gave %v", err)
		}
	}
}

func TestTheRoomForABackupCountsEachUseOfAValue(t *testing.T) {
	db, value := open(t, t.TempDir()), noise(1, 1<<20)
	testbed.Must(t, commit(db, 1, []kv.Write{holding("a1", value, value), holding("a2", value), holding("b1", value)}))
	snapshot, err := NewSnapshot(db)
	testbed.Must(t, err)
	defer snapshot.Close()
	var backup bytes.Buffer
	testbed.Must(t, snapshot.Write(t.Context(), &backup, func(kv.Disk) (Selection, error) {
		return Selection{Manifest: []byte("m"), Volumes: []kv.Volume{1}}, nil
	}))
	size, err := snapshot.size()
	if actual := int64(backup.Len()); err != nil || size < actual || size > actual+actual/10 {
		t.Errorf("a backup of %d bytes was put at %d: %v", actual, size, err)
	}
}
