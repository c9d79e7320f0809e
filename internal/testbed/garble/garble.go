// Package garble spoils encoded records for tests, mostly in ways that leave them decodable.
package garble

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// absent stands for the removal of a field.
type absent struct{}

var (
	// long is more than a key of a store may be.
	long = strings.Repeat("1.1/", 10<<10)

	numbers = []any{uint64(0), uint64(1), uint64(2), uint64(6), uint64(11), uint64(15), uint64(17), uint64(18), uint64(19), uint64(20),
		uint64(math.MaxInt32), uint64(math.MaxInt64), uint64(math.MaxUint64), int64(-1)}
	texts = []any{"", "x", "\x00", "\xff", "1.", "1.0/", "1.99/", long}
	blobs = []any{[]byte{}, []byte("{"), []byte{0xa0}, []byte{0xf6}}
	lists = []any{[]any{}, []any{nil}, []any{map[any]any{}}}
)

// Shapes returns what is no record of any kind, or an empty one.
func Shapes() [][]byte {
	return [][]byte{
		{}, {0xa0}, {0x80}, {0xf6}, {0x01}, {0x60}, {0xff}, {0xa1, 0x01}, {0x81, 0xf6}, {0xa1, 0x01, 0xf6}, {0xa1, 0x01, 0xa0}, {0xa1, 0x01, 0x81, 0xf6},
		{0x9a, 0x7f, 0xff, 0xff, 0xff}, {0xba, 0x7f, 0xff, 0xff, 0xff}, {0x5b, 0, 0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, // claimed lengths
		slices.Repeat([]byte{0x81}, 2000), wire.Encode(long),
	}
}

// Fields yields the record with one field removed or replaced, in each of a fixed list of ways.
func Fields(record []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, spoil := range ways(record) {
			if !yield(spoil()) {
				return
			}
		}
	}
}

// Field returns one of Fields, or for the choice 0 the record.
func Field(record []byte, choice uint32) []byte {
	if all := ways(record); choice != 0 && len(all) > 0 {
		return all[choice%uint32(len(all))]()
	}
	return record
}

func ways(record []byte) (all []func() []byte) {
	var root any
	if wire.Decode(record, &root) != nil {
		return nil
	}
	walk(root, func(v any) any { return v }, func(spoilt func() any) {
		all = append(all, func() []byte { return wire.Encode(spoilt()) })
	})
	return all
}

// walk offers each way to spoil v or a part of it. Whole returns the record with something in v's place.
func walk(v any, whole func(any) any, offer func(func() any)) {
	var others []any
	switch v := v.(type) {
	case uint64, int64:
		others = numbers
	case string:
		others = texts
	case []byte:
		others = blobs
	case []any:
		others = lists
		for i := range min(len(v), 2) {
			walk(v[i], func(element any) any {
				if element == (absent{}) {
					return whole(slices.Delete(slices.Clone(v), i, i+1))
				}
				return whole(slices.Replace(slices.Clone(v), i, i+1, element))
			}, offer)
		}
	case map[any]any:
		others = []any{map[any]any{}, nil}
		for _, key := range slices.SortedFunc(maps.Keys(v), func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
			walk(v[key], func(field any) any {
				changed := maps.Clone(v)
				if changed[key] = field; field == (absent{}) {
					delete(changed, key)
				}
				return whole(changed)
			}, offer)
		}
	}
	for _, other := range append(slices.Clip(others), absent{}) {
		offer(func() any { return whole(other) })
	}
}
