package wire

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"unsafe"
)

// The major types and simple values of CBOR.
const (
	majorUint     = 0 << 5
	majorNegative = 1 << 5
	majorBytes    = 2 << 5
	majorText     = 3 << 5
	majorArray    = 4 << 5
	majorMap      = 5 << 5
	simpleFalse   = 0xf4
	simpleTrue    = 0xf5
	simpleNull    = 0xf6
)

func appendHead(out []byte, major byte, n uint64) []byte {
	switch {
	case n < 24:
		return append(out, major|byte(n))
	case n <= math.MaxUint8:
		return append(out, major|24, byte(n))
	case n <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, major|25), uint16(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(out, major|27), n)
}

func appendText(out []byte, text string) []byte {
	return append(appendHead(out, majorText, uint64(len(text))), text...)
}

func appendBytes(out []byte, data json.RawMessage) []byte {
	if data == nil {
		return append(out, simpleNull)
	}
	return append(appendHead(out, majorBytes, uint64(len(data))), data...)
}

func appendMap[V any](out []byte, m map[string]V, appendValue func([]byte, V) []byte) []byte {
	keys := make([]string, 0, 8)
	for key := range m {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	out = appendHead(out, majorMap, uint64(len(keys)))
	for _, key := range keys {
		out = appendValue(appendText(out, key), m[key])
	}
	return out
}

func (s *shape) write(out []byte, p unsafe.Pointer) []byte {
	switch s.kind {
	case kindBool:
		return append(out, simpleFalse+byte(s.uint(p)))
	case kindUint:
		return appendHead(out, majorUint, s.uint(p))
	case kindInt:
		if n := s.int(p); n < 0 {
			return appendHead(out, majorNegative, uint64(^n))
		}
		return appendHead(out, majorUint, s.uint(p))
	case kindString:
		return appendText(out, *(*string)(p))
	case kindBytes:
		return appendBytes(out, *(*json.RawMessage)(p))
	case kindStruct:
		return s.writeStruct(out, p)
	case kindTuple:
		out = appendHead(out, majorArray, uint64(len(s.fields)))
		for i := range s.fields {
			out = s.fields[i].write(out, unsafe.Add(p, s.fields[i].offset))
		}
		return out
	default:
		if s.zero(p) {
			return append(out, simpleNull)
		}
		return s.writeReferent(out, p)
	}
}

func (s *shape) writeReferent(out []byte, p unsafe.Pointer) []byte {
	switch s.kind {
	case kindValues:
		return appendMap(out, *(*map[string]json.RawMessage)(p), appendBytes)
	case kindNames:
		return appendMap(out, *(*map[string]string)(p), appendText)
	case kindPointer:
		return s.elem.write(out, *(*unsafe.Pointer)(p))
	default:
		slice := (*sliceHeader)(p)
		out = appendHead(out, majorArray, uint64(slice.len))
		for i := range uintptr(slice.len) {
			out = s.elem.write(out, unsafe.Add(slice.data, i*s.elem.size))
		}
		return out
	}
}

// writeStruct leaves one byte for the count, which is nearly always enough.
func (s *shape) writeStruct(out []byte, p unsafe.Pointer) []byte {
	head, count := len(out), uint64(0)
	out = append(out, 0)
	for i := range s.fields {
		if f := &s.fields[i]; !f.omitted(unsafe.Add(p, f.offset)) {
			out = f.write(appendHead(out, majorUint, f.number), unsafe.Add(p, f.offset))
			count++
		}
	}
	if count < 24 {
		out[head] = majorMap | byte(count)
		return out
	}
	return slices.Replace(out, head, head+1, appendHead(nil, majorMap, count)...)
}
