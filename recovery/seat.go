package recovery

import (
	"fmt"
	"iter"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// fillPercent suits keys that mostly ascend, as instance ids and link numbers do.
const fillPercent = 0.9

// Seat is the part of a store that holds one seat: a bucket for each of its tables.
type Seat struct {
	db     *bbolt.DB
	prefix string
	// Update commits; by default it is that of the store.
	Update func(func(*bbolt.Tx) error) error
}

// OpenSeat returns a seat of the store, which is empty until its first commit.
func OpenSeat(db *bbolt.DB, seat wire.Seat) *Seat {
	return &Seat{db: db, prefix: fmt.Sprintf("seat/%d/", seat), Update: db.Update}
}

// Commit makes all the writes durable, or none. They are in key order.
func (s *Seat) Commit(writes []kv.Write) error {
	if len(writes) == 0 {
		return nil
	}
	return s.Update(func(tx *bbolt.Tx) (err error) {
		var bucket *bbolt.Bucket
		for i, w := range writes {
			if i == 0 || w.Key[0] != writes[i-1].Key[0] {
				if bucket, err = tx.CreateBucketIfNotExists(s.table(w.Key)); err != nil {
					return err
				}
				bucket.FillPercent = fillPercent
			}
			if w.Value == nil {
				err = bucket.Delete([]byte(w.Key))
			} else {
				err = bucket.Put([]byte(w.Key), w.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// View calls read with what has been committed.
func (s *Seat) View(read func(kv.Reader)) error {
	return View(s.db, func(tx *bbolt.Tx) error {
		read(&view{seat: s, tx: tx, buckets: map[byte]*bbolt.Bucket{}})
		return nil
	})
}

func (s *Seat) table(key string) []byte { return []byte(s.prefix + key[:1]) }

type view struct {
	seat    *Seat
	tx      *bbolt.Tx
	buckets map[byte]*bbolt.Bucket
}

// bucket is nil for a table that was never written.
func (v *view) bucket(key string) *bbolt.Bucket {
	bucket, ok := v.buckets[key[0]]
	if !ok {
		bucket = v.tx.Bucket(v.seat.table(key))
		v.buckets[key[0]] = bucket
	}
	return bucket
}

func (v *view) Get(key string) []byte {
	if bucket := v.bucket(key); bucket != nil {
		return bucket.Get([]byte(key))
	}
	return nil
}

func (v *view) Ascend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		bucket := v.bucket(from)
		if bucket == nil {
			return
		}
		cursor := bucket.Cursor()
		key, value := cursor.Seek([]byte(from))
		for key != nil && string(key) < to && yield(string(key), value) {
			key, value = cursor.Next()
		}
	}
}

func (v *view) Descend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		bucket := v.bucket(from)
		if bucket == nil {
			return
		}
		cursor := bucket.Cursor()
		var value []byte
		key, _ := cursor.Seek([]byte(to))
		if key == nil {
			key, value = cursor.Last()
		} else {
			key, value = cursor.Prev()
		}
		for key != nil && string(key) >= from && yield(string(key), value) {
			key, value = cursor.Prev()
		}
	}
}
