package wire

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"unsafe"
)

// plainNesting is how deep a reader goes before it leaves the input to the library.
const plainNesting = 64

// reader takes what a shape writes. Its methods report false on anything else, without saying why.
type reader struct {
	data  []byte
	depth int
	// A value of more than this many bytes stays where it is, if that is not 0.
	shareAbove int
}

func (r *reader) head(major byte) (n uint64, ok bool) {
	if len(r.data) == 0 || r.data[0]&0xe0 != major {
		return 0, false
	}
	n, r.data = uint64(r.data[0]&0x1f), r.data[1:]
	if n < 24 {
		return n, true
	}
	size := 1 << (n - 24)
	if n > 27 || len(r.data) < size {
		return 0, false
	}
	n = 0
	for _, b := range r.data[:size] {
		n = n<<8 | uint64(b)
	}
	r.data = r.data[size:]
	return n, true
}

// length is a head that counts things of at least one byte each.
func (r *reader) length(major byte) (int, bool) {
	n, ok := r.head(major)
	return int(n), ok && n <= uint64(len(r.data))
}

func (r *reader) span(major byte) (span []byte, ok bool) {
	n, ok := r.length(major)
	if ok {
		span, r.data = r.data[:n], r.data[n:]
	}
	return span, ok
}

func (r *reader) simple(value byte) bool {
	found := len(r.data) > 0 && r.data[0] == value
	if found {
		r.data = r.data[1:]
	}
	return found
}

func (r *reader) text() (string, bool) {
	span, ok := r.span(majorText)
	return string(span), ok
}

func (r *reader) bytes() (json.RawMessage, bool) {
	if r.simple(simpleNull) {
		return nil, true
	}
	span, ok := r.span(majorBytes)
	if r.shareAbove == 0 || len(span) <= r.shareAbove {
		span = append([]byte{}, span...)
	}
	return slices.Clip(span), ok
}

func readMap[V any](r *reader, into *map[string]V, readValue func(*reader) (V, bool)) bool {
	n, ok := r.length(majorMap)
	m := map[string]V{}
	for ; ok && n > 0; n-- {
		var key string
		if key, ok = r.text(); ok {
			m[key], ok = readValue(r)
		}
	}
	if ok {
		*into = m
	}
	return ok
}

func (r *reader) read(s *shape, p unsafe.Pointer) (ok bool) {
	switch s.kind {
	case kindBool:
		set := r.simple(simpleTrue)
		if ok = set || r.simple(simpleFalse); ok {
			*(*bool)(p) = set
		}
	case kindInt, kindUint:
		ok = r.readNumber(s, p)
	case kindString:
		var text string
		if text, ok = r.text(); ok {
			*(*string)(p) = text
		}
	case kindBytes:
		var data json.RawMessage
		if data, ok = r.bytes(); ok {
			*(*json.RawMessage)(p) = data
		}
	case kindStruct, kindTuple:
		if r.depth++; r.depth < plainNesting {
			ok = r.readFields(s, p)
		}
		r.depth--
	default: // the library reads into what is there already
		ok = s.zero(p) && (r.simple(simpleNull) || r.readReferent(s, p))
	}
	return ok
}

func (r *reader) readNumber(s *shape, p unsafe.Pointer) bool {
	major, most := byte(majorUint), uint64(math.MaxUint64)>>(64-8*s.size)
	if s.kind == kindInt {
		if most >>= 1; len(r.data) > 0 && r.data[0]&0xe0 == majorNegative {
			major = majorNegative
		}
	}
	n, ok := r.head(major)
	if !ok || n > most {
		return false
	}
	if major == majorNegative {
		n = ^n
	}
	switch s.size {
	case 1:
		*(*uint8)(p) = uint8(n)
	case 4:
		*(*uint32)(p) = uint32(n)
	default:
		*(*uint64)(p) = n
	}
	return true
}

func (r *reader) readFields(s *shape, p unsafe.Pointer) bool {
	fields := s.fields
	if s.kind == kindTuple {
		n, ok := r.length(majorArray)
		for ok = ok && n == len(fields); ok && len(fields) > 0; fields = fields[1:] {
			ok = r.read(fields[0].shape, unsafe.Add(p, fields[0].offset))
		}
		return ok
	}
	n, ok := r.length(majorMap)
	for ; ok && n > 0; n, fields = n-1, fields[1:] {
		number, numbered := r.head(majorUint)
		for len(fields) > 0 && fields[0].number < number {
			fields = fields[1:]
		}
		if !numbered || len(fields) == 0 || fields[0].number != number {
			return false
		}
		ok = r.read(fields[0].shape, unsafe.Add(p, fields[0].offset))
	}
	return ok
}

// readReferent keeps nothing of a failed read, so that the library begins where this did.
func (r *reader) readReferent(s *shape, p unsafe.Pointer) bool {
	switch s.kind {
	case kindValues:
		return readMap(r, (*map[string]json.RawMessage)(p), (*reader).bytes)
	case kindNames:
		return readMap(r, (*map[string]string)(p), (*reader).text)
	case kindPointer:
		referent := reflect.New(s.elem.typ).UnsafePointer()
		ok := r.read(s.elem, referent)
		if ok {
			*(*unsafe.Pointer)(p) = referent
		}
		return ok
	default:
		n, ok := r.length(majorArray)
		if !ok || n > maxPlainElements {
			return false
		}
		elements := reflect.MakeSlice(s.typ, n, n).UnsafePointer()
		for i := range uintptr(n) {
			if !r.read(s.elem, unsafe.Add(elements, i*s.elem.size)) {
				return false
			}
		}
		*(*sliceHeader)(p) = sliceHeader{elements, n, n}
		return true
	}
}

// maxPlainElements bounds what a false count can make a reader allocate.
const maxPlainElements = 4096
