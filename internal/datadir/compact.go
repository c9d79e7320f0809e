package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
)

// compactBatch is how many bytes one commit of a copy holds in memory.
const compactBatch = 4 << 20

// Compacted gives a file's sizes.
type Compacted struct {
	Name          string
	Before, After int64
}

// Compact rewrites a stopped peer's store and log without their free pages. Each is copied, checked,
// and then put in place in one step, so a crash leaves the old file or the new.
func Compact(dir string) ([]Compacted, error) {
	reports, err := inspect(dir, false)
	if err != nil {
		return nil, err
	}
	store, err := openFile(filepath.Join(dir, fileName), bbolt.Options{})
	if err != nil {
		return nil, err
	}
	defer store.Close()
	removeLeftovers(dir)
	done := make([]Compacted, len(reports))
	for i, report := range slices.Backward(reports) { // the store is last, as its lock keeps peers out
		db := store
		if report.Name != fileName {
			if db, err = openFile(filepath.Join(dir, report.Name), bbolt.Options{}); err != nil {
				return nil, err
			}
		}
		done[i] = Compacted{Name: report.Name, Before: report.Size}
		if done[i].After, err = compact(db, report); err != nil {
			return nil, Explain(dir, err)
		}
	}
	return done, nil
}

// compact closes db.
func compact(db *bbolt.DB, old Report) (size int64, err error) {
	defer db.Close()
	path := db.Path()
	if _, notLink := os.Readlink(path); notLink == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return 0, err
		}
	}
	if err := makeRoom(path, old.Used+old.Used/8); err != nil {
		return 0, err
	}
	draft, err := newDraft(path)
	if err != nil {
		return 0, err
	}
	defer os.Remove(draft)
	if err := copyPacked(db, draft); err != nil {
		return 0, err
	}
	packed, err := checkFile(draft, false)
	switch {
	case err != nil:
		return 0, err
	case packed.Keys != old.Keys || packed.Used != old.Used:
		return 0, fmt.Errorf("the copy of %s differs from it, so it is left as it is; try again", path)
	case packed.Size >= old.Size:
		return old.Size, nil
	}
	return packed.Size, disk.Replace(draft, path, db)
}

// makeRoom spends the reserve if that is enough. The peer makes it again.
func makeRoom(path string, needed int64) error {
	dir := filepath.Dir(path)
	usage, err := disk.Measure(dir)
	if err != nil || usage.Total == 0 || usage.Free >= needed {
		return nil // if it is not known, the copy will show it
	}
	if reserve, err := os.Stat(filepath.Join(dir, reserveName)); err == nil && usage.Free+reserve.Size() >= needed {
		return os.Truncate(filepath.Join(dir, reserveName), 0)
	}
	return api.Errorf(api.CodeDiskFull, "compacting %s needs about %s for a copy, and %s are free; "+
		"make room, or move the data folder to a larger disk", path, disk.Size(needed), disk.Size(usage.Free))
}

func copyPacked(from *bbolt.DB, path string) error {
	to, err := bbolt.Open(path, 0o600, complete(bbolt.Options{NoSync: true, InitialMmapSize: initialMapping()}))
	if err != nil {
		return err
	}
	var size int64
	if err = bbolt.Compact(to, from, compactBatch); err == nil {
		err = to.View(func(tx *bbolt.Tx) error { size = tx.Size(); return nil })
	}
	if err := errors.Join(err, to.Close()); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Sync(), file.Close()) // bbolt grows a file in large steps
}
