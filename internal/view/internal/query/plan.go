package query

import (
	"crypto/sha256"
	"encoding/json"
)

// Row has a JSON value for each column of a table, or of the tables that have been joined so far.
type Row [][]byte

// Column is a column of a table.
type Column struct {
	Name string `cbor:"1,keyasint,omitempty"`
	Type string `cbor:"2,keyasint,omitempty"`
	Key  bool   `cbor:"3,keyasint,omitempty"`
}

// Plan is a query over known columns: a chain of joins, from left to right.
type Plan struct {
	Columns []string
	Stages  []Stage

	output []int    // the place of each column in a joined row
	labels [][]byte // its name as JSON
}

// Stage joins one more table to the rows of the stages before it. The first only reads its table.
type Stage struct {
	Table int // in Query.Tables
	Width int // of that table's rows
	Outer bool

	Input       Filter // which rows of the table take part
	Gate        Filter // which of the earlier rows can have partners in a left join
	Left, Right Key
	Output      Filter // which joined rows go on
}

// Filter is conditions that must all be true.
type Filter []func(Row) truth

// Admits reports whether they are.
func (f Filter) Admits(row Row) bool {
	for _, condition := range f {
		if condition(row) != yes {
			return false
		}
	}
	return true
}

// Key is the columns of one side of a join.
type Key []keyColumn

type keyColumn struct {
	place  int
	domain domain
}

// Of returns bytes that are the same for the rows that match. It reports false for a row that matches none.
func (k Key) Of(row Row) (key []byte, _ bool) {
	for _, c := range k {
		part, ok := c.domain.canonical(row[c.place])
		if !ok {
			return nil, false
		}
		key = AppendPart(key, part)
	}
	return key, true
}

// maxPart is the size above which a part of a key is hashed, since the store's keys are limited.
const maxPart = 64

// AppendPart extends a key, so that no key begins with another of as many parts. Natural numbers keep their order.
func AppendPart(key, part []byte) []byte {
	if len(part) > maxPart {
		digest := sha256.Sum256(part)
		return append(append(key, maxPart+1), digest[:]...)
	}
	return append(append(key, byte(len(part))), part...)
}

// Project returns the view's row for a joined row, as a JSON object.
func (p *Plan) Project(row Row) json.RawMessage {
	size := 1
	for i, place := range p.output {
		size += len(p.labels[i]) + len(row[place]) + len(":,")
	}
	object := append(make([]byte, 0, size), '{')
	for i, place := range p.output {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, p.labels[i]...), ':'), row[place]...)
	}
	return append(object, '}')
}
