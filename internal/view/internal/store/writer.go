package store

import (
	"bytes"
	"context"
	"iter"
	"strings"

	"go.etcd.io/bbolt"
)

// limits bound a store's memory.
type limits struct {
	recent int // the size of the overlay at which it is flushed between updates
	update int // how much an update adds to it before it spills
	// One commit holds at most so much. It maps each of its pages again, with their neighbours.
	writes, bytes, pages int
}

var defaultLimits = limits{recent: 24 << 20, update: 12 << 20, writes: 32 << 10, bytes: 4 << 20, pages: 640}

const (
	// A scan copies so many entries, or bytes, at a time.
	scanEntries = 256
	scanBytes   = 1 << 20
	// unloadEvery is how many searches are made before the pages that they mapped are let go.
	unloadEvery = 384
)

// writer is a transaction that may be larger than memory. Its writes go to an overlay, since scattered writes would each
// cost a commit a page. If it stays small, its commit only appends them to the journal.
//
// Otherwise it spills: it flushes the overlay together with what that overwrites, by which undo takes it back unless
// the transaction gets to its end. After its first error it writes nothing and finds nothing.
type writer struct {
	ctx    context.Context
	db     *bbolt.DB
	limits limits
	err    error

	pending     overlay
	spillAt     int
	journal     []byte // packed: bucket, key and value of each write, until it spills
	spilled     bool
	beforeSpill func()

	tx            *bbolt.Tx
	overwritten   []byte // packed likewise: what tx has replaced in a spill
	writes, bytes int    // in tx
	searches      *int   // of all writers, since the pages that they map add up
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// close drops what was not committed.
func (w *writer) close() {
	if w.tx != nil {
		_ = w.tx.Rollback() // it fails if it has committed
	}
}

// bucket returns nil after an error.
func (w *writer) bucket(name string) *bbolt.Bucket {
	if w.tx == nil && w.err == nil {
		w.tx, w.err = w.db.Begin(true)
	}
	if w.err != nil {
		return nil
	}
	if *w.searches++; *w.searches%unloadEvery == 0 {
		unload(w.tx)
	}
	bucket := w.tx.Bucket([]byte(name))
	if bucket == nil {
		bucket, w.err = w.tx.CreateBucket([]byte(name))
	}
	if bucket != nil {
		bucket.FillPercent = 0.8 // most writes come in order
	}
	return bucket
}

// get returns a value that outlasts a spill, or an empty one.
func (w *writer) get(name string, key []byte) []byte {
	if value, found := w.pending.get(name, key); found {
		return value
	}
	if bucket := w.bucket(name); bucket != nil {
		return bytes.Clone(bucket.Get(key))
	}
	return nil
}

// set deletes the key if the value is empty.
func (w *writer) set(name string, key, value []byte) {
	if w.err != nil {
		return
	}
	if w.pending.set(name, key, value); !w.spilled {
		w.journal = pack(w.journal, []byte(name), key, value)
	}
	if w.pending.size >= w.spillAt {
		w.spill()
	}
}

func (w *writer) spill() {
	w.spilled, w.journal, w.spillAt = true, nil, w.limits.update
	w.beforeSpill()
	w.flush()
}

// flush writes the overlay to the buckets.
func (w *writer) flush() {
	w.pending.writes.Scan(func(place string, value []byte) bool {
		name, key, _ := strings.Cut(place, ":")
		if w.spilled {
			if bucket := w.bucket(name); bucket != nil {
				w.overwritten = pack(w.overwritten, []byte(name), []byte(key), bucket.Get([]byte(key)))
			}
		}
		w.write(name, []byte(key), value)
		return w.err == nil
	})
	w.pending = newOverlay()
}

// write passes by the overlay, and commits whenever the transaction is full.
func (w *writer) write(name string, key, value []byte) {
	bucket := w.bucket(name)
	if bucket == nil {
		return
	}
	if len(value) == 0 {
		w.fail(bucket.Delete(key))
	} else {
		w.fail(bucket.Put(key, value))
	}
	w.writes, w.bytes = w.writes+1, w.bytes+len(key)+len(value)
	if w.writes >= w.limits.writes || w.bytes+len(w.overwritten) >= w.limits.bytes || w.writes%64 == 0 && w.pages() >= w.limits.pages {
		w.add(undoBucket, w.overwritten)
		w.fail(w.ctx.Err())
		unload(w.tx)
		w.commit()
	}
}

func (w *writer) pages() int {
	stats := w.tx.Stats()
	return int(stats.GetNodeCount())
}

// add appends a record to a bucket, unless it is empty.
func (w *writer) add(name string, record []byte) {
	if len(record) == 0 {
		return
	}
	if bucket := w.bucket(name); bucket != nil {
		n, _ := bucket.NextSequence() // the transaction is open
		w.fail(bucket.Put(number(n), record))
	}
}

func (w *writer) drop(names ...string) {
	if w.bucket(stateBucket) != nil {
		w.fail(dropBuckets(w.tx, names...))
	}
}

func (w *writer) commit() {
	if w.err == nil && w.tx != nil {
		w.err = w.tx.Commit()
		w.tx, w.overwritten, w.writes, w.bytes = nil, w.overwritten[:0], 0, 0
	}
}

// scan yields the entries whose keys have a prefix. Its loop may write, also to the same bucket.
func (w *writer) scan(name string, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		within := func(key []byte) bool { return key != nil && bytes.HasPrefix(key, prefix) }
		for from, more := prefix, true; more && w.err == nil; {
			var entries [][2][]byte
			next, size := w.pending.layer(name, from).over(diskLayer(w.bucket(name), from)), 0
			key, value := next()
			for ; within(key) && len(entries) < scanEntries && size < scanBytes; key, value = next() {
				if len(value) > 0 {
					entries, size = append(entries, [2][]byte{bytes.Clone(key), bytes.Clone(value)}), size+len(value)
				}
			}
			if more = within(key); more {
				from = bytes.Clone(key)
			}
			for _, entry := range entries {
				if w.err != nil || !yield(entry[0], entry[1]) {
					return
				}
			}
		}
	}
}

