package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// truth is SQL's logic of three values, in which AND is the least and OR the greatest.
type truth int

const (
	no truth = iota
	maybe
	yes
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// Bind plans the query for the columns of each of its Tables. Its error is an *Error.
func (q *Query) Bind(tables [][]Column) (*Plan, error) {
	b := &binder{Query: q, tables: tables, plan: &Plan{}, found: map[*term]binding{}}
	width := 0
	for _, r := range q.from {
		b.plan.Stages = append(b.plan.Stages, Stage{Table: r.table, Width: len(tables[r.table]), Outer: r.outer})
		b.starts, width = append(b.starts, width), width+len(tables[r.table])
	}
	for _, f := range q.fields {
		b.project(f)
	}
	for i, r := range q.from {
		for _, t := range r.on {
			if r.outer {
				b.placeOuter(t, i)
			} else {
				b.place(t)
			}
		}
	}
	for _, t := range q.where {
		b.place(t)
	}
	if b.err != nil {
		return nil, b.err
	}
	return b.plan, q.checkJoins(func(c *term) int { return b.resolve(c).relation })
}

type binder struct {
	*Query
	tables [][]Column
	starts []int // of each relation in a joined row
	found  map[*term]binding
	plan   *Plan
	err    *Error // the first
}

// binding is where a column is.
type binding struct {
	relation int
	place    int // in a joined row
	domain   domain
}

func (b *binder) fail(err *Error) { b.err = cmp.Or(b.err, err) }

// sees reports whether a column, or a star, takes in a column of a relation. USING makes one column of two.
func (b *binder) sees(c *term, relation int, name string) bool {
	return c.relation == relation || c.relation == unknown && !slices.Contains(b.from[relation].using, strings.ToLower(name))
}

func (b *binder) resolve(c *term) binding {
	if known, ok := b.found[c]; ok {
		return known
	}
	var matches []binding
	var searched []string
	for i, r := range b.from[:c.scope] {
		if !b.sees(c, i, c.name) {
			continue
		}
		columns := b.tables[r.table]
		at := slices.IndexFunc(columns, func(other Column) bool { return other.Name == c.name })
		if at < 0 {
			at = slices.IndexFunc(columns, func(other Column) bool { return strings.EqualFold(other.Name, c.name) })
		}
		if searched = append(searched, b.Tables[r.table].String()); at >= 0 {
			matches = append(matches, binding{i, b.starts[i] + at, domainOf(columns[at].Type)})
		}
	}
	switch len(matches) {
	case 0:
		b.fail(errorAt(c.at, "there is no column %s in %s", c.name, strings.Join(searched, " or ")))
		return binding{}
	case 1:
	default:
		b.fail(errorAt(c.at, "the column %s is ambiguous; write %s.%[1]s or %[3]s.%[1]s",
			c.name, b.from[matches[0].relation].alias, b.from[matches[1].relation].alias))
	}
	b.found[c] = matches[0]
	return matches[0]
}

func (b *binder) project(f field) {
	add := func(name string, place int) {
		if slices.Contains(b.plan.Columns, name) {
			b.fail(twice(f.column.at, name))
		}
		label, _ := json.Marshal(name)
		b.plan.Columns, b.plan.output, b.plan.labels = append(b.plan.Columns, name), append(b.plan.output, place), append(b.plan.labels, label)
	}
	if f.name != "" {
		add(f.name, b.resolve(f.column).place)
		return
	}
	for i, r := range b.from {
		for at, c := range b.tables[r.table] {
			if b.sees(f.column, i, c.Name) {
				add(c.Name, b.starts[i]+at)
			}
		}
	}
}

// span returns the first and the last relation that a condition reads.
func (b *binder) span(t *term) (first, last int) {
	first = len(b.from)
	t.eachColumn(func(c *term) { first, last = min(first, b.resolve(c).relation), max(last, b.resolve(c).relation) })
	return min(first, last), last
}

// place puts a condition of WHERE, or of an inner join, at the first stage that has its columns.
func (b *binder) place(t *term) {
	first, last := b.span(t)
	switch s := &b.plan.Stages[last]; {
	case !s.Outer && first == last:
		s.Input = append(s.Input, b.condition(t, b.starts[last]))
	case !s.Outer && t.equates():
		b.addKey(t, last)
	default:
		s.Output = append(s.Output, b.condition(t, 0))
	}
}

// placeOuter places a condition of a left join, which removes no row of its left side.
func (b *binder) placeOuter(t *term, stage int) {
	first, last := b.span(t)
	switch s := &b.plan.Stages[stage]; {
	case last < stage:
		s.Gate = append(s.Gate, b.condition(t, 0))
	case first == stage:
		s.Input = append(s.Input, b.condition(t, b.starts[stage]))
	case t.equates(): // checkJoins refuses all else
		b.addKey(t, stage)
	}
}

func (b *binder) addKey(t *term, stage int) {
	left, right, s := b.resolve(t.operands[0]), b.resolve(t.operands[1]), &b.plan.Stages[stage]
	if left.relation == stage {
		left, right = right, left
	}
	common := max(left.domain, right.domain)
	s.Left, s.Right = append(s.Left, keyColumn{left.place, common}), append(s.Right, keyColumn{right.place - b.starts[stage], common})
}

// condition compiles a term for rows that begin at a place of the joined row.
func (b *binder) condition(t *term, start int) func(Row) truth {
	switch t.op {
	case column, literal:
		return b.condition(apply(not, t.at, comparison(t.at, equal, t, &term{op: literal, value: []byte("0")})), start)
	case compare:
		common := max(b.domain(t.operands[0]), b.domain(t.operands[1]))
		left, right := b.operand(t.operands[0], common, start), b.operand(t.operands[1], common, start)
		return func(row Row) truth {
			x, hasX := left(row)
			if y, hasY := right(row); hasX && hasY {
				return truthOf(t.accepts[x.compare(y)+1])
			}
			return maybe
		}
	case isNull, like:
		operand := b.operand(t.operands[0], texts, start)
		return func(row Row) truth {
			switch v, present := operand(row); {
			case t.op == isNull:
				return truthOf(!present)
			case present:
				return truthOf(t.matches(v.text))
			}
			return maybe
		}
	}
	var operands Filter
	for _, operand := range t.operands {
		operands = append(operands, b.condition(operand, start))
	}
	return func(row Row) truth {
		least, greatest := yes, no
		for _, operand := range operands {
			value := operand(row)
			least, greatest = min(least, value), max(greatest, value)
		}
		switch t.op {
		case and:
			return least
		case or:
			return greatest
		case not:
			return yes - least
		}
		return truthOf(least == yes)
	}
}

func (b *binder) domain(t *term) domain {
	switch {
	case t.op == column:
		return b.resolve(t).domain
	case t.value[0] == '"' || bytes.Equal(t.value, null):
		return texts
	}
	return numbers
}

func (b *binder) operand(t *term, d domain, start int) func(Row) (datum, bool) {
	if t.op == column {
		place := b.resolve(t).place - start
		return func(row Row) (datum, bool) { return d.read(row[place]) }
	}
	constant, ok := d.read(t.value)
	if !ok && !bytes.Equal(t.value, null) {
		expected := map[domain]string{numbers: "a number", instants: "a date or a time, such as '2030-01-31 12:00:00'"}[d]
		b.fail(errorAt(t.at, "%.40s is compared with a column that takes %s", textOf(t.value), expected))
	}
	return func(Row) (datum, bool) { return constant, ok }
}
