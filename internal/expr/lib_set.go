package expr

import (
	"cmp"
	"slices"
)

var setFunctions = map[string]builtin{
	"distinct":        {1, 1, distinct},
	"setunion":        {1, many, func(m *machine, a list) val { return m.newSet(m.concat(a)) }},
	"setintersection": {1, many, func(m *machine, a list) val { return m.sieve(a[0], a[1:], true) }},
	"setsubtract":     {2, 2, func(m *machine, a list) val { return m.sieve(a[0], a[1:], false) }},
	"setproduct":      {2, many, setProduct},
	"matchkeys":       {3, 3, matchKeys},
}

func (m *machine) newSet(v val) set {
	if s, ok := v.(set); ok {
		return s
	}
	elements := m.unify(m.list(v))
	slices.SortFunc(elements, m.compare)
	return set(slices.CompactFunc(elements, m.equal))
}

func (m *machine) inSet(s set, v val) bool {
	_, found := slices.BinarySearchFunc(s, v, m.compare)
	return found
}

// sieve returns the elements of first that are in all of the others, or in none of them.
func (m *machine) sieve(first val, others list, inside bool) set {
	kept := m.concat(list{m.newSet(first)})
	for _, other := range others {
		s := m.newSet(other)
		m.spend(len(kept))
		kept = slices.DeleteFunc(kept, func(v val) bool { return m.inSet(s, v) != inside })
	}
	return set(kept)
}

// distinct finds repeats by sorting positions, and keeps the first of each in its place.
func distinct(m *machine, args list) val {
	elements := m.list(args[0])
	result := m.newList(len(elements))
	positions := make([]int, len(elements))
	for i := range positions {
		positions[i] = i
	}
	slices.SortFunc(positions, func(i, j int) int { return cmp.Or(m.compare(elements[i], elements[j]), i-j) })
	positions = slices.CompactFunc(positions, func(i, j int) bool { return m.equal(elements[i], elements[j]) })
	slices.Sort(positions)
	for _, i := range positions {
		result = append(result, elements[i])
	}
	return result
}

func setProduct(m *machine, args list) val {
	count := int64(1)
	for _, arg := range args {
		count = min(count*int64(len(m.list(arg))), maxBytes)
	}
	m.allocate(int(count), 16*len(args))
	m.spend(int(count) * len(args))
	rows := m.newList(int(count))
	for i := range int(count) {
		row := make(list, len(args))
		for j, arg := range slices.Backward(args) {
			elements := m.list(arg)
			row[j], i = elements[i%len(elements)], i/len(elements)
		}
		rows = append(rows, row)
	}
	return rows
}

func matchKeys(m *machine, args list) val {
	values, keys, wanted := m.list(args[0]), m.list(args[1]), m.newSet(args[2])
	if len(keys) != len(values) {
		m.fail("there are %d keys for %d values", len(keys), len(values))
	}
	result := m.newList(len(values))
	for i, key := range keys {
		if m.inSet(wanted, key) {
			result = append(result, values[i])
		}
	}
	return result
}
