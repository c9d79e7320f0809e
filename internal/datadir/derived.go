package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"go.etcd.io/bbolt"
)

// OpenDerived opens a bbolt file beside the store, for what can be worked out again. If that is missing or
// damaged it makes an empty one. It needs the store's lock.
func OpenDerived(path string) (*bbolt.DB, error) {
	if _, err := checkFile(path, false); err != nil {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		if err := createFile(path, func(*bbolt.Tx) error { return nil }); err != nil {
			return nil, err
		}
	}
	db, err := openFile(path, bbolt.Options{InitialMmapSize: initialMapping()})
	if err == nil {
		unload(db)
	}
	return db, err
}
