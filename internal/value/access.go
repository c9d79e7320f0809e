package value

import (
	"encoding/json"
	"iter"
	"slices"
)

// Field returns the member of an object with that name: of duplicates, the last. It shares v's memory.
func Field(v json.RawMessage, name string) (json.RawMessage, bool) {
	var found json.RawMessage
	c, _ := enter(v, '{')
	for key, member := c.nextMember(); key != nil; key, member = c.nextMember() {
		if spells(key, name) {
			found = member
		}
	}
	return found, found != nil
}

// Members returns the members of an object in their order; false if v is no object. A repeated key appears
// once, in its first place, with its last value. The values share v's memory.
func Members(v json.RawMessage) ([]Member, bool) {
	if first(v) != '{' {
		return nil, false
	}
	var members []Member
	place := map[string]int{}
	for key, member := range EachMember(v) {
		if i, seen := place[key]; seen {
			members[i].Value = member
			continue
		}
		place[key] = len(members)
		members = append(members, Member{key, member})
	}
	return members, true
}

// Elements returns the elements of a list; false if v is no list. They share v's memory.
func Elements(v json.RawMessage) ([]json.RawMessage, bool) {
	return slices.Collect(EachElement(v)), first(v) == '['
}

// EachMember yields the members of an object as written, repeated keys included.
func EachMember(v json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		c, _ := enter(v, '{')
		for key, member := c.nextMember(); key != nil && yield(unquote(key), member); {
			key, member = c.nextMember()
		}
	}
}

// EachElement yields the elements of a list.
func EachElement(v json.RawMessage) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		c, _ := enter(v, '[')
		for element := c.next(); element != nil && yield(element); {
			element = c.next()
		}
	}
}

// Project returns a copy of an object with only the members that keep accepts. Any other value is returned as it is.
func Project(v json.RawMessage, keep func(key string) bool) json.RawMessage {
	c, ok := enter(v, '{')
	if !ok {
		return v
	}
	out := append(make([]byte, 0, min(len(v), 256)), '{')
	for key, member := c.nextMember(); key != nil; key, member = c.nextMember() {
		if !keep(unquote(key)) {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(append(out, key...), ':'), member...)
	}
	return append(out, '}')
}
