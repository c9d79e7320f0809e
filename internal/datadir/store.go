// Package datadir keeps a peer's durable state in its data folder, from which it resumes after a crash:
// the seats' store and the backbone's log, with their checks, backups and room on the disk.
package datadir

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	fileName = "store.db"
	lockWait = 500 * time.Millisecond
)

var (
	formatBucket = []byte("format")
	formatKey    = []byte("version")
)

// Exists reports whether a data folder has a store, or shows that it had one.
func Exists(dir string) bool {
	return present(filepath.Join(dir, fileName)) || remains(dir) != ""
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// remains names a file that only a peer with a store makes, if the folder has one.
func remains(dir string) string {
	for _, name := range []string{logName, reserveName} {
		if present(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

// Open opens the store of a data folder, making both if need be, and locks it against other peers.
// It writes nothing to a folder that it refuses.
func Open(dir string) (*bbolt.DB, error) {
	if !Exists(dir) {
		if err := create(dir); err != nil {
			return nil, err
		}
	}
	if _, err := inspect(dir, false); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, fileName)
	db, err := openFile(path, bbolt.Options{InitialMmapSize: initialMapping()})
	if err != nil {
		return nil, err
	}
	removeLeftovers(dir)
	unload(db) // bbolt has just read every leaf, to find the free pages
	return db, nil
}

func unload(db *bbolt.DB) {
	_ = db.View(func(tx *bbolt.Tx) error { disk.Unload(db.Info().Data, tx.Size()); return nil })
}

// create puts a store in place whole, so that an empty or nameless one can only mean damage.
func create(dir string) error {
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = createFile(filepath.Join(dir, fileName), func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucket(formatBucket)
			if err != nil {
				return err
			}
			return bucket.Put(formatKey, binary.AppendUvarint(nil, wire.StoreFormat))
		})
	}
	if err != nil && !disk.NoSpace(err) {
		return api.Errorf(api.CodeInvalid, "cannot make the data folder: %v; choose another with --data", err)
	}
	return Explain(dir, err)
}

// createFile leaves alone a file that someone else has made meanwhile.
func createFile(path string, fill func(*bbolt.Tx) error) error {
	draft, err := newDraft(path)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	db, err := bbolt.Open(draft, 0o600, complete(bbolt.Options{}))
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(fill), db.Close()); err != nil {
		return err
	}
	if os.Link(draft, path) != nil && !present(path) {
		err = os.Rename(draft, path) // the file system has no links
	}
	return errors.Join(err, disk.SyncDir(filepath.Dir(path)))
}

// draftMark is in the name of a file that is to take the place of another.
const draftMark = ".draft-"

func newDraft(path string) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+draftMark)
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

// removeLeftovers frees what a crash left half written. It needs the store's lock.
func removeLeftovers(dir string) {
	for _, pattern := range []string{fileName + draftMark + "*", logName + draftMark + "*", spoolPrefix + "*", snapshotsName + "/*" + unfinished} {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			_ = os.RemoveAll(filepath.Join(dir, name)) // it costs only room
		}
	}
}

func complete(options bbolt.Options) *bbolt.Options {
	options.Timeout = lockWait
	options.NoFreelistSync = true // rebuilt at open, which keeps a commit's cost apart from the file's size
	options.FreelistType = bbolt.FreelistMapType
	return &options
}

// openFile opens and locks a file that exists. Unless it is read-only, the file must have been checked.
func openFile(path string, options bbolt.Options) (*bbolt.DB, error) {
	var opened fs.FileInfo
	options.OpenFile = func(path string, flag int, mode fs.FileMode) (*os.File, error) {
		file, err := os.OpenFile(path, flag&^os.O_CREATE, mode)
		if err == nil {
			opened, _ = file.Stat()
		}
		return file, err
	}
	db, err := bbolt.Open(path, 0o600, complete(options))
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, inUse(path)
	} else if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "cannot open %s: %v", path, err)
	}
	// A compaction may have replaced the file while this waited for the lock of the old one.
	if now, err := os.Stat(path); err != nil || !os.SameFile(opened, now) {
		return nil, errors.Join(inUse(path), db.Close())
	}
	return db, nil
}

func inUse(path string) error {
	return api.Errorf(api.CodeConflict,
		"the data folder %s is in use by another peer or command; stop that one, or choose another folder with --data", filepath.Dir(path))
}

// initialMapping is large because growing the mapping waits for every open read. Windows would
// allocate all of it on disk, and 32-bit systems lack the address space.
func initialMapping() int {
	if runtime.GOOS == "windows" || strconv.IntSize < 64 {
		return 0
	}
	return 1 << 30
}

// Discard removes a store that no peer has used, and its folder if that holds nothing else.
func Discard(dir string) error {
	_ = os.Remove(filepath.Join(dir, reserveName)) // there may be none
	err := os.Remove(filepath.Join(dir, fileName))
	_ = os.Remove(dir) // fails if the folder has other files, which are to stay
	return err
}
