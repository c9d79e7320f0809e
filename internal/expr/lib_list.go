package expr

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/value"
)

// The collection functions are written here and not taken from cty, so that elements pass through unchanged and
// the work is counted.
var listFunctions = map[string]builtin{
	"length":       {1, 1, length},
	"concat":       {1, many, func(m *machine, a list) val { return m.concat(a) }},
	"flatten":      {1, 1, func(m *machine, a list) val { return m.flatten(list{}, m.list(a[0])) }},
	"contains":     {2, 2, func(m *machine, a list) val { return m.position(m.list(a[0]), a[1]) >= 0 }},
	"index":        {2, 2, indexOf},
	"element":      {2, 2, element},
	"slice":        {3, 3, slice},
	"chunklist":    {2, 2, chunkList},
	"reverse":      {1, 1, reverse},
	"sort":         {1, 1, sortStrings},
	"compact":      {1, 1, compact},
	"coalesce":     {1, many, coalesce},
	"coalescelist": {1, many, coalesceList},
	"one":          {1, 1, one},
	"alltrue":      {1, 1, func(m *machine, a list) val { return !m.hasTruth(a[0], false) }},
	"anytrue":      {1, 1, func(m *machine, a list) val { return m.hasTruth(a[0], true) }},
}

func length(m *machine, args list) val {
	if r, ok := args[0].(*raw); ok && isList(r) && r.opened == nil && !r.scanned {
		r.scanned = true
		m.read(len(r.text))
		count := 0
		for range value.EachElement(r.text) {
			count++
		}
		m.spend(count / 4)
		return int64(count)
	}
	switch v := m.open(args[0]).(type) {
	case string:
		return m.countCharacters(v)
	case object:
		return int64(len(v))
	case list, set:
		return int64(len(m.list(v)))
	}
	m.mismatch("a list, an object or a string", args[0])
	return nil
}

func (m *machine) concat(lists list) list {
	size := 0
	for _, l := range lists {
		size = min(size+len(m.list(l)), maxBytes)
	}
	result := m.newList(size)
	for _, l := range lists {
		result = append(result, m.list(l)...)
	}
	return result
}

func (m *machine) flatten(out, elements list) list {
	for _, element := range elements {
		if m.spend(1); isList(element) {
			out = m.flatten(out, m.list(element))
		} else {
			m.allocate(1, 2*elementBytes) // the list is copied as it grows
			out = append(out, element)
		}
	}
	return out
}

func (m *machine) position(elements list, wanted val) int {
	return slices.IndexFunc(elements, func(element val) bool {
		m.spend(1)
		return m.equal(element, wanted)
	})
}

func indexOf(m *machine, args list) val {
	i := m.position(m.list(args[0]), args[1])
	if i < 0 {
		m.fail("the list does not contain the value")
	}
	return int64(i)
}

// element wraps around at both ends.
func element(m *machine, args list) val {
	elements := m.list(args[0])
	n := len(elements)
	if n == 0 {
		m.fail("the list is empty")
	}
	return elements[(m.int(args[1])%n+n)%n]
}

func slice(m *machine, args list) val {
	elements, start, end := m.list(args[0]), m.int(args[1]), m.int(args[2])
	if start < 0 || start > end || end > len(elements) {
		m.fail("cannot take %d to %d from a list of length %d", start, end, len(elements))
	}
	return elements[start:end:end]
}

func chunkList(m *machine, args list) val {
	elements, size := m.list(args[0]), m.int(args[1])
	if size < 0 {
		m.fail("the size must not be negative")
	}
	if size == 0 {
		size = max(len(elements), 1)
	}
	chunks := m.newList(len(elements)/size + 1)
	for chunk := range slices.Chunk(elements, size) {
		chunks = append(chunks, chunk)
	}
	return chunks
}

func reverse(m *machine, args list) val {
	elements := m.concat(args)
	slices.Reverse(elements)
	return elements
}

func sortStrings(m *machine, args list) val {
	texts := m.mapList(m.list(args[0]), func(v val) val { return m.string(v) })
	slices.SortFunc(texts, func(a, b val) int { return m.compareStrings(a.(string), b.(string)) })
	return texts
}

// isBlank reports whether v is null or the empty string.
func isBlank(v val) bool {
	if r, ok := v.(*raw); ok && string(r.text) == `""` {
		return true
	}
	return isNull(v) || v == ""
}

func compact(m *machine, args list) val {
	return m.mapList(slices.DeleteFunc(m.concat(args), isBlank), func(v val) val { return m.string(v) })
}

func coalesce(m *machine, args list) val {
	for _, arg := range args {
		if !isBlank(arg) {
			return arg
		}
	}
	m.fail("every argument is null or an empty string")
	return nil
}

func coalesceList(m *machine, args list) val {
	for _, arg := range args {
		if !isNull(arg) && len(m.list(arg)) > 0 {
			return arg
		}
	}
	m.fail("every argument is null or an empty list")
	return nil
}

func one(m *machine, args list) val {
	elements := m.list(args[0])
	if len(elements) > 1 {
		m.fail("the list must have one element or none, but has %d", len(elements))
	}
	if len(elements) == 0 {
		return nil
	}
	return elements[0]
}

// hasTruth reports whether a list has an element of that truth. Null counts as false.
func (m *machine) hasTruth(elements val, truth bool) bool {
	return slices.ContainsFunc(m.list(elements), func(v val) bool {
		m.spend(1)
		return (!isNull(v) && m.bool(v)) == truth
	})
}
