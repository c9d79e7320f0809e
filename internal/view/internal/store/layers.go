package store

import (
	"bytes"
	"strings"

	"github.com/tidwall/btree"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/disk"
)

// overlay has the writes that are not in their buckets yet. An empty value deletes.
type overlay struct {
	writes *btree.Map[string, []byte] // by bucket, a colon and key
	size   int                        // of all that was written to it, which bounds both its memory and its journal
}

func newOverlay() overlay {
	const degree = 8 // small, since each update copies the nodes that it touches
	return overlay{writes: btree.NewMap[string, []byte](degree)}
}

func (o *overlay) fork() overlay { return overlay{o.writes.Copy(), o.size} }

func (o *overlay) set(bucket string, key, value []byte) {
	const overhead = 64
	o.writes.Set(bucket+":"+string(key), value)
	o.size += len(key) + len(value) + overhead
}

func (o *overlay) get(bucket string, key []byte) ([]byte, bool) {
	return o.writes.Get(bucket + ":" + string(key))
}

// A layer returns its next entry, in the order of keys, and a nil key at its end.
type layer func() (key, value []byte)

func (o *overlay) layer(bucket string, from []byte) layer {
	at, prefix := o.writes.Iter(), bucket+":"
	more := at.Seek(prefix + string(from))
	return func() (key, value []byte) {
		if more && strings.HasPrefix(at.Key(), prefix) {
			key, value = []byte(at.Key()[len(prefix):]), at.Value()
			more = at.Next()
		}
		return key, value
	}
}

// diskLayer takes a bucket that may be nil.
func diskLayer(bucket *bbolt.Bucket, from []byte) layer {
	var cursor *bbolt.Cursor
	return func() (key, value []byte) {
		switch {
		case bucket == nil:
			return nil, nil
		case cursor == nil:
			cursor = bucket.Cursor()
			return cursor.Seek(from)
		}
		return cursor.Next()
	}
}

// over hides the entries of another layer that have the same keys.
func (top layer) over(bottom layer) layer {
	topKey, topValue := top()
	bottomKey, bottomValue := bottom()
	return func() (key, value []byte) {
		if topKey == nil || bottomKey != nil && bytes.Compare(bottomKey, topKey) <= 0 {
			key, value = bottomKey, bottomValue
			if key != nil {
				bottomKey, bottomValue = bottom()
			}
		}
		if topKey != nil && (key == nil || bytes.Equal(key, topKey)) {
			key, value = topKey, topValue
			topKey, topValue = top()
		}
		return key, value
	}
}

// unload lets go of the pages that reading has mapped, unless the file is too small to matter.
func unload(tx *bbolt.Tx) {
	if tx.Size() > 64<<20 {
		disk.Unload(tx.DB().Info().Data, tx.Size())
	}
}
