package datadir

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func open(t *testing.T, dir string) *bbolt.DB {
	t.Helper()
	db, err := Open(dir)
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, db.Close()) })
	return db
}

func set(keys ...string) (writes []kv.Write) {
	for _, key := range keys {
		writes = append(writes, kv.Write{Key: key, Value: []byte(key)})
	}
	return writes
}

func commit(db *bbolt.DB, volume kv.Volume, writes []kv.Write) error {
	return OpenVolumes(db).Commit([]kv.Change{{Volume: volume, Writes: writes}})
}

func TestAVolumeKeepsItsCommitsApartFromOthers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new folder")
	db := open(t, dir)
	testbed.Must(t, commit(db, 1, set("a1", "a2", "a3", "a5", "b1")))
	testbed.Must(t, commit(db, 1, []kv.Write{{Key: "a2"}, {Key: "c9"}}))
	testbed.Must(t, commit(db, 2, set("a4")))
	testbed.Must(t, commit(db, 21, set("a6")))
	testbed.Must(t, OpenVolumes(db).Commit([]kv.Change{{Volume: 2, Drop: true}}))
	testbed.Must(t, db.Close())

	testbed.Must(t, OpenVolumes(open(t, dir)).View(func(d kv.Disk) {
		if volumes := d.Volumes(); !slices.Equal(volumes, []kv.Volume{1, 21}) {
			t.Errorf("the volumes are %v", volumes)
		}
		r := d.Reader(1)
		for _, c := range []struct{ from, to, want string }{
			{"a", "b", "a1 a3 a5"}, {"a2", "a5", "a3"}, {"a3", "a4", "a3"}, {"a6", "b", ""}, {"z", "{", ""},
		} {
			var up, down []string
			for key := range r.Ascend(c.from, c.to) {
				up = append(up, key)
			}
			for key := range r.Descend(c.from, c.to) {
				down = append(down, key)
			}
			if slices.Reverse(down); strings.Join(up, " ") != c.want || !slices.Equal(up, down) {
				t.Errorf("[%s, %s): up %v, down %v, want %s", c.from, c.to, up, down, c.want)
			}
		}
		if string(r.Get("b1")) != "b1" || r.Get("a2") != nil || r.Get("z") != nil {
			t.Error("Get disagrees with the commits")
		}
	}))
}

func TestAFailedCommitWritesNothing(t *testing.T) {
	db := open(t, t.TempDir())
	if commit(db, 1, set("a1", "b"+strings.Repeat("x", bbolt.MaxKeySize))) == nil {
		t.Fatal("an impossible key was committed")
	}
	testbed.Must(t, OpenVolumes(db).View(func(d kv.Disk) {
		if d.Reader(1).Get("a1") != nil {
			t.Error("half of the batch is stored")
		}
	}))
}

func TestAFolderInUseIsRefused(t *testing.T) {
	dir := t.TempDir()
	open(t, dir)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "in use by another peer") {
		t.Errorf("got %v", err)
	}
}

func TestANewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	testbed.Must(t, db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket(formatBucket).Put(formatKey, binary.AppendUvarint(nil, wire.StoreFormat+1))
	}))
	testbed.Must(t, db.Close())
	before, err := os.ReadFile(filepath.Join(dir, fileName))
	testbed.Must(t, err)
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "use a newer osiris") {
		t.Errorf("got %v", err)
	}
	after, err := os.ReadFile(filepath.Join(dir, fileName))
	testbed.Must(t, err)
	if !bytes.Equal(before, after) {
		t.Error("the store was changed")
	}
}
