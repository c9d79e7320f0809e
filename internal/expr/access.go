package expr

import (
	"fmt"

	"github.com/osiris-hdb/osiris/internal/value"
)

// smallObject is the size up to which scanning an object's text again is as cheap as opening it.
const smallObject = 512

// variable looks a name up once per evaluation, so that what is opened of it stays open.
func (m *machine) variable(name string, slot int) val {
	m.spend(1)
	switch {
	case m.slots[slot] != nil:
		return m.slots[slot]
	case name == m.env.Blind:
		return blind{}
	case m.env.Lookup != nil:
		if text, ok := m.env.Lookup(name); ok {
			m.slots[slot] = newRaw(text)
			return m.slots[slot]
		}
	}
	m.fail("there is no variable %s here", quoted(name))
	return nil
}

// index is both v[key] and v.key.
func (m *machine) index(v, key val) val {
	m.spend(1)
	switch {
	case v == blind{}:
		return v
	case isNull(key):
		m.fail("an index must not be null")
	case isObject(v):
		name := m.string(key)
		found, ok := m.member(v, name)
		if !ok {
			m.fail("the object has no attribute %s%s", quoted(name), nearestKey{v, name})
		}
		return found
	}
	elements, ok := m.open(v).(list)
	if name, named := m.open(key).(string); named && (!ok || !isDigits(name)) {
		m.fail("cannot read the attribute %s of %s", quoted(name), describe(v))
	}
	if !ok {
		m.fail("cannot index %s", describe(v))
	}
	i := m.int(key)
	if i < 0 || i >= len(elements) {
		m.fail("index %d is out of range for a list of length %d", i, len(elements))
	}
	return elements[i]
}

func isObject(v val) bool {
	if r, ok := v.(*raw); ok {
		return r.text[0] == '{'
	}
	_, ok := v.(object)
	return ok
}

// member scans raw text for the first access, which allocates next to nothing. It opens a large object for the
// second, so that many accesses do not scan it many times.
func (m *machine) member(v val, name string) (val, bool) {
	if r, ok := v.(*raw); ok && isObject(r) && r.opened == nil && (!r.scanned || len(r.text) <= smallObject) {
		r.scanned = true
		m.read(len(r.text))
		if text, ok := value.Field(r.text, name); ok {
			m.allocate(1, rawBytes)
			return &raw{text: text}, true
		}
		if isASCII(name) {
			return nil, false
		}
	}
	members := m.object(v)
	if found, ok := members.find(name); ok || isASCII(name) {
		return found, ok
	}
	name = m.composed(name)
	m.spend(len(members))
	for _, candidate := range members {
		if m.composed(candidate.key) == name {
			return candidate.val, true
		}
	}
	return nil, false
}

// nearestKey prints a hint for a missing attribute. The search is left until the failure is reported.
type nearestKey struct {
	object val
	given  string
}

func (n nearestKey) String() string {
	const most = 200
	var keys []string
	switch o := n.object.(type) {
	case object:
		for _, member := range o[:min(len(o), most)] {
			keys = append(keys, member.key)
		}
	case *raw:
		for key := range value.EachMember(o.text) {
			if keys = append(keys, key); len(keys) == most {
				break
			}
		}
	}
	return didYouMean(n.given, keys)
}

func didYouMean(given string, known []string) string {
	if nearest := Suggest(given, known); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
