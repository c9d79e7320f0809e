// Package wire encodes what Osiris stores and sends.
//
// Records are CBOR maps with numbered fields (`cbor:"1,keyasint,omitempty"`). A field's number is
// never reused and readers pass over numbers that they do not know, so a record can grow.
package wire

import (
	"bytes"
	"fmt"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

const (
	// StoreFormat is the version of a data folder's contents.
	StoreFormat = 1
	// Protocol is the version in the name of every protocol that peers speak.
	Protocol = 1
)

// Seat numbers a unit of durable execution state. The roster says which peer hosts it; 0 is none.
type Seat uint32

// mirroredBit lies within the three digits that an instance's id has for its home.
const mirroredBit = 1 << 14

// Mirrored reports whether the seat is one for instances with failover, and not a plain one.
func (s Seat) Mirrored() bool { return s&mirroredBit != 0 }

// Next returns the first number above s for a seat of that kind.
func (s Seat) Next(mirrored bool) Seat {
	if s++; s.Mirrored() != mirrored {
		return s&^(mirroredBit-1) + mirroredBit
	}
	return s
}

// maxNesting leaves room for 64 levels of blocks at several CBOR levels each.
const maxNesting = 1024

var (
	encoder = must(cbor.EncOptions{
		Sort: cbor.SortCoreDeterministic,
		Time: cbor.TimeRFC3339Nano,
		// Otherwise a pointer to a zero value would come back as nil.
		OmitEmpty: cbor.OmitEmptyGoValue,
	}.EncMode())
	decoder = must(cbor.DecOptions{
		MaxNestedLevels:  maxNesting,
		MaxArrayElements: math.MaxInt32,
		MaxMapPairs:      math.MaxInt32,
		// Messages quote programs' output, which need not be UTF-8.
		UTF8: cbor.UTF8DecodeInvalid,
	}.DecMode())
)

// Encode returns the same bytes for equal records. It panics on a type that has no encoding.
func Encode(record any) []byte {
	s, p := shapeOf(record)
	if s == nil {
		return must(encoder.Marshal(record))
	}
	scratch := scratches.Get().(*[scratchSize]byte)
	defer scratches.Put(scratch)
	out := s.write(scratch[:0], p)
	if cap(out) == scratchSize {
		return bytes.Clone(out)
	}
	return out
}

// scratchSize suits most records, which then take no more memory than they need.
const scratchSize = 4 << 10

var scratches = sync.Pool{New: func() any { return new([scratchSize]byte) }}

// Append is Encode onto the end of out.
func Append(out []byte, record any) []byte {
	if s, p := shapeOf(record); s != nil {
		return s.write(out, p)
	}
	return append(out, Encode(record)...)
}

// Decode fills record, which shares no memory with data afterwards.
func Decode(data []byte, record any) error { return decode(reader{data: data}, record) }

// Take is Decode for data that will never change. A value that is much of it is not copied.
func Take(data []byte, record any) error { return decode(sharing(data), record) }

// sharing lets a value keep no more than four times its size alive.
func sharing(data []byte) reader {
	return reader{data: data, shareAbove: max(cap(data)/4, scratchSize)}
}

func (r reader) readPlain(record any) bool {
	s, p := shapeOf(record)
	return s != nil && r.read(s, p) && len(r.data) == 0
}

func decode(r reader, record any) error {
	if r.readPlain(record) {
		return nil
	}
	if err := decoder.Unmarshal(r.data, record); err != nil {
		return fmt.Errorf("decode %T: %w", record, err)
	}
	return nil
}

// TakeFirst is Take for the first of several records, and returns the others. After an error those
// are nil, unless it is known where they begin.
func TakeFirst(data []byte, record any) (rest []byte, err error) {
	if s, p := shapeOf(record); s != nil {
		if r := sharing(data); r.read(s, p) {
			return r.data, nil
		}
	}
	var first cbor.RawMessage
	if rest, err = decoder.UnmarshalFirst(data, &first); err != nil {
		return nil, fmt.Errorf("decode %T: %w", record, err)
	}
	return rest, Decode(first, record)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
