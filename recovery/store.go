// Package recovery keeps a peer's durable state in one bbolt file, from which it resumes after a crash.
//
// It is a part of package node, and its signatures use types that only Osiris can name.
package recovery

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const fileName = "store.db"

var (
	formatBucket = []byte("format")
	formatKey    = []byte("version")
)

// Exists reports whether a data folder has a store.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

// Open opens the store of a data folder, making both if need be, and locks it against other peers.
func Open(dir string) (*bbolt.DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, api.Errorf(api.CodeInvalid, "cannot make the data folder: %v; choose another with --data", err)
	}
	path := filepath.Join(dir, fileName)
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout:         500 * time.Millisecond,
		NoFreelistSync:  true, // rebuilt at open, which keeps a commit's cost apart from the file's size
		FreelistType:    bbolt.FreelistMapType,
		InitialMmapSize: initialMapping(),
		NoStatistics:    true,
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, api.Errorf(api.CodeConflict,
			"the data folder %s is in use by another peer; stop that one, or choose another folder with --data", dir)
	}
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "cannot open the store %s: %v", path, err)
	}
	if err := checkFormat(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// initialMapping is large because growing the mapping waits for every open read. Windows would
// allocate all of it on disk, and 32-bit systems lack the address space.
func initialMapping() int {
	if runtime.GOOS == "windows" || strconv.IntSize < 64 {
		return 0
	}
	return 1 << 30
}

func checkFormat(db *bbolt.DB) error {
	var format uint64
	err := db.View(func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(formatBucket); bucket != nil {
			format, _ = binary.Uvarint(bucket.Get(formatKey))
		}
		return nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("read the store's format: %w", err)
	case format == wire.StoreFormat:
		return nil
	case format != 0:
		return api.Errorf(api.CodeInvalid, "the store %s has format %d, and this osiris reads format %d; use a newer osiris",
			db.Path(), format, wire.StoreFormat)
	}
	return db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(formatBucket)
		if err != nil {
			return err
		}
		return bucket.Put(formatKey, binary.AppendUvarint(nil, wire.StoreFormat))
	})
}

// Discard removes a store that no peer has used, and its folder if that holds nothing else.
func Discard(dir string) error {
	err := os.Remove(filepath.Join(dir, fileName))
	_ = os.Remove(dir) // fails if the folder has other files, which are to stay
	return err
}
