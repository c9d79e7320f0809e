package expr

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/value"
)

// result returns v as JSON within the limits of a value.
func (m *machine) result(v val) json.RawMessage {
	var text json.RawMessage
	if r, ok := v.(*raw); ok {
		text = slices.Clip(r.text)
		m.read(len(text))
	} else {
		text = m.encode(make([]byte, 0, 128), v, false)
	}
	refuse(value.Check(text))
	return text
}

func (m *machine) resultString(v val) string {
	s := m.string(v)
	refuse(value.CheckSize(len(s)))
	return s
}

func refuse(tooLarge error) {
	if tooLarge != nil {
		panic(fatal{tooLarge})
	}
}

// encode appends v as JSON. With normal set, raw parts too get sorted keys and plain escapes; their numbers stay.
// The size is checked as it grows, because lists that share their elements can stand for an enormous text.
func (m *machine) encode(out []byte, v val, normal bool) []byte {
	switch v := v.(type) {
	case nil, blind:
		out = append(out, value.Null...)
	case *raw:
		if c := v.text[0]; normal && (c == '{' || c == '[' || c == '"') {
			return m.encode(out, m.open(v), normal)
		}
		m.read(len(v.text))
		refuse(value.CheckSize(len(out) + len(v.text)))
		out = append(out, v.text...)
	case bool:
		out = strconv.AppendBool(out, v)
	case int64:
		out = strconv.AppendInt(out, v, 10)
	case string:
		out = m.encodeString(out, v)
	case list, set:
		out = append(out, '[')
		for i, element := range m.list(v) {
			out = m.encode(separate(out, i), element, normal)
		}
		out = append(out, ']')
	case object:
		out = append(out, '{')
		for i, member := range v {
			out = append(m.encodeString(separate(out, i), member.key), ':')
			out = m.encode(out, member.val, normal)
		}
		out = append(out, '}')
	default:
		out = append(out, m.formatNumber(v)...)
	}
	m.spend(1)
	refuse(value.CheckSize(len(out)))
	return out
}

func (m *machine) encodeString(out []byte, s string) []byte {
	refuse(value.CheckSize(len(out) + len(s)))
	m.spend(len(s) / 16)
	return value.AppendString(slices.Grow(out, len(s)+2), s)
}

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}
