package datadir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Backup is one that is being read.
type Backup struct {
	Manifest []byte
	archive  *archiveReader
}

// OpenBackup reads a backup as far as its manifest. Errors call it by name.
func OpenBackup(from io.Reader, name string) (*Backup, error) {
	archive, err := newArchiveReader(from, name)
	if err != nil {
		return nil, err
	}
	manifest, err := archive.next()
	return &Backup{Manifest: manifest, archive: archive}, err
}

// Load puts the rest of the backup in a store. Revise gets each record with its bucket or else its
// volume, and returns what to store, or a write with no Value for nothing.
func (b *Backup) Load(ctx context.Context, db *bbolt.DB, revise func(bucket string, volume kv.Volume, w kv.Write) (kv.Write, error)) error {
	for ctx.Err() == nil {
		frame, err := b.archive.next()
		if err != nil || len(frame) == 0 {
			return err
		}
		var p part
		err = wire.Decode(frame, &p)
		for i := 0; i < len(p.Writes) && err == nil; i++ {
			if p.Writes[i].Key == "" {
				err = errors.New("a record has no key")
			} else {
				p.Writes[i], err = revise(p.Bucket, p.Volume, p.Writes[i])
			}
		}
		if err != nil {
			return b.archive.damaged(err)
		}
		if p.Writes = slices.DeleteFunc(p.Writes, func(w kv.Write) bool { return w.Value == nil }); len(p.Writes) > 0 {
			if err := db.Update(p.store); err != nil {
				return err
			}
			unload(db)
		}
	}
	return ctx.Err()
}

func (p part) store(tx *bbolt.Tx) error {
	if p.Bucket == "" {
		return write(tx, volumePrefix(p.Volume), p.Writes)
	}
	bucket, err := tx.CreateBucketIfNotExists([]byte(p.Bucket))
	for i := 0; i < len(p.Writes) && err == nil; i++ {
		err = bucket.Put([]byte(p.Writes[i].Key), p.Writes[i].Value)
	}
	return err
}

// Furnish makes a data folder where there is none, or an empty one. Fill works in a folder of its own,
// whose files are then moved into place. A failure leaves nothing, and a crash nothing that starts.
func Furnish(dir string, fill func(draft string, db *bbolt.DB) error) (err error) {
	if err := requireEmpty(dir); err != nil {
		return err
	}
	var made []string // innermost first
	for missing := filepath.Clean(dir); !present(missing) && missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		made = append(made, missing)
	}
	draft := filepath.Join(dir, "restore"+draftMark+"files")
	defer func() {
		if err = Explain(dir, err); err != nil {
			for _, folder := range made {
				_ = os.Remove(folder) // it may not have been made
			}
		}
	}()
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = os.Mkdir(draft, 0o700) // this fails for the second of two at once
	}
	if err != nil {
		return api.Errorf(api.CodeInvalid, "cannot make the data folder: %v; choose another with --data", err)
	}
	defer os.RemoveAll(draft)
	db, err := Open(draft)
	if err != nil {
		return err
	}
	db.NoSync = true
	if err := errors.Join(fill(draft, db), db.Sync(), db.Close()); err != nil {
		return err
	}
	return moveIn(draft, dir)
}

func requireEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return api.Errorf(api.CodeInvalid, "cannot use the data folder: %v; choose another with --data", err)
	}
	for _, entry := range entries {
		if entry.Name() != "lost+found" { // the root of a disk has it
			return api.Errorf(api.CodeInvalid, "the folder %s holds %s, and a backup is restored only into an empty one; "+
				"name a new one with --data, or move this one away", dir, entry.Name())
		}
	}
	return nil
}

// moveIn moves the store last, since a log without one is refused.
func moveIn(draft, dir string) error {
	if Exists(dir) {
		return inUse(filepath.Join(dir, fileName))
	}
	names := []string{logName, snapshotsName, fileName}
	for i, name := range names {
		if !present(filepath.Join(draft, name)) {
			continue
		}
		if err := errors.Join(os.Rename(filepath.Join(draft, name), filepath.Join(dir, name)), disk.SyncDir(dir)); err != nil {
			for _, moved := range names[:i+1] {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, moved)))
			}
			return err
		}
	}
	return nil
}
