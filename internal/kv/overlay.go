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
	base   Reader
	tables [256]*changes // by a key's first byte
	used   []*changes    // in key order
	bytes  int
}

// changes are the pending writes to one table; a nil value deletes. Most tables are only written
// and looked up, so the order of the keys is worked out when a scan first needs it.
type changes struct {
	table      byte
	filling    map[string][]byte
	committing map[string][]byte
	order      *btree.Set[string] // of the keys of both, or nil
}

// NewOverlay returns an overlay with no writes.
func NewOverlay(base Reader) *Overlay { return &Overlay{base: base} }

func (o *Overlay) table(key string) *changes {
	c := o.tables[key[0]]
	if c == nil {
		c = &changes{table: key[0], filling: map[string][]byte{}, committing: map[string][]byte{}}
		o.tables[c.table], o.used = c, append(o.used, c)
		slices.SortFunc(o.used, func(a, b *changes) int { return int(a.table) - int(b.table) })
	}
	return c
}

// Put sets a key. The overlay keeps value.
func (o *Overlay) Put(key string, value []byte) {
	c := o.table(key)
	if old, replaced := c.filling[key]; replaced {
		o.bytes -= len(old)
	} else if o.bytes += len(key); c.order != nil {
		c.order.Insert(key)
	}
	c.filling[key] = value
	o.bytes += len(value)
}

// Delete removes a key.
func (o *Overlay) Delete(key string) { o.Put(key, nil) }

// Bytes is the size of the writes since the last Cut.
func (o *Overlay) Bytes() int { return o.bytes }

// Cut returns the writes since the last Cut, one for each key, in key order. The batch before must
// be Committed.
func (o *Overlay) Cut() []Write {
	count := 0
	for _, c := range o.used {
		count += len(c.filling)
	}
	writes := make([]Write, 0, count)
	for _, c := range o.used {
		if len(c.committing) > 0 {
			panic("a batch was cut before the last one was committed")
		}
		first := len(writes)
		for key, value := range c.filling {
			writes = append(writes, Write{Key: key, Value: value})
		}
		slices.SortFunc(writes[first:], func(a, b Write) int { return strings.Compare(a.Key, b.Key) })
		c.filling, c.committing = c.committing, c.filling
	}
	o.bytes = 0
	return writes
}

// Committed says that the store now shows the batch that was cut.
func (o *Overlay) Committed() {
	const reusable = 1024 // a map keeps its size, and clearing it costs as much
	for _, c := range o.used {
		if len(c.committing) == 0 {
			continue
		}
		if c.order = nil; len(c.committing) > reusable {
			c.committing = map[string][]byte{}
		}
		clear(c.committing)
	}
}

// Get implements Reader.
func (o *Overlay) Get(key string) []byte {
	if value, changed := o.table(key).get(key); changed {
		return value
	}
	return o.base.Get(key)
}

// Keep is Get for a value that must outlast the view. Nobody may change it.
func (o *Overlay) Keep(key string) []byte {
	if value, changed := o.table(key).get(key); changed {
		return value
	}
	return slices.Clone(o.base.Get(key))
}

func (c *changes) get(key string) (value []byte, changed bool) {
	if value, changed = c.filling[key]; !changed {
		value, changed = c.committing[key]
	}
	return value, changed
}

func (c *changes) keys() btree.SetIter[string] {
	if c.order == nil {
		c.order = &btree.Set[string]{}
		for key := range c.committing {
			c.order.Insert(key)
		}
		for key := range c.filling {
			c.order.Insert(key)
		}
	}
	return c.order.Iter()
}

// Ascend implements Reader.
func (o *Overlay) Ascend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		c := o.table(from)
		keys := c.keys()
		ok := keys.Seek(from)
		c.merge(o.base.Ascend(from, to), &keys, ok, keys.Next, 1, func(key string) bool { return key < to }, yield)
	}
}

// Descend implements Reader.
func (o *Overlay) Descend(from, to string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		c := o.table(from)
		keys := c.keys()
		var ok bool
		if keys.Seek(to) {
			ok = keys.Prev()
		} else {
			keys = c.keys()
			ok = keys.Last()
		}
		c.merge(o.base.Descend(from, to), &keys, ok, keys.Prev, -1, func(key string) bool { return key >= from }, yield)
	}
}

// merge yields the store's entries and the changes in one direction (1 or -1).
func (c *changes) merge(base iter.Seq2[string, []byte], keys *btree.SetIter[string], ok bool, step func() bool,
	direction int, inRange func(string) bool, yield func(string, []byte) bool,
) {
	emit := func() bool {
		key := keys.Key()
		value, _ := c.get(key)
		ok = step()
		return value == nil || yield(key, value)
	}
	for key, value := range base {
		hidden := false
		for ok && strings.Compare(keys.Key(), key)*direction <= 0 {
			hidden = keys.Key() == key
			if !emit() {
				return
			}
		}
		if !hidden && !yield(key, value) {
			return
		}
	}
	for ok && inRange(keys.Key()) && emit() {
	}
}
