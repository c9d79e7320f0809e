// Package items is what peers store about shared items, and how that changes. It has no I/O or clock of
// its own; package itembus runs it.
//
// A key is owned by a seat, which the backbone's Directory names. That seat has a log of its items'
// versions among its tables, so the log is committed, backed up and handed over with it. Whoever wants
// changes reads that log from a Place of its own, and the owner stores nothing about its readers.
package items

import (
	"encoding/binary"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// The tables of a seat that are this package's. A seat may retire with anything in SideTable.
const (
	OwnTable  = "e"
	SideTable = "d"
)

// Their parts. Numbers in keys are 8 bytes, big-endian.
const (
	partRows     = OwnTable + "k"  // key → row
	partLog      = OwnTable + "l"  // number → Entry
	partOnce     = OwnTable + "o"  // idempotency key, 0, key → number
	partReleases = OwnTable + "r"  // key → the number at which it was forgotten, until its claim is released
	partExpiries = OwnTable + "t"  // time, key → mark
	keyHeader    = SideTable + "h" // → header
	partCopies   = SideTable + "k" // key → copyRow
	partByOwner  = SideTable + "o" // seat, key → mark
	partKept     = SideTable + "p" // seat → kept
	partValues   = SideTable + "v" // key → Entry
)

// Store is a seat's tables, with the writes that are not durable yet. It is not written during a scan.
type Store interface {
	kv.Reader
	Put(key string, value []byte)
	Delete(key string)
}

var mark = []byte{1}

func number(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func numberIn[T string | []byte](data T) uint64 { return binary.BigEndian.Uint64([]byte(data[:8])) }

// load reports whether there is a record.
func load[T any](r kv.Reader, key string) (record T, found bool) {
	if data := r.Get(key); data != nil {
		return decode[T](data), true
	}
	return record, false
}

// decode panics as the engine does, which a view of the store turns into an error.
func decode[T any](data []byte) (record T) {
	if err := wire.Decode(data, &record); err != nil {
		panic("the seat's store is damaged: " + err.Error())
	}
	return record
}

// firstKeys returns up to limit keys in [from, to), so that the caller can write.
func firstKeys(r kv.Reader, from, to string, limit int) (keys []string) {
	for key := range r.Ascend(from, to) {
		if keys = append(keys, key); len(keys) == limit {
			break
		}
	}
	return keys
}
