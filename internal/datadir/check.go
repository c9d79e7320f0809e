package datadir

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/datadir/internal/pages"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Report describes a file in which a check found no fault.
type Report struct {
	Name string
	Size int64 // of the file
	Used int64 // by keys and values, which is about what a compaction would leave
	Keys int64
}

// CheckFolder reads all of a stopped peer's store, log and newest snapshot, and changes nothing.
// An error names the first fault and its remedy.
//
// In the store it cannot see a changed small value, a changed key that is still in order, or an older
// copy of the whole file: bbolt has checksums only on its headers.
func CheckFolder(dir string) ([]Report, error) { return inspect(dir, true) }

// Check is CheckFolder for the store of a running peer. Commits go on meanwhile, but reuse no
// pages, and one that takes the store past a multiple of 1 GiB waits for it.
func Check(db *bbolt.DB) (report Report, err error) {
	file, err := os.Open(db.Path()) // not the mapping, where a fault would be a crash
	if err != nil {
		return report, damaged(db.Path(), err)
	}
	defer file.Close()
	tree, size, err := newestTree(file)
	for tries := 0; err != nil && tries < 3; tries++ { // a header that is being written may read as torn
		time.Sleep(10 * time.Millisecond)
		tree, size, err = newestTree(file)
	}
	if err != nil {
		return report, damaged(db.Path(), err)
	}
	err = View(db, func(tx *bbolt.Tx) (err error) {
		tree.Root, tree.Pages = uint64(tx.Cursor().Bucket().Root()), uint64(tx.Size()/tree.PageSize)
		if report, err = walk(file, size, tree, true); err != nil {
			return err
		}
		return checkPieces(tx)
	})
	return report, err
}

// View is db.View. It turns into an error the damage that shows only when a record is read.
func View(db *bbolt.DB, read func(*bbolt.Tx) error) (err error) {
	defer catchDamage(db.Path(), &err, debug.SetPanicOnFault(true))
	return db.View(read)
}

// These begin what the engine panics with at a bad record, and bbolt at a bad page.
var damagePanics = []string{"the seat's store is damaged: ", "assertion failed: Page ", "assertion failed: page "}

// catchDamage is deferred. Any other panic is a broken invariant, and goes on.
func catchDamage(path string, err *error, faultsPanicked bool) {
	debug.SetPanicOnFault(faultsPanicked)
	switch cause := recover().(type) {
	case nil:
	case interface{ Addr() uintptr }:
		*err = damaged(path, errors.New("a page cannot be read"))
	case runtime.Error:
		*err = senseless(path, cause)
	case string:
		if !slices.ContainsFunc(damagePanics, func(prefix string) bool { return strings.HasPrefix(cause, prefix) }) {
			panic(cause)
		}
		_, reason, _ := strings.Cut(cause, ": ")
		*err = damaged(path, errors.New(reason))
	default:
		panic(cause)
	}
}

func inspect(dir string, values bool) ([]Report, error) {
	path := filepath.Join(dir, fileName)
	if !present(path) {
		if other := remains(dir); other != "" {
			return nil, damaged(path, fmt.Errorf("it is missing, though %s shows that a peer lived here", other))
		}
		return nil, api.Errorf(api.CodeInvalid, "no peer has run in %s; name its data folder with --data", dir)
	}
	db, report, err := openChecked(path, values)
	if err != nil {
		return nil, err
	}
	defer db.Close() // its lock also stands for the log
	if err := checkFormat(db); err != nil {
		return nil, err
	}
	if values {
		if err := View(db, checkPieces); err != nil {
			return nil, err
		}
	}
	logReports, err := checkLog(dir, values)
	return append([]Report{report}, logReports...), err
}

// openChecked opens a file to read, if its structure is sound.
func openChecked(path string, values bool) (*bbolt.DB, Report, error) {
	// For reading, bbolt looks only at the headers. Where it refuses those, the check has better words.
	db, refusal := openFile(path, bbolt.Options{ReadOnly: true})
	if busy, ok := errors.AsType[*api.Error](refusal); ok && busy.Code == api.CodeConflict {
		return nil, Report{}, refusal
	}
	report, err := checkFile(path, values)
	switch {
	case err == nil:
		return db, report, refusal
	case db != nil:
		_ = db.Close() // it has written nothing
	}
	return nil, report, err
}

func checkFile(path string, values bool) (Report, error) {
	file, err := os.Open(path)
	if err != nil {
		return Report{}, api.Errorf(api.CodeInvalid, "cannot read the data folder: %v; run osiris as the user who owns it", err)
	}
	defer file.Close()
	tree, size, err := newestTree(file)
	if errors.Is(err, pages.ErrFreelist) {
		return Report{}, foreign(path)
	} else if err != nil {
		return Report{}, damaged(path, err)
	}
	return walk(file, size, tree, values)
}

func newestTree(file *os.File) (tree pages.Tree, size int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return tree, 0, err
	}
	tree, err = pages.Newest(file, info.Size())
	return tree, info.Size(), err
}

func walk(file *os.File, size int64, tree pages.Tree, values bool) (Report, error) {
	summary, err := pages.Walk(file, tree, values)
	if err != nil {
		return Report{}, damaged(file.Name(), err)
	}
	return Report{Name: filepath.Base(file.Name()), Size: size, Used: summary.Bytes, Keys: summary.Keys}, nil
}

func checkFormat(db *bbolt.DB) error {
	return db.View(func(tx *bbolt.Tx) error {
		var format uint64
		if bucket := tx.Bucket(formatBucket); bucket != nil {
			format, _ = binary.Uvarint(bucket.Get(formatKey))
		}
		switch {
		case format == 0:
			return foreign(db.Path())
		case format > wire.StoreFormat:
			return api.Errorf(api.CodeInvalid, "the store %s has format %d, and this osiris reads format %d; use a newer osiris",
				db.Path(), format, wire.StoreFormat)
		}
		return nil
	})
}

func foreign(path string) error {
	return api.Errorf(api.CodeInvalid, "%s is a bbolt file that Osiris did not write, and is left as it is; choose another folder with --data, "+
		"or bring back a backup with `osiris restore`", path)
}

func damaged(path string, reason error) error {
	return api.Errorf(api.CodeInvalid, "%s is damaged: %v. It is left as it is. Bring back a backup with `osiris restore`; "+
		"or run `osiris peer remove` on another member, and join again with an empty data folder", path, reason)
}
