package expr

import (
	"math"
	"math/big"
	"strconv"
	"time"
)

// These methods return a value as the type they are named for, or fail. Strings, numbers and bools convert as
// in Terraform.

func (m *machine) mismatch(want string, got val) {
	if s, ok := got.(string); ok {
		m.fail("expected %s, but got the string %s", want, quoted(s))
	}
	m.fail("expected %s, but got %s", want, describe(got))
}

func (m *machine) bool(v val) bool {
	v = m.open(v)
	if v != true && v != false && v != "true" && v != "false" {
		m.mismatch("a bool", v)
	}
	return v == true || v == "true"
}

func (m *machine) string(v val) string {
	switch v := m.open(v).(type) {
	case string:
		m.read(len(v))
		return v
	case bool:
		return strconv.FormatBool(v)
	case int64, *big.Rat:
		return m.formatNumber(v)
	}
	m.mismatch("a string", v)
	return ""
}

func (m *machine) number(v val) val {
	v = m.open(v)
	switch n := v.(type) {
	case int64, *big.Rat:
		return v
	case string:
		return m.parseNumber(n)
	}
	m.mismatch("a number", v)
	return nil
}

func (m *machine) int(v val) int {
	v = m.number(v)
	n, ok := v.(int64)
	if !ok && !m.rat(v).IsInt() {
		m.fail("expected a whole number, but got %s", clip(m.formatNumber(v), 40))
	}
	if !ok || n < math.MinInt || n > math.MaxInt {
		m.fail("the number %s is too large here", clip(m.formatNumber(v), 40))
	}
	return int(n)
}

func (m *machine) list(v val) list {
	switch v := m.open(v).(type) {
	case list:
		return v
	case set:
		return list(v)
	}
	m.mismatch("a list", m.open(v))
	return nil
}

func (m *machine) object(v val) object {
	o, ok := m.open(v).(object)
	if !ok {
		m.mismatch("an object", m.open(v))
	}
	return o
}

func (m *machine) time(v val) time.Time {
	s := m.string(v)
	m.spend(4)
	t, err := time.Parse(time.RFC3339, s)
	if err != nil {
		m.fail(`%s is not an RFC 3339 time, such as "2030-01-31T09:00:00Z"`, quoted(s))
	}
	return t
}
