package expr

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// Numbers are exact fractions, so that 19.99 * 3 is 59.97.
const (
	maxDigits     = 1000 // of a number that is computed on, on either side of the point
	maxBits       = 3322 // the same in binary
	exactDecimals = 100  // a longer fraction is rounded when it is written,
	roundedDigits = 34   // to this many significant digits

	outOfRange = "number out of range: one that is computed on may have 1000 digits on either side of the point"
)

func (m *machine) parseNumber(s string) val {
	m.read(len(s))
	if len(s) <= 20 {
		if n, err := strconv.ParseInt(s, 10, 64); err == nil {
			return n
		}
	}
	mantissa, exponent := s, "0"
	if e := strings.IndexAny(s, "eE"); e >= 0 {
		mantissa, exponent = s[:e], s[e+1:]
	}
	whole, fraction, _ := strings.Cut(unsigned(mantissa), ".")
	if !isDigits(whole+fraction) || !isDigits(unsigned(exponent)) {
		m.mismatch("a number", s)
	}
	shift, err := strconv.ParseInt(exponent, 10, 16)
	if err != nil || len(s) > 3*maxDigits ||
		len(strings.TrimLeft(whole, "0"))+int(shift) > maxDigits || len(fraction)-int(shift) > maxDigits {
		m.fail(outOfRange)
	}
	r, _ := new(big.Rat).SetString(s)
	return m.fromRat(r)
}

func unsigned(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// rat returns a number as a fraction, which must not be modified.
func (m *machine) rat(v val) *big.Rat {
	v = m.number(v)
	if n, ok := v.(int64); ok {
		m.spend(2)
		return new(big.Rat).SetInt64(n)
	}
	r := v.(*big.Rat)
	m.spend(ratSteps(r))
	return r
}

func ratSteps(r *big.Rat) int {
	words := (r.Num().BitLen() + r.Denom().BitLen()) / 64
	return 4 + 8*words + words*words/8
}

// fromRat takes over r as a result, keeping it within the limits.
func (m *machine) fromRat(r *big.Rat) val {
	m.spend(ratSteps(r))
	if r.IsInt() && r.Num().IsInt64() {
		return r.Num().Int64()
	}
	if magnitude := r.Num().BitLen() - r.Denom().BitLen(); magnitude > maxBits || magnitude < -maxBits {
		m.fail(outOfRange)
	}
	if r.Denom().BitLen() > 2*maxBits {
		r.SetString(r.FloatString(maxDigits))
		return m.fromRat(r)
	}
	m.allocate(1, 96+(r.Num().BitLen()+r.Denom().BitLen())/8)
	return r
}

func (m *machine) fromInt(n *big.Int) val { return m.fromRat(new(big.Rat).SetInt(n)) }

func (m *machine) fromFloat(f float64) val {
	if math.IsNaN(f) {
		m.fail("the result is not a number")
	}
	if math.IsInf(f, 0) {
		m.fail("the result is too large a number")
	}
	// Platforms differ in the last bits, and log(1000, 10) should be 3.
	return m.parseNumber(strconv.FormatFloat(f, 'g', 15, 64))
}

func (m *machine) float(v val) float64 {
	f, _ := m.rat(v).Float64()
	return f
}

func (m *machine) formatNumber(v val) string {
	if n, ok := v.(int64); ok {
		return strconv.FormatInt(n, 10)
	}
	r := m.rat(v)
	m.spend(4 * ratSteps(r))
	decimals, exact := r.FloatPrec()
	if exact && decimals <= exactDecimals {
		return r.FloatString(decimals)
	}
	leadingZeros := max(0, (r.Denom().BitLen()-r.Num().BitLen())*3/10)
	s := r.FloatString(min(leadingZeros+roundedDigits, maxDigits))
	return strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
}

// small returns two numbers if both are whole and less than 2^bits in magnitude.
func small(a, b val, bits int) (x, y int64, ok bool) {
	x, okX := a.(int64)
	y, okY := b.(int64)
	limit := int64(1) << bits
	return x, y, okX && okY && -limit < x && x < limit && -limit < y && y < limit
}

// The operations below take what machine.number returns.

func (m *machine) add(a, b val) val {
	if x, y, ok := small(a, b, 62); ok {
		return x + y
	}
	return m.fromRat(new(big.Rat).Add(m.rat(a), m.rat(b)))
}

func (m *machine) subtract(a, b val) val {
	if x, y, ok := small(a, b, 62); ok {
		return x - y
	}
	return m.fromRat(new(big.Rat).Sub(m.rat(a), m.rat(b)))
}

func (m *machine) multiply(a, b val) val {
	if x, y, ok := small(a, b, 31); ok {
		return x * y
	}
	return m.fromRat(new(big.Rat).Mul(m.rat(a), m.rat(b)))
}

func (m *machine) divide(a, b val) val {
	if b == int64(0) {
		m.fail("division by zero")
	}
	if x, y, ok := small(a, b, 62); ok && x%y == 0 {
		return x / y
	}
	return m.fromRat(new(big.Rat).Quo(m.rat(a), m.rat(b)))
}

// modulo has the sign of a.
func (m *machine) modulo(a, b val) val {
	if x, y, ok := small(a, b, 62); ok && y != 0 {
		return x % y
	}
	quotient := m.rat(m.divide(a, b))
	return m.subtract(a, m.multiply(b, m.fromInt(new(big.Int).Quo(quotient.Num(), quotient.Denom()))))
}

func (m *machine) negate(a val) val { return m.subtract(int64(0), a) }

func (m *machine) compareNumbers(a, b val) int {
	if x, y, ok := small(a, b, 62); ok {
		return cmp.Compare(x, y)
	}
	return m.rat(a).Cmp(m.rat(b))
}

func (m *machine) sign(a val) int { return m.compareNumbers(a, int64(0)) }
