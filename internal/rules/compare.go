package rules

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/osiris-hdb/osiris/internal/rdf"
)

type operator string

const (
	equal    operator = "="
	unequal  operator = "!="
	less     operator = "<"
	atMost   operator = "<="
	greater  operator = ">"
	atLeast  operator = ">="
	contains operator = "contains"
	within   operator = "within" // contains, with its sides swapped
)

var swapped = map[operator]operator{
	equal: equal, unequal: unequal, less: greater, greater: less, atMost: atLeast, atLeast: atMost, contains: within, within: contains,
}

func (op operator) holds(left, right string) bool {
	switch op {
	case contains:
		return strings.Contains(left, right)
	case within:
		return strings.Contains(right, left)
	}
	if a, ok := readNumber(left); ok {
		if b, ok := readNumber(right); ok {
			return op.accepts(a.compare(b))
		}
	}
	return op.accepts(strings.Compare(left, right))
}

// accepts takes how the left side compares with the right.
func (op operator) accepts(order int) bool {
	switch {
	case order < 0:
		return op == less || op == atMost || op == unequal
	case order > 0:
		return op == greater || op == atLeast || op == unequal
	}
	return op == equal || op == atMost || op == atLeast
}

func (op operator) holdsForAny(left, right []rdf.Value) bool {
	for _, l := range left {
		for _, r := range right {
			if op.holds(l.Text, r.Text) {
				return true
			}
		}
	}
	return false
}

// number is sign × 0.digits × 10^exponent, so any two compare exactly. Digits has no zero at either end.
type number struct {
	sign, exponent int
	digits         string
}

// readNumber passes over spaces at the ends, which XML often has.
func readNumber(text string) (n number, ok bool) {
	text, n.sign = strings.TrimSpace(text), 1
	if text != "" && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			n.sign = -1
		}
		text = text[1:]
	}
	whole, text := cutDigits(text)
	var fraction string
	if strings.HasPrefix(text, ".") {
		fraction, text = cutDigits(text[1:])
	}
	if whole == "" && fraction == "" || text != "" && text[0]|0x20 != 'e' {
		return number{}, false
	}
	if text != "" {
		exponent, err := strconv.ParseInt(text[1:], 10, 30)
		if err != nil {
			return number{}, false
		}
		n.exponent = int(exponent)
	}
	significant := strings.TrimLeft(whole+fraction, "0")
	if significant == "" {
		return number{}, true
	}
	n.digits, n.exponent = strings.TrimRight(significant, "0"), n.exponent+len(significant)-len(fraction)
	return n, true
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && '0' <= text[i] && text[i] <= '9' {
		i++
	}
	return text[:i], text[i:]
}

func (n number) compare(other number) int {
	if n.sign != other.sign {
		return cmp.Compare(n.sign, other.sign)
	}
	return n.sign * cmp.Or(cmp.Compare(n.exponent, other.exponent), strings.Compare(n.digits, other.digits))
}

// key is the same for two texts exactly if they are equal.
type key struct {
	number
	text string
}

func keyOf(text string) key {
	if n, ok := readNumber(text); ok {
		return key{number: n}
	}
	return key{number: number{exponent: -1}, text: text} // no number has that exponent and no digits
}

// Two names that no property has.
const (
	itself   = ""  // a resource's own id
	anything = "*" // one value that all resources have, which joins each to each
)

var theOneValue = []rdf.Value{{}}

func valuesOf(r *rdf.Resource, property string) []rdf.Value {
	switch property {
	case itself:
		return []rdf.Value{{Text: r.ID}}
	case anything:
		return theOneValue
	}
	return r.Values(property)
}
