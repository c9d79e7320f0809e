package datadir

import (
	"errors"
	"slices"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// largeValue is the size from which a value within a record is kept apart from it, in pieces. A hop
// has one value in several records, and bbolt would write each again whenever a neighbour changes.
const largeValue = 64 << 10

// A record with large values is a bucket under its key, whose sole entry is a recipe.
type recipe struct {
	Segments []segment `cbor:"1,keyasint"`
}

// segment is some bytes of a record, and the piece that follows them, if any.
type segment struct {
	Bytes []byte `cbor:"1,keyasint,omitempty"`
	Piece []byte `cbor:"2,keyasint,omitempty"`
}

var soleKey = []byte{0}

// putRecord stores a record in a table, or deletes its key if it is nil.
func putRecord(table *bbolt.Bucket, key, record []byte) error {
	r, err := takeApart(table.Tx(), record) // first, so that the pieces which the old record shares stay
	if err != nil {
		return err
	}
	put := func() error {
		if record != nil && r.Segments == nil {
			return table.Put(key, record)
		}
		if err := table.Delete(key); err != nil || record == nil {
			return err
		}
		return putSole(table, key, wire.Encode(r))
	}
	if err := put(); !errors.Is(err, bolterrors.ErrIncompatibleValue) {
		return err
	}
	if err := errors.Join(releaseRecord(table, key), table.DeleteBucket(key)); err != nil {
		return err
	}
	return put()
}

// takeApart stores the pieces of a record's large values. The recipe is empty if it has none.
func takeApart(tx *bbolt.Tx, record []byte) (r recipe, err error) {
	if len(record) < largeValue {
		return r, nil
	}
	done := 0
	for from, to := range wire.Spans(record, largeValue) {
		for piece := range cut(record[from:to]) {
			name, err := usePiece(tx, piece)
			if err != nil {
				return r, err
			}
			if name != nil {
				r.Segments, done = append(r.Segments, segment{record[done:from], name}), from+len(piece)
			}
			from += len(piece)
		}
	}
	if done > 0 {
		r.Segments = append(r.Segments, segment{Bytes: record[done:]})
	}
	return r, nil
}

func getRecord(table *bbolt.Bucket, key string) []byte {
	if found, record := table.Cursor().Seek([]byte(key)); string(found) == key {
		return whole(table, found, record)
	}
	return nil
}

// whole completes what a cursor has found under a key, which is nil for a record in pieces.
func whole(table *bbolt.Bucket, key, found []byte) []byte {
	if found != nil {
		return found
	}
	var parts [][]byte
	for _, s := range readRecipe(table, key).Segments {
		if parts = append(parts, s.Bytes); s.Piece != nil {
			parts = append(parts, readPiece(table.Tx(), s.Piece))
		}
	}
	return slices.Concat(parts...)
}

func readRecipe(table *bbolt.Bucket, key []byte) (r recipe) {
	if err := wire.Decode(getSole(table, key), &r); err != nil {
		panic(damagePanics[0] + err.Error())
	}
	return r
}

func releaseRecord(table *bbolt.Bucket, key []byte) error {
	for _, s := range readRecipe(table, key).Segments {
		if s.Piece != nil {
			if err := countUses(table.Tx(), s.Piece, -1); err != nil {
				return err
			}
		}
	}
	return nil
}

func dropTable(tx *bbolt.Tx, name []byte) error {
	table := tx.Bucket(name)
	if err := table.ForEachBucket(func(key []byte) error { return releaseRecord(table, key) }); err != nil {
		return err
	}
	return tx.DeleteBucket(name)
}

func putSole(parent *bbolt.Bucket, key, value []byte) error {
	own, err := parent.CreateBucket(key)
	if err != nil {
		return err
	}
	return own.Put(soleKey, value)
}

// getSole takes a parent that may be nil.
func getSole(parent *bbolt.Bucket, key []byte) []byte {
	if parent != nil {
		if own := parent.Bucket(key); own != nil {
			return own.Get(soleKey)
		}
	}
	return nil
}
