package datadir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/disk"
)

// pieceSize takes about as long to write as a quick disk takes for a few small commits.
const pieceSize = 256 << 10

// All volumes share the pieces. Each is in a bucket of its own, so that it is written only once.
var (
	piecesBucket = []byte("pieces")
	usesBucket   = []byte("piece-uses")
)

var pieceSums = crc32.MakeTable(crc32.Castagnoli)

// cut divides a value evenly.
func cut(value []byte) iter.Seq[[]byte] {
	count := (len(value) + pieceSize - 1) / pieceSize
	return slices.Chunk(value, (len(value)+count-1)/count)
}

// pieceName may be the same for different pieces.
func pieceName(piece []byte) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(len(piece))<<32|uint64(crc32.Checksum(piece, pieceSums)))
}

// usePiece stores a piece unless it is there, and counts one use. The name is nil if another piece has it.
func usePiece(tx *bbolt.Tx, piece []byte) (name []byte, err error) {
	pieces, err := tx.CreateBucketIfNotExists(piecesBucket)
	if err != nil {
		return nil, err
	}
	name = pieceName(piece)
	if stored := getSole(pieces, name); stored == nil {
		err = putSole(pieces, name, piece)
	} else if !bytes.Equal(stored, piece) {
		return nil, nil
	}
	return name, errors.Join(err, countUses(tx, name, 1))
}

// countUses deletes a piece with its last use.
func countUses(tx *bbolt.Tx, name []byte, more int64) error {
	uses, err := tx.CreateBucketIfNotExists(usesBucket)
	if err != nil {
		return err
	}
	count, _ := binary.Varint(uses.Get(name))
	if count += more; count > 0 {
		return uses.Put(name, binary.AppendVarint(nil, count))
	}
	if count < 0 || getSole(tx.Bucket(piecesBucket), name) == nil {
		panic(damagedPiece)
	}
	return errors.Join(uses.Delete(name), tx.Bucket(piecesBucket).DeleteBucket(name))
}

var damagedPiece = damagePanics[0] + "a piece of a large value is missing or changed"

func readPiece(tx *bbolt.Tx, name []byte) []byte {
	piece := getSole(tx.Bucket(piecesBucket), name)
	if !bytes.Equal(pieceName(piece), name) {
		panic(damagedPiece)
	}
	return piece
}

// savedBySharing returns how many more bytes the pieces would take if each use had its own.
func savedBySharing(tx *bbolt.Tx) (saved int64) {
	if uses := tx.Bucket(usesBucket); uses != nil {
		cursor := uses.Cursor()
		for name, value := cursor.First(); name != nil; name, value = cursor.Next() {
			count, _ := binary.Varint(value)
			saved += (count - 1) * int64(binary.BigEndian.Uint32(name))
		}
	}
	return saved
}

// checkPieces reads each piece that is in use. It panics like readPiece.
func checkPieces(tx *bbolt.Tx) error {
	uses, read := tx.Bucket(usesBucket), 0
	if uses == nil {
		return nil
	}
	return uses.ForEach(func(name, _ []byte) error {
		if read += len(readPiece(tx, name)); read >= unloadEvery*partSize {
			disk.Unload(tx.DB().Info().Data, tx.Size())
			read = 0
		}
		return nil
	})
}
