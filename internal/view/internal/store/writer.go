package store

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/disk"
)

// limits bound what one commit holds in memory.
type limits struct{ writes, bytes, pages int }

var commitLimits = limits{writes: 12 << 10, bytes: 4 << 20, pages: 4 << 10}

const (
	// A scan copies so many entries, or bytes, at a time.
	scanEntries = 256
	scanBytes   = 1 << 20
	// unloadEvery is how many searches are made before the pages that they mapped are let go.
	unloadEvery = 1024
)

// writer is a transaction that may be larger than memory. Past its limits it spills: it commits its writes together with
// what they overwrote, by which undo takes them back unless the transaction gets to its end.
//
// After its first error it writes nothing and finds nothing.
type writer struct {
	ctx    context.Context
	db     *bbolt.DB
	limits limits
	err    error

	tx          *bbolt.Tx
	overwritten []byte // packed: bucket, key and value of each write since the last spill
	writes      int
	bytes       int
	searches    int
	spills      uint64
	beforeSpill func()
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// bucket returns nil after an error.
func (w *writer) bucket(name string) *bbolt.Bucket {
	if w.err != nil {
		return nil
	}
	if w.searches++; w.searches%unloadEvery == 0 {
		unload(w.tx)
	}
	bucket := w.tx.Bucket([]byte(name))
	if bucket == nil {
		bucket, w.err = w.tx.CreateBucket([]byte(name))
	}
	if bucket != nil && (name == logBucket || name == undoBucket) {
		bucket.FillPercent = 1 // it is only appended to
	}
	return bucket
}

func unload(tx *bbolt.Tx) { disk.Unload(tx.DB().Info().Data, tx.Size()) }

// get returns a value that outlasts a spill, or nil.
func (w *writer) get(name string, key []byte) []byte {
	if bucket := w.bucket(name); bucket != nil {
		return bytes.Clone(bucket.Get(key))
	}
	return nil
}

// replace takes the value that the key has now. Nil stands for none.
func (w *writer) replace(name string, key, old, value []byte) {
	bucket := w.bucket(name)
	if bucket == nil {
		return
	}
	w.fail(set(bucket, key, value))
	w.overwritten = pack(w.overwritten, []byte(name), key, old)
	w.writes, w.bytes = w.writes+1, w.bytes+len(key)+len(old)+len(value)
	if w.writes >= w.limits.writes || w.bytes >= w.limits.bytes || w.writes%256 == 0 && w.pages() >= w.limits.pages {
		w.spill()
	}
}

func set(bucket *bbolt.Bucket, key, value []byte) error {
	if len(value) == 0 {
		return bucket.Delete(key)
	}
	return bucket.Put(key, value)
}

func (w *writer) pages() int {
	stats := w.tx.Stats()
	return int(stats.GetNodeCount())
}

func (w *writer) spill() {
	w.beforeSpill()
	w.fail(w.ctx.Err())
	if undo := w.bucket(undoBucket); undo != nil {
		w.fail(undo.Put(number(w.spills), w.overwritten))
	}
	if w.err == nil {
		w.err = w.tx.Commit()
	}
	if w.err == nil {
		w.tx, w.err = w.db.Begin(true)
	}
	w.overwritten, w.writes, w.bytes, w.spills = w.overwritten[:0], 0, 0, w.spills+1
}

// scan yields the entries whose keys have a prefix. Its loop may write, also to the same bucket.
func (w *writer) scan(name string, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for from := prefix; ; {
			bucket := w.bucket(name)
			if bucket == nil {
				return
			}
			var entries [][2][]byte
			cursor, size := bucket.Cursor(), 0
			key, value := cursor.Seek(from)
			for ; key != nil && bytes.HasPrefix(key, prefix) && len(entries) < scanEntries && size < scanBytes; key, value = cursor.Next() {
				entries, size = append(entries, [2][]byte{bytes.Clone(key), bytes.Clone(value)}), size+len(value)
			}
			more := key != nil && bytes.HasPrefix(key, prefix)
			from = bytes.Clone(key)
			for _, entry := range entries {
				if w.err != nil || !yield(entry[0], entry[1]) {
					return
				}
			}
			if !more {
				return
			}
		}
	}
}

// undo takes back the spills of a writer that did not get to its end, the last first.
func undo(ctx context.Context, db *bbolt.DB) error {
	for {
		tx, err := db.Begin(true)
		if err != nil {
			return err
		}
		spills := tx.Bucket([]byte(undoBucket))
		if spills == nil {
			return tx.Rollback()
		}
		if err = ctx.Err(); err == nil {
			err = undoLast(tx, spills)
		}
		if err != nil {
			_ = tx.Rollback()
			return err
		}
		if err := tx.Commit(); err != nil {
			return err
		}
	}
}

func undoLast(tx *bbolt.Tx, spills *bbolt.Bucket) error {
	key, packed := spills.Cursor().Last()
	if key == nil {
		return dropBuckets(tx, undoBucket, earlierBucket)
	}
	cells := unpack(slices.Clone(packed))
	for i := len(cells) - 3; i >= 0; i -= 3 {
		if i%unloadEvery == 0 {
			unload(tx)
		}
		if err := set(tx.Bucket(cells[i]), cells[i+1], cells[i+2]); err != nil {
			return err
		}
	}
	return spills.Delete(key)
}
