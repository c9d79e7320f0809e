package expr

import (
	"math"
	"math/big"
)

var numberFunctions = map[string]builtin{
	"abs":      ofNumber(abs),
	"floor":    ofNumber(floor),
	"ceil":     ofNumber(func(m *machine, n val) val { return m.negate(floor(m, m.negate(n))) }),
	"signum":   ofNumber(func(m *machine, n val) val { return int64(m.sign(n)) }),
	"min":      extreme(-1),
	"max":      extreme(1),
	"pow":      {2, 2, pow},
	"log":      {2, 2, func(m *machine, a list) val { return m.fromFloat(math.Log(m.float(a[0])) / math.Log(m.float(a[1]))) }},
	"parseint": {2, 2, parseInt},
	"sum":      {1, 1, sum},
	"range":    {1, 3, numberRange},
}

func ofNumber(f func(*machine, val) val) builtin {
	return builtin{1, 1, func(m *machine, args list) val { return f(m, m.number(args[0])) }}
}

func abs(m *machine, n val) val {
	if m.sign(n) < 0 {
		return m.negate(n)
	}
	return n
}

func floor(m *machine, n val) val {
	if r, ok := n.(*big.Rat); ok {
		return m.fromInt(new(big.Int).Div(m.rat(r).Num(), r.Denom()))
	}
	return n
}

func extreme(direction int) builtin {
	return builtin{1, many, func(m *machine, args list) val {
		best := m.number(args[0])
		for _, arg := range args[1:] {
			if n := m.number(arg); m.compareNumbers(n, best) == direction {
				best = n
			}
		}
		return best
	}}
}

// pow is exact for a whole exponent, as long as the digits fit.
func pow(m *machine, args list) val {
	base, exponent := m.rat(args[0]), m.number(args[1])
	n, whole := exponent.(int64)
	bits := int64(max(base.Num().BitLen(), base.Denom().BitLen()))
	if limit := 2 * maxBits / bits; !whole || n > limit || n < -limit {
		return m.fromFloat(math.Pow(m.float(base), m.float(exponent)))
	}
	times := big.NewInt(max(n, -n))
	power := m.fromRat(new(big.Rat).SetFrac(
		new(big.Int).Exp(base.Num(), times, nil), new(big.Int).Exp(base.Denom(), times, nil)))
	if n < 0 {
		return m.divide(int64(1), power)
	}
	return power
}

func parseInt(m *machine, args list) val {
	digits, base := m.string(args[0]), m.int(args[1])
	if base < 2 || base > big.MaxBase {
		m.fail("the base must be from 2 to %d", big.MaxBase)
	}
	if len(digits) > maxBits {
		m.fail(outOfRange)
	}
	m.spend(len(digits))
	n, ok := new(big.Int).SetString(digits, base)
	if !ok {
		m.fail("%s is not a whole number in base %d", quoted(digits), base)
	}
	return m.fromInt(n)
}

func sum(m *machine, args list) val {
	var total val = int64(0)
	for _, element := range m.list(args[0]) {
		m.spend(1)
		total = m.add(total, m.number(element))
	}
	return total
}

func numberRange(m *machine, args list) val {
	var start, step val = int64(0), int64(1)
	if len(args) > 1 {
		start, args = m.number(args[0]), args[1:]
	}
	span := m.subtract(m.number(args[0]), start)
	if len(args) > 1 {
		step = m.number(args[1])
	} else if m.sign(span) < 0 {
		step = int64(-1)
	}
	if m.sign(step) == 0 || m.sign(step)*m.sign(span) < 0 {
		m.fail("the step must lead from the start towards the limit")
	}
	count, ok := m.negate(floor(m, m.negate(m.divide(span, step)))).(int64)
	if !ok || count > maxBytes {
		panic(fatal{errBytes})
	}
	numbers := m.newList(int(count))
	for range count {
		numbers, start = append(numbers, start), m.add(start, step)
	}
	return numbers
}
