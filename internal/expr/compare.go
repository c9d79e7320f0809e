package expr

import (
	"cmp"
	"math/big"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// equal does not convert: 1 is not "1".
func (m *machine) equal(a, b val) bool {
	if isNull(a) || isNull(b) {
		return isNull(a) && isNull(b)
	}
	return m.compare(a, b) == 0
}

// compare orders any two values: by type, then by content.
func (m *machine) compare(a, b val) int {
	m.spend(1)
	a, b = m.open(a), m.open(b)
	if order := cmp.Compare(rank(a), rank(b)); order != 0 {
		return order
	}
	switch x := a.(type) {
	case int64, *big.Rat:
		return m.compareNumbers(a, b)
	case string:
		if m.compareStrings(x, b.(string)) == 0 {
			return 0
		}
		return m.compareStrings(m.composed(x), m.composed(b.(string)))
	case list, set:
		return slices.CompareFunc(m.list(a), m.list(b), m.compare)
	case object:
		return slices.CompareFunc(x, b.(object), func(p, q member) int {
			if order := m.compareStrings(p.key, q.key); order != 0 {
				return order
			}
			return m.compare(p.val, q.val)
		})
	}
	return 0
}

func rank(v val) int {
	switch v := v.(type) {
	case bool:
		if v {
			return 1
		}
		return 0
	case int64, *big.Rat:
		return 2
	case string:
		return 3
	case list, set:
		return 4
	case object:
		return 5
	}
	return 6
}

// composed returns s in Unicode NFC. HCL puts literals in that form, so data must be compared in it.
func (m *machine) composed(s string) string {
	m.spend(len(s) / bytesPerStep)
	if isASCII(s) {
		return s
	}
	m.spend(len(s) / 4)
	if norm.NFC.QuickSpanString(s) == len(s) {
		return s
	}
	m.spend(2 * len(s))
	return norm.NFC.String(s)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
