// Package query compiles the SQL of a view. Parse needs only the text, and Bind the tables' columns. It is pure.
package query

import (
	"fmt"
	"slices"
	"strings"
)

// Query is a SELECT that a view can keep up to date.
type Query struct {
	Text   string
	Tables []Table // each once, however often it is joined

	fields []field
	from   []relation
	where  []*term
}

// Table is a table that a query reads.
type Table struct {
	Source, Name string
	// Columns are the names that may be this table's, in lower case. All stands for every column.
	Columns []string
	All     bool
}

func (t Table) String() string { return t.Source + "." + t.Name }

// Error says what is wrong with a query, and where.
type Error struct {
	Offset  int // in bytes
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Message: fmt.Sprintf(format, args...)}
}

func unsupported(offset int, what string) *Error {
	return errorAt(offset, "a view cannot have %s, only columns, filters, and inner and left joins on equal columns", what)
}

// unknown is the relation of a column whose table only Bind can tell.
const unknown = -1

// relation is one entry of FROM.
type relation struct {
	table int // in Query.Tables
	alias string
	at    int
	outer bool
	on    []*term  // all must hold
	using []string // the columns that it shares with the relations before it
}

// field is one entry of the select list: a column, or with no name all those of a relation or of the query.
type field struct {
	column *term
	name   string
}

type operator int

const (
	column operator = iota
	literal
	and
	or
	not
	isNull
	isTrue
	like
	compare
)

// term is a node of a condition.
type term struct {
	op       operator
	at       int
	operands []*term

	name     string // of a column
	relation int    // of a column
	scope    int    // of a column: how many relations it can see
	value    []byte // of a literal, as JSON
	accepts  [3]bool
	matches  func(string) bool // of like
}

// The orders that a comparison accepts: less, equal and greater.
var (
	equal   = [3]bool{false, true, false}
	atLeast = [3]bool{false, true, true}
	atMost  = [3]bool{true, true, false}
)

func (t *term) eachColumn(visit func(*term)) {
	if t.op == column {
		visit(t)
	}
	for _, operand := range t.operands {
		operand.eachColumn(visit)
	}
}

// equates reports whether the term is an equation of two columns.
func (t *term) equates() bool {
	return t.op == compare && t.accepts == equal && t.operands[0].op == column && t.operands[1].op == column
}

// conjuncts splits a condition at its ANDs.
func (t *term) conjuncts() (all []*term) {
	if t.op != and {
		return []*term{t}
	}
	for _, operand := range t.operands {
		all = append(all, operand.conjuncts()...)
	}
	return all
}

// want notes that the query reads a column, or with no name all columns.
func (q *Query) want(c *term) {
	for i, r := range q.from[:c.scope] {
		if c.relation != i && c.relation != unknown {
			continue
		}
		if table, name := &q.Tables[r.table], strings.ToLower(c.name); name == "" {
			table.All = true
		} else if !slices.Contains(table.Columns, name) {
			table.Columns = append(table.Columns, name)
		}
	}
}

// checkJoins refuses a join that no index can serve. RelationOf may give unknown, which gets the benefit of the doubt.
func (q *Query) checkJoins(relationOf func(*term) int) error {
	filters := slices.Clone(q.where)
	for _, r := range q.from {
		if !r.outer {
			filters = append(filters, r.on...)
		}
	}
	for i, r := range q.from {
		links := func(a, b *term) bool {
			return relationOf(a) < i && (relationOf(b) == i || relationOf(b) == unknown)
		}
		isKey := func(t *term) bool {
			return t.equates() && (links(t.operands[0], t.operands[1]) || links(t.operands[1], t.operands[0]))
		}
		conditions := filters
		if r.outer {
			conditions = r.on
		}
		if i > 0 && !slices.ContainsFunc(conditions, isKey) {
			return errorAt(r.at, "a view cannot have a CROSS JOIN, or a join without an equation: "+
				"join %s ON one of its columns = a column of a table before it", r.alias)
		}
		for _, t := range r.on {
			var own, earlier bool
			t.eachColumn(func(c *term) {
				own, earlier = own || relationOf(c) == i, earlier || relationOf(c) != unknown && relationOf(c) < i
			})
			if r.outer && own && earlier && !isKey(t) {
				return errorAt(t.at, "a view cannot have a LEFT JOIN whose ON relates its two sides by anything but =")
			}
		}
	}
	return nil
}
