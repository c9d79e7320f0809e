package join

import "iter"

// Memory is an Index in memory.
type Memory[Key, Row comparable] map[Key]bag[Row]

// bag keeps one row apart, since most keys have no other and a map for each would cost far more.
type bag[Row comparable] struct {
	row    Row
	copies int
	others map[Row]int
}

func (b bag[Row]) len() int { return min(b.copies, 1) + len(b.others) }

// Add is that of Index.
func (m Memory[Key, Row]) Add(key Key, row Row, copies int) {
	b := m[key]
	left := b.others[row] + copies
	switch {
	case b.row == row && b.copies > 0, b.copies == 0 && b.others[row] == 0:
		b.row, b.copies = row, b.copies+copies
		if left = b.copies; left == 0 {
			b.row = *new(Row)
		}
	case left == 0:
		delete(b.others, row)
	case b.others == nil:
		b.others = map[Row]int{row: left}
	default:
		b.others[row] = left
	}
	if left < 0 {
		panic("join: a row goes that never came")
	}
	if b.len() == 0 {
		delete(m, key)
	} else {
		m[key] = b
	}
}

// Rows is that of Index.
func (m Memory[Key, Row]) Rows(key Key) iter.Seq2[Row, int] {
	return func(yield func(Row, int) bool) {
		b := m[key]
		if b.copies > 0 && !yield(b.row, b.copies) {
			return
		}
		for row, copies := range b.others {
			if !yield(row, copies) {
				return
			}
		}
	}
}

// Len is that of Index.
func (m Memory[Key, Row]) Len(key Key) int { return m[key].len() }

// Has is that of Index.
func (m Memory[Key, Row]) Has(key Key) bool { return m.Len(key) > 0 }
