package expr

import (
	"bytes"
	"encoding/json"
	"math/bits"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/value"
)

// val is a value during evaluation. Opened, it is nil, bool, string, a number (int64 if it fits, else *big.Rat),
// list, set or object. Until something computes on it, it may also be *raw or blind.
type val any

type (
	list   []val
	set    []val    // sorted, without repeats
	object []member // sorted by key, without repeats
	blind  struct{} // null, as is everything inside it
)

type member struct {
	key string
	val val
}

// raw is JSON that reaches the result untouched if it is only passed along.
type raw struct {
	text    json.RawMessage // not empty, and without white space around it
	opened  val
	scanned bool // a member was looked for in text
}

const rawBytes = 48

func newRaw(text json.RawMessage) *raw {
	if text = bytes.TrimSpace(text); len(text) == 0 {
		text = value.Null
	}
	return &raw{text: text}
}

// open returns v with its outermost level decoded.
func (m *machine) open(v val) val {
	switch v := v.(type) {
	case blind:
		return nil
	case *raw:
		if v.opened == nil {
			v.opened = m.decode(v.text)
		}
		return v.opened
	}
	return v
}

func (m *machine) decode(text json.RawMessage) val {
	m.read(len(text))
	switch text[0] {
	case 'n':
		return nil
	case 't', 'f':
		return text[0] == 't'
	case '"':
		m.allocate(len(text), 1)
		if bytes.IndexByte(text, '\\') >= 0 {
			m.spend(len(text) / 8)
		}
		s, _ := value.Text(text)
		return s
	case '[':
		elements := list{}
		for element := range value.EachElement(text) {
			m.allocate(1, elementBytes+rawBytes)
			elements = append(elements, &raw{text: element})
		}
		return elements
	case '{':
		var members []member
		for key, element := range value.EachMember(text) {
			m.allocate(1, memberBytes+rawBytes+len(key))
			members = append(members, member{key, &raw{text: element}})
		}
		return m.newObject(members)
	}
	return m.parseNumber(string(text))
}

// newObject takes over members. Of a repeated key the last stays.
func (m *machine) newObject(members []member) object {
	slices.Reverse(members)
	m.sortMembers(members)
	return slices.CompactFunc(members, func(a, b member) bool { return a.key == b.key })
}

func (m *machine) sortMembers(members []member) {
	m.spend(len(members) * bits.Len(uint(len(members))) / 4) // a stable sort moves more than it compares
	slices.SortStableFunc(members, func(a, b member) int { return m.compareStrings(a.key, b.key) })
}

func (m *machine) compareStrings(a, b string) int {
	m.read(min(len(a), len(b)) / 4)
	return strings.Compare(a, b)
}

func (o object) find(key string) (val, bool) {
	i, ok := slices.BinarySearchFunc(o, key, func(m member, key string) int { return strings.Compare(m.key, key) })
	if !ok {
		return nil, false
	}
	return o[i].val, true
}

func isNull(v val) bool {
	switch v := v.(type) {
	case nil, blind:
		return true
	case *raw:
		return v.text[0] == 'n'
	}
	return false
}

// describe names the type of v for an error message.
func describe(v val) string {
	switch v := v.(type) {
	case nil, blind:
		return "null"
	case *raw:
		return value.Describe(v.text)
	case bool:
		return "a bool"
	case string:
		return "a string"
	case list:
		return "a list"
	case set:
		return "a set"
	case object:
		return "an object"
	}
	return "a number"
}
