package expr

import "github.com/hashicorp/hcl/v2/hclsyntax"

// comprehension is a compiled for expression.
type comprehension struct {
	collection         func(*machine) val
	keySlot, valueSlot int
	keyed              bool                  // it has a symbol for the key
	filter             func(*machine) bool   // may be nil
	key                func(*machine) string // nil if it makes a list
	value              node
	group              bool
	line               int
}

func (c *compiler) forExpr(e *hclsyntax.ForExpr) node {
	f := &comprehension{
		collection: as(c, e.CollExpr, (*machine).open),
		keySlot:    c.newSlot(),
		valueSlot:  c.newSlot(),
		keyed:      e.KeyVar != "",
		group:      e.Group,
		line:       lineOf(e),
	}
	c.symbols = append(c.symbols, symbol{e.KeyVar, f.keySlot}, symbol{e.ValVar, f.valueSlot})
	defer func() { c.symbols = c.symbols[:len(c.symbols)-2] }()
	f.value = c.compile(e.ValExpr)
	if e.CondExpr != nil {
		f.filter = as(c, e.CondExpr, (*machine).bool)
	}
	if e.KeyExpr == nil {
		return f.list
	}
	f.key = as(c, e.KeyExpr, (*machine).string)
	return f.object
}

// each binds the symbols to each entry that passes the filter, and calls body.
func (f *comprehension) each(m *machine, body func()) {
	visit := func(key, element val) {
		m.spend(1)
		m.slots[f.keySlot], m.slots[f.valueSlot] = key, element
		if f.filter == nil || f.filter(m) {
			body()
		}
	}
	switch collection := f.collection(m).(type) {
	case list:
		var key val
		for i, element := range collection {
			if f.keyed {
				key = int64(i)
			}
			visit(key, element)
		}
	case set:
		for _, element := range collection {
			visit(element, element)
		}
	case object:
		for _, member := range collection {
			visit(member.key, member.val)
		}
	default:
		m.mismatch("a list or an object to iterate over", collection)
	}
}

func (f *comprehension) list(m *machine) val {
	result := list{}
	f.each(m, func() {
		m.allocate(1, elementBytes)
		result = append(result, f.value(m))
	})
	return result
}

func (f *comprehension) object(m *machine) val {
	var members []member
	f.each(m, func() {
		m.allocate(1, memberBytes)
		members = append(members, member{f.key(m), f.value(m)})
	})
	m.line = f.line
	if f.group {
		return m.groupByKey(members)
	}
	m.sortMembers(members)
	for i := 1; i < len(members); i++ {
		if members[i].key == members[i-1].key {
			m.fail(`two items have the key %s; put "..." after the value to group them`, quoted(members[i].key))
		}
	}
	return object(members)
}

// groupByKey returns an object that has, for each key, the list of its values in their order.
func (m *machine) groupByKey(members []member) object {
	m.sortMembers(members)
	values := m.newList(len(members))
	groups, start := object{}, 0
	for i, entry := range members {
		values = append(values, entry.val)
		if end := i + 1; end == len(members) || members[end].key != entry.key {
			m.allocate(1, memberBytes)
			groups, start = append(groups, member{entry.key, values[start:end:end]}), end
		}
	}
	return groups
}

func (c *compiler) splat(e *hclsyntax.SplatExpr) node {
	slot := c.newSlot()
	c.splats[e.Item] = slot
	source, each := c.compile(e.Source), c.compile(e.Each)
	return func(m *machine) val {
		v := source(m)
		if v == (blind{}) {
			return v
		}
		elements := list{v}
		if isNull(v) {
			elements = nil
		} else if isList(v) {
			elements = m.list(v)
		}
		return m.mapList(elements, func(element val) val {
			m.slots[slot] = element
			return each(m)
		})
	}
}

func isList(v val) bool {
	switch v := v.(type) {
	case list, set:
		return true
	case *raw:
		return v.text[0] == '['
	}
	return false
}

func (m *machine) mapList(elements list, f func(val) val) list {
	result := m.newList(len(elements))
	for _, element := range elements {
		result = append(result, f(element))
	}
	return result
}