// clearUp removes what the spills of an earlier writer have left, and undoes them unless it got to its end. Each step can be repeated.
func (w *writer) clearUp() {
	has := func(name string) bool { return w.tx.Bucket([]byte(name)) != nil }
	if w.bucket(stateBucket) == nil || !has(undoBucket) && !has(earlierBucket) && !has(endedBucket) {
		return
	}
	if !has(endedBucket) {
		w.undo()
	}
	for _, name := range []string{undoBucket, earlierBucket} { // by key, since dropping a full bucket maps all of it at once
		passed := 0
		for key, value := range w.scan(name, nil) {
			if passed += len(value); passed > unloadAfter && w.tx != nil {
				unload(w.tx)
				passed = 0
			}
			w.write(name, key, nil)
		}
	}
	w.commit()
	w.drop(undoBucket, earlierBucket, endedBucket)
	w.commit()
}

// undo takes back the last spill first.
func (w *writer) undo() {
	for spills := w.bucket(undoBucket); spills != nil; spills = w.bucket(undoBucket) {
		key, packed := spills.Cursor().Last()
		if key == nil {
			return
		}
		key, cells := bytes.Clone(key), unpack(bytes.Clone(packed))
		for i := len(cells) - 3; i >= 0; i -= 3 {
			w.write(string(cells[i]), cells[i+1], cells[i+2])
		}
		w.write(undoBucket, key, nil)
		w.commit()
	}
}

// replay returns the overlay that the journal stands for.
func replay(tx *bbolt.Tx) overlay {
	recent, next := newOverlay(), diskLayer(tx.Bucket([]byte(journalBucket)), nil)
	for key, record := next(); key != nil; key, record = next() {
		for cells := unpack(bytes.Clone(record)); len(cells) >= 3; cells = cells[3:] {
			recent.set(string(cells[0]), cells[1], cells[2])
		}
	}
	return recent
}
