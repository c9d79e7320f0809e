// Package join keeps an equi-join up to date as rows come and go. The work of a change follows the
// rows that share its key, and not the size of the inputs.
//
// Inputs and output are multisets, and a change is a row with a count: positive for copies that come,
// negative for copies that go. An update is one of each. Joins chain by feeding one's output to another.
package join

import "iter"

// Index holds the rows of one input by key. Memory is one; another may be on disk.
type Index[Key, Row any] interface {
	// Add changes how many copies of a row there are. No more go than have come.
	Add(key Key, row Row, copies int)
	// Rows yields each row of a key, with its copies.
	Rows(key Key) iter.Seq2[Row, int]
	// Len counts the different rows of a key.
	Len(key Key) int
	// Has reports whether a key has a row, in a time that does not grow with their number.
	Has(key Key) bool
}

// Join has no state but its indexes. Its functions must not change those.
//
// A row whose key equals nothing, as SQL's NULL, is not given to it: on the right it is dropped, and on
// the left of a left join it goes straight to Unmatched.
type Join[Key, L, R any] struct {
	Left  Index[Key, L]
	Right Index[Key, R]
	// Matched is told of each change to the pairs with equal keys.
	Matched func(left L, right R, copies int)
	// Unmatched, if set, makes it a left join. It is told of each change to the left rows with no partner.
	Unmatched func(left L, copies int)
}

// Inner returns an inner join in memory.
func Inner[Key, L, R comparable](matched func(L, R, int)) *Join[Key, L, R] {
	return &Join[Key, L, R]{Left: Memory[Key, L]{}, Right: Memory[Key, R]{}, Matched: matched}
}

// AddLeft changes the left input.
func (j *Join[Key, L, R]) AddLeft(key Key, row L, copies int) {
	j.Left.Add(key, row, copies)
	if j.Unmatched != nil && !j.Right.Has(key) {
		j.Unmatched(row, copies)
	}
	for partner, n := range j.Right.Rows(key) {
		j.Matched(row, partner, copies*n)
	}
}

// AddRight changes the right input.
func (j *Join[Key, L, R]) AddRight(key Key, row R, copies int) {
	first := j.Unmatched != nil && !j.Right.Has(key)
	j.Right.Add(key, row, copies)
	last := j.Unmatched != nil && !j.Right.Has(key)
	for partner, n := range j.Left.Rows(key) {
		if first {
			j.Unmatched(partner, -n)
		}
		j.Matched(partner, row, copies*n)
		if last {
			j.Unmatched(partner, n)
		}
	}
}
