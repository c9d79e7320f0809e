package wire

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/fxamacker/cbor/v2"
)

// The records of a hop have some sixty fields, most of them empty, and the library's reflection over them
// was a fifth of a peer's work. So types that are made of plain kinds alone have a shape, by which they
// are read and written in place. The bytes are the library's, and it takes over for any other type, and
// for any input that is not as it would have written it.

type kind uint8

const (
	kindBool kind = iota
	kindInt
	kindUint
	kindString
	kindBytes
	kindPointer
	kindSlice
	kindStruct
	kindTuple // a struct that is written as an array
	kindValues
	kindNames
)

type shape struct {
	kind   kind
	typ    reflect.Type
	size   uintptr
	elem   *shape
	fields []field // by number
	opaque bool    // a struct with fields that are not written
}

type field struct {
	*shape
	number    uint64
	offset    uintptr
	omitEmpty bool
	omitZero  bool
}

// sliceHeader is the layout of any slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

var shapes sync.Map // by pointer type; nil for those that have none

// shapeOf returns the shape of what a pointer points to, and the pointer; or nil.
func shapeOf(record any) (*shape, unsafe.Pointer) {
	v := reflect.ValueOf(record)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return nil, nil
	}
	known, ok := shapes.Load(v.Type())
	if !ok {
		known, _ = shapes.LoadOrStore(v.Type(), compile(v.Type().Elem(), map[reflect.Type]*shape{}))
	}
	return known.(*shape), v.UnsafePointer()
}

var ownEncodings = []reflect.Type{
	reflect.TypeFor[cbor.Marshaler](), reflect.TypeFor[cbor.Unmarshaler](), reflect.TypeFor[encoding.BinaryMarshaler](),
	reflect.TypeFor[interface{ IsZero() bool }](),
}

func compile(t reflect.Type, begun map[reflect.Type]*shape) *shape {
	if s := begun[t]; s != nil {
		return s
	}
	if slices.ContainsFunc(ownEncodings, reflect.PointerTo(t).Implements) {
		return nil
	}
	s := &shape{typ: t, size: t.Size()}
	begun[t] = s
	switch k := t.Kind(); {
	case k == reflect.Bool:
		s.kind = kindBool
	case k == reflect.Int, k == reflect.Int64:
		s.kind = kindInt
	case k == reflect.Uint8, k == reflect.Uint32, k == reflect.Uint64:
		s.kind = kindUint
	case k == reflect.String:
		s.kind = kindString
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.kind = kindBytes
	case k == reflect.Pointer, k == reflect.Slice:
		if s.kind = kindSlice; k == reflect.Pointer {
			s.kind = kindPointer
		}
		if s.elem = compile(t.Elem(), begun); s.elem == nil {
			return nil
		}
	case t == reflect.TypeFor[map[string]json.RawMessage]():
		s.kind = kindValues
	case t == reflect.TypeFor[map[string]string]():
		s.kind = kindNames
	case k != reflect.Struct || !s.compileFields(begun):
		return nil
	}
	return s
}

func (s *shape) compileFields(begun map[reflect.Type]*shape) bool {
	s.kind = kindStruct
	for f := range s.typ.Fields() {
		tag := strings.Split(f.Tag.Get("cbor"), ",")
		number, unnumbered := strconv.ParseUint(tag[0], 10, 32)
		switch {
		case f.Name == "_" && slices.Contains(tag, "toarray"):
			s.kind = kindTuple
			continue
		case !f.Anonymous && (!f.IsExported() || tag[0] == "-"):
			s.opaque = true
			continue
		case f.Anonymous, s.kind == kindStruct && (unnumbered != nil || !slices.Contains(tag, "keyasint")):
			return false
		}
		compiled := field{compile(f.Type, begun), number, f.Offset, slices.Contains(tag, "omitempty"), slices.Contains(tag, "omitzero")}
		if compiled.shape == nil || compiled.omitZero && compiled.opaque {
			return false
		}
		s.fields = append(s.fields, compiled)
	}
	slices.SortStableFunc(s.fields, func(a, b field) int { return int(a.number) - int(b.number) })
	return true
}

func (s *shape) uint(p unsafe.Pointer) uint64 {
	switch s.size {
	case 1:
		return uint64(*(*uint8)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}

func (s *shape) int(p unsafe.Pointer) int64 {
	if s.size == 4 {
		return int64(*(*int32)(p))
	}
	return *(*int64)(p)
}

func (f *field) omitted(p unsafe.Pointer) bool {
	switch {
	case f.omitZero:
		return f.zero(p)
	case !f.omitEmpty:
		return false
	}
	switch f.kind {
	case kindBytes, kindSlice:
		return (*sliceHeader)(p).len == 0
	case kindValues:
		return len(*(*map[string]json.RawMessage)(p)) == 0
	case kindNames:
		return len(*(*map[string]string)(p)) == 0
	case kindStruct, kindTuple:
		return false
	default:
		return f.zero(p)
	}
}

func (s *shape) zero(p unsafe.Pointer) bool {
	switch s.kind {
	case kindBool, kindInt, kindUint:
		return s.uint(p) == 0
	case kindString:
		return *(*string)(p) == ""
	case kindStruct, kindTuple:
		for i := range s.fields {
			if f := &s.fields[i]; !f.zero(unsafe.Add(p, f.offset)) {
				return false
			}
		}
		return true
	default: // each begins with a pointer
		return *(*unsafe.Pointer)(p) == nil
	}
}
