package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/rdf"
)

// index finds, among the subrules that test the members of one other, those that a resource passes.
// It has a table for each property and operator.
type index struct {
	tables map[string]map[operator]table
	rest   map[*node]bool // with no constant to go by
}

// table holds subrules by their constant.
type table interface {
	set(constant string, n *node)
	remove(constant string) (empty bool)
	passed(value string, visit func(*node))
}

func newTable(op operator) table {
	switch op {
	case equal:
		return equations{}
	case contains:
		return substrings{}
	}
	return &ranges{op: op}
}

func indexable(t test) bool { return !t.other && t.op != unequal && t.op != within }

func (x *index) add(t test, n *node) {
	if !indexable(t) {
		put(&x.rest, n, true)
		return
	}
	tables := x.tables[t.property]
	if tables[t.op] == nil {
		put(&tables, t.op, newTable(t.op))
		put(&x.tables, t.property, tables)
	}
	tables[t.op].set(t.operand, n)
}

func (x *index) remove(t test, n *node) {
	if !indexable(t) {
		delete(x.rest, n)
	} else if tables := x.tables[t.property]; tables[t.op].remove(t.operand) {
		if delete(tables, t.op); len(tables) == 0 {
			delete(x.tables, t.property)
		}
	}
}

// passed may visit a subrule once for each value that passes it.
func (x *index) passed(r *rdf.Resource, visit func(*node)) {
	for n := range x.rest {
		if n.test.passes(r) {
			visit(n)
		}
	}
	if len(x.tables) == 0 {
		return
	}
	for _, t := range x.tables[itself] {
		t.passed(r.ID, visit)
	}
	for _, p := range r.Properties {
		for _, t := range x.tables[p.Name] {
			for _, v := range p.Values {
				t.passed(v.Text, visit)
			}
		}
	}
}

// equations has several subrules under one key if they spell a number differently.
type equations map[key][]*node

func (e equations) set(constant string, n *node) { e[keyOf(constant)] = append(e[keyOf(constant)], n) }

func (e equations) remove(constant string) bool {
	k := keyOf(constant)
	if e[k] = slices.DeleteFunc(e[k], func(n *node) bool { return n.test.operand == constant }); len(e[k]) == 0 {
		delete(e, k)
	}
	return len(e) == 0
}

func (e equations) passed(value string, visit func(*node)) {
	for _, n := range e[keyOf(value)] {
		visit(n)
	}
}

// substrings has constants by length, so that each window of a value is looked up once.
type substrings map[int]map[string]*node

func (s substrings) set(constant string, n *node) {
	group := s[len(constant)]
	put(&group, constant, n)
	s[len(constant)] = group
}

func (s substrings) remove(constant string) bool {
	if delete(s[len(constant)], constant); len(s[len(constant)]) == 0 {
		delete(s, len(constant))
	}
	return len(s) == 0
}

func (s substrings) passed(value string, visit func(*node)) {
	const few = 8 // searching for each of so many is quicker
	for length, group := range s {
		if len(group) <= few {
			for constant, n := range group {
				if strings.Contains(value, constant) {
					visit(n)
				}
			}
			continue
		}
		for i := 0; i+length <= len(value); i++ {
			if n := group[value[i:i+length]]; n != nil {
				visit(n)
			}
		}
	}
}

// ranges keeps constants in order. One that is a number is kept in two, since it is a text to a value that is not.
type ranges struct {
	op              operator
	numbers         *btree.BTreeG[bound]
	numerals, texts btree.Map[string, *node]
}

type bound struct {
	number
	node *node
	text string
}

func (r *ranges) set(constant string, n *node) {
	value, numeric := readNumber(constant)
	if !numeric {
		r.texts.Set(constant, n)
		return
	}
	if r.numbers == nil {
		r.numbers = btree.NewBTreeGOptions(func(a, b bound) bool {
			return cmp.Or(a.compare(b.number), strings.Compare(a.text, b.text)) < 0
		}, btree.Options{NoLocks: true})
	}
	r.numbers.Set(bound{value, n, constant})
	r.numerals.Set(constant, n)
}

func (r *ranges) remove(constant string) bool {
	if value, numeric := readNumber(constant); numeric {
		r.numbers.Delete(bound{number: value, text: constant})
		r.numerals.Delete(constant)
	} else {
		r.texts.Delete(constant)
	}
	return r.numerals.Len()+r.texts.Len() == 0
}

// passed begins at the end where the constants are easiest to pass, and stops at the first that is not.
func (r *ranges) passed(value string, visit func(*node)) {
	try := func(order int, n *node) bool {
		passes := r.op.accepts(order)
		if passes {
			visit(n)
		}
		return passes
	}
	rising := r.op == greater || r.op == atLeast
	walk := func(constants *btree.Map[string, *node]) {
		scan := constants.Reverse
		if rising {
			scan = constants.Scan
		}
		scan(func(constant string, n *node) bool { return try(strings.Compare(value, constant), n) })
	}
	walk(&r.texts)
	if amount, numeric := readNumber(value); !numeric {
		walk(&r.numerals)
	} else if r.numbers != nil {
		scan := r.numbers.Reverse
		if rising {
			scan = r.numbers.Scan
		}
		scan(func(b bound) bool { return try(amount.compare(b.number), b.node) })
	}
}

// put makes a map when it is first needed. Most subrules leave most of theirs empty.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// tally changes a count, and returns 1 if it has left zero, -1 if it has come to zero, and else 0.
func tally[K comparable](counts *map[K]int, key K, change int) int {
	before := (*counts)[key]
	if before+change == 0 {
		delete(*counts, key)
		return -1
	}
	put(counts, key, before+change)
	if before == 0 {
		return 1
	}
	return 0
}
