package kv

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// Overlay lays writes that are not durable yet over a store, so that their writer reads them back.
// It must not be written to during a scan.
type Overlay struct {
	base    Reader
	pending btree.Map[string, change]
	filling []string   // keys changed since the last Cut
	cut     [][]string // keys of each batch that is being committed, oldest first
	batch   uint64     // number of the batch that is filling
	bytes   int
}

type change struct {
	value []byte // nil: deleted
	batch uint64
}

// NewOverlay returns an overlay with no writes.
func NewOverlay(base Reader) *Overlay { return &Overlay{base: base} }

// Put sets a key. The overlay keeps value.
func (o *Overlay) Put(key string, value []byte) {
	old, replaced := o.pending.Set(key, change{value, o.batch})
	if replaced && old.batch == o.batch {
		o.bytes -= len(old.value)
	} else {
		o.filling = append(o.filling, key)
		o.bytes += len(key)
	}
	o.bytes += len(value)
}

// Delete removes a key.
func (o *Overlay) Delete(key string) { o.Put(key, nil) }

// Bytes is the size of the writes since the last Cut.
func (o *Overlay) Bytes() int { return o.bytes }

// Cut returns the writes since the last Cut, one for each key, in key order.
func (o *Overlay) Cut() []Write {
	writes := make([]Write, len(o.filling))
	for i, key := range o.filling {
		c, _ := o.pending.Get(key)
		writes[i] = Write{key, c.value}
	}
	slices.SortFunc(writes, func(a, b Write) int { return strings.Compare(a.Key, b.Key) })
	o.cut = append(o.cut, o.filling)
	o.filling, o.bytes = nil, 0
	o.batch++
	return writes
}

// Committed says that the store now shows the oldest batch that was cut.
func (o *Overlay) Committed() {
	batch := o.batch - uint64(len(o.cut))
	for _, key := range o.cut[0] {
		if c, _ := o.pending.Get(key); c.batch == batch {
			o.pending.Delete(key)
		}
	}
	o.cut = slices.Delete(o.cut, 0, 1)
}

// Get implements Reader.
func (o *Overlay) Get(key string) []byte {
	if c, ok := o.pending.Get(key); ok {
		return c.value
	}
	return o.base.Get(key)
}

// Ascend implements Reader.
func (o *Overlay) Ascend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		over := o.pending.Iter()
		ok := over.Seek(from)
		merge(o.base.Ascend(from, to), &over, ok, over.Next, 1, func(key string) bool { return key < to }, yield)
	}
}

// Descend implements Reader.
func (o *Overlay) Descend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		over := o.pending.Iter()
		var ok bool
		if over.Seek(to) {
			ok = over.Prev()
		} else {
			over = o.pending.Iter()
			ok = over.Last()
		}
		merge(o.base.Descend(from, to), &over, ok, over.Prev, -1, func(key string) bool { return key >= from }, yield)
	}
}

// merge yields both sources in one direction (1 or -1). Where both have a key, over decides.
func merge(base iter.Seq2[string, []byte], over *btree.MapIter[string, change], ok bool, step func() bool,
	direction int, inRange func(string) bool, yield func(string, []byte) bool,
) {
	emit := func() bool {
		key, c := over.Key(), over.Value()
		ok = step()
		return c.value == nil || yield(key, c.value)
	}
	for key, value := range base {
		hidden := false
		for ok && strings.Compare(over.Key(), key)*direction <= 0 {
			hidden = over.Key() == key
			if !emit() {
				return
			}
		}
		if !hidden && !yield(key, value) {
			return
		}
	}
	for ok && inRange(over.Key()) && emit() {
	}
}
