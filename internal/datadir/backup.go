package datadir

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// partSize ends a part of a backup, after the record that passes it.
	partSize = 1 << 20
	// unloadEvery is how many parts are copied before the pages that were read are let go.
	unloadEvery = 16
	spoolPrefix = "backup" + draftMark
)

// part is a frame of a backup after its manifest: records of a volume, or else of a bucket.
type part struct {
	Bucket string     `cbor:"1,keyasint,omitempty"`
	Volume kv.Volume  `cbor:"2,keyasint,omitempty"`
	Writes []kv.Write `cbor:"3,keyasint"`
}

// Selection is what goes in a backup.
type Selection struct {
	Manifest []byte // not empty
	Buckets  []string
	Volumes  []kv.Volume
}

// Snapshot is a store as it was at one moment. While it is open the store reuses no pages, and a commit
// that takes it past a multiple of 1 GiB waits, so it must not be held for anything slower than a disk.
type Snapshot struct{ tx *bbolt.Tx }

// NewSnapshot returns a snapshot, which must be closed.
func NewSnapshot(db *bbolt.DB) (*Snapshot, error) {
	tx, err := db.Begin(false)
	if err != nil {
		return nil, err
	}
	return &Snapshot{tx}, nil
}

// Close lets the store go.
func (s *Snapshot) Close() { _ = s.tx.Rollback() } // it fails only if it is closed

// Write writes a backup of what choose selects. It holds records and no free pages, and so nothing
// that was deleted.
func (s *Snapshot) Write(ctx context.Context, to io.Writer, choose func(kv.Disk) (Selection, error)) (err error) {
	defer catchDamage(s.tx.DB().Path(), &err, debug.SetPanicOnFault(true))
	selected, err := choose(txDisk{s.tx})
	if err != nil {
		return err
	}
	w, err := newArchiveWriter(to)
	if err != nil {
		return err
	}
	parts := 0
	emit := func(p part) error {
		if parts++; parts%unloadEvery == 0 {
			disk.Unload(s.tx.DB().Info().Data, s.tx.Size())
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return w.write(wire.Encode(p))
	}
	if err := w.write(selected.Manifest); err != nil {
		return err
	}
	for _, name := range selected.Buckets {
		if err := split(s.tx.Bucket([]byte(name)), part{Bucket: name}, emit); err != nil {
			return err
		}
	}
	for _, volume := range selected.Volumes {
		for _, name := range bucketNames(s.tx, volumePrefix(volume)) {
			if err := split(s.tx.Bucket(name), part{Volume: volume}, emit); err != nil {
				return err
			}
		}
	}
	return w.write(nil)
}

// split takes a bucket that may be nil.
func split(bucket *bbolt.Bucket, p part, emit func(part) error) error {
	if bucket == nil {
		return nil
	}
	size := 0
	err := bucket.ForEach(func(key, value []byte) (err error) {
		value = whole(bucket, key, value)
		p.Writes = append(p.Writes, kv.Write{Key: string(key), Value: value})
		if size += len(key) + len(value); size >= partSize {
			err = emit(p)
			p.Writes, size = p.Writes[:0], 0
		}
		return err
	})
	if err != nil || len(p.Writes) == 0 {
		return err
	}
	return emit(p)
}

// Spool is Write to a temporary file, which it returns to be read at any pace. The file lies in the
// data folder, or in the system's temporary one if it would leave the peer short of room.
func (s *Snapshot) Spool(ctx context.Context, choose func(kv.Disk) (Selection, error)) (io.ReadCloser, error) {
	needed, err := s.size()
	if err != nil {
		return nil, err
	}
	home := filepath.Dir(s.tx.DB().Path())
	for _, dir := range []string{home, os.TempDir()} {
		if usage, err := disk.Measure(dir); err == nil && usage.Free-needed < min(2*lowSpace, usage.Total/4) {
			continue
		}
		file, err := os.CreateTemp(dir, spoolPrefix)
		if err != nil {
			continue
		}
		_ = os.Remove(file.Name()) // so that a crash leaves no secrets behind, where an open file can be removed
		if err = s.Write(ctx, file, choose); err == nil {
			_, err = file.Seek(0, io.SeekStart)
		}
		if err != nil {
			return nil, Explain(dir, errors.Join(err, spool{file}.Close()))
		}
		return spool{file}, nil
	}
	return nil, api.Errorf(api.CodeDiskFull, "a backup of a running peer needs about %s for a while, and neither %s nor %s can spare that; "+
		"make room, or stop the peer and back up its folder", disk.Size(needed), home, os.TempDir())
}

// size is about that of a backup, in which each record has its own copy of a large value.
func (s *Snapshot) size() (size int64, err error) {
	db := s.tx.DB()
	defer catchDamage(db.Path(), &err, debug.SetPanicOnFault(true))
	return s.tx.Size() - int64(db.Stats().FreePageN)*int64(db.Info().PageSize) + savedBySharing(s.tx), nil
}

type spool struct{ *os.File }

func (s spool) Close() error {
	defer os.Remove(s.Name())
	return s.File.Close()
}

// Read checks the folder of a stopped peer, and keeps peers out of it while read uses its store.
func Read(dir string, read func(*bbolt.DB) error) error {
	if _, err := inspect(dir, false); err != nil {
		return err
	}
	db, err := openFile(filepath.Join(dir, fileName), bbolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return read(db)
}
