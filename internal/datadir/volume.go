package datadir

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/kv"
)

const (
	// volumeBuckets begins the name of each table's bucket. Its volume, a slash and its letter follow.
	volumeBuckets = "volume/"
	// fillPercent suits keys that mostly ascend, as instance ids and link numbers do.
	fillPercent = 0.9
)

func volumePrefix(volume kv.Volume) string { return fmt.Sprintf("%s%d/", volumeBuckets, volume) }

// Volumes is the part of a store that holds the copies of seats.
type Volumes struct {
	db *bbolt.DB
	turns
	// Update commits; by default it is that of the store.
	Update func(func(*bbolt.Tx) error) error
}

// OpenVolumes returns the volumes of a store.
func OpenVolumes(db *bbolt.DB) *Volumes { return &Volumes{db: db, Update: db.Update} }

// Commit makes all the changes durable, or none.
func (v *Volumes) Commit(changes []kv.Change) error {
	return v.commitInTurn(func(tx *bbolt.Tx) error { return apply(tx, changes) })
}

// View calls read with what has been committed.
func (v *Volumes) View(read func(kv.Disk)) error {
	return View(v.db, func(tx *bbolt.Tx) error {
		read(txDisk{tx})
		return nil
	})
}

func apply(tx *bbolt.Tx, changes []kv.Change) error {
	for _, change := range changes {
		prefix := volumePrefix(change.Volume)
		if change.Drop {
			for _, name := range bucketNames(tx, prefix) {
				if err := dropTable(tx, name); err != nil {
					return err
				}
			}
		} else if err := write(tx, prefix, change.Writes); err != nil {
			return err
		}
	}
	return nil
}

func write(tx *bbolt.Tx, prefix string, writes []kv.Write) (err error) {
	var bucket *bbolt.Bucket
	for i, w := range writes {
		if i == 0 || w.Key[0] != writes[i-1].Key[0] {
			if bucket, err = tx.CreateBucketIfNotExists([]byte(prefix + w.Key[:1])); err != nil {
				return err
			}
			bucket.FillPercent = fillPercent
		}
		if err = putRecord(bucket, []byte(w.Key), w.Value); err != nil {
			return err
		}
	}
	return nil
}

func bucketNames(tx *bbolt.Tx, prefix string) (names [][]byte) {
	cursor := tx.Cursor()
	for name, _ := cursor.Seek([]byte(prefix)); bytes.HasPrefix(name, []byte(prefix)); name, _ = cursor.Next() {
		names = append(names, bytes.Clone(name))
	}
	return names
}

type txDisk struct{ tx *bbolt.Tx }

func (d txDisk) Volumes() (volumes []kv.Volume) {
	for _, name := range bucketNames(d.tx, volumeBuckets) {
		digits, _, _ := bytes.Cut(name[len(volumeBuckets):], []byte("/"))
		number, _ := strconv.ParseUint(string(digits), 10, 32)
		volumes = append(volumes, kv.Volume(number))
	}
	slices.Sort(volumes)
	return slices.Compact(volumes)
}

func (d txDisk) Reader(volume kv.Volume) kv.Reader {
	return &view{prefix: volumePrefix(volume), tx: d.tx, buckets: map[byte]*bbolt.Bucket{}}
}

type view struct {
	prefix  string
	tx      *bbolt.Tx
	buckets map[byte]*bbolt.Bucket
}

// bucket is nil for a table that was never written.
func (v *view) bucket(key string) *bbolt.Bucket {
	bucket, ok := v.buckets[key[0]]
	if !ok {
		bucket = v.tx.Bucket([]byte(v.prefix + key[:1]))
		v.buckets[key[0]] = bucket
	}
	return bucket
}

func (v *view) Get(key string) []byte {
	if bucket := v.bucket(key); bucket != nil {
		return getRecord(bucket, key)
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
		for key != nil && string(key) < to && yield(string(key), whole(bucket, key, value)) {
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
		for key != nil && string(key) >= from && yield(string(key), whole(bucket, key, value)) {
			key, value = cursor.Prev()
		}
	}
}
