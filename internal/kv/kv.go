// Package kv is the ordered key-value interface through which the engine sees its seat.
//
// A key's first byte names its table. No range spans two tables, so a store may keep them apart.
package kv

import (
	"iter"

	"github.com/tidwall/btree"
)

// Reader is a consistent view. Values are valid only until the view ends, and are never empty.
type Reader interface {
	// Get returns nil for a missing key.
	Get(key string) []byte
	// Ascend yields the keys in [from, to) in order.
	Ascend(from, to string) iter.Seq2[string, []byte]
	// Descend yields the keys in [from, to), last first.
	Descend(from, to string) iter.Seq2[string, []byte]
}

// Write sets a key, or deletes it if Value is nil.
type Write struct {
	_     struct{} `cbor:",toarray"`
	Key   string
	Value []byte
}

// End returns the first key after all those that begin with prefix.
func End(prefix string) string {
	end := []byte(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return string(end)
}

// Prefixed yields the keys that begin with prefix, in order.
func Prefixed(r Reader, prefix string) iter.Seq2[string, []byte] {
	return r.Ascend(prefix, End(prefix))
}

// First returns the first entry whose key begins with prefix; its value is nil if there is none.
func First(r Reader, prefix string) (string, []byte) {
	for key, value := range Prefixed(r, prefix) {
		return key, value
	}
	return "", nil
}

// Memory is a store without a disk, for running the engine in virtual time. Its zero value is empty.
type Memory struct {
	tree btree.Map[string, []byte]
}

// Apply makes the writes.
func (m *Memory) Apply(writes []Write) {
	for _, w := range writes {
		if w.Value == nil {
			m.tree.Delete(w.Key)
		} else {
			m.tree.Set(w.Key, w.Value)
		}
	}
}

// Get implements Reader.
func (m *Memory) Get(key string) []byte {
	value, _ := m.tree.Get(key)
	return value
}

// Ascend implements Reader.
func (m *Memory) Ascend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		m.tree.Ascend(from, func(key string, value []byte) bool { return key < to && yield(key, value) })
	}
}

// Descend implements Reader.
func (m *Memory) Descend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		m.tree.Descend(to, func(key string, value []byte) bool {
			return key == to || key >= from && yield(key, value)
		})
	}
}
