package query

import (
	"bytes"
	"strings"
	"testing"
)

func bind(t *testing.T, text string, tables ...[]Column) (*Plan, error) {
	t.Helper()
	q, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return q.Bind(tables)
}

func TestKeysMatchAcrossKindsOfDatabase(t *testing.T) {
	for _, c := range []struct {
		leftType, left, rightType, right string
		match                            bool
	}{
		{"int8", `9007199254740993`, "decimal", `9007199254740993.00`, true},
		{"int8", `9007199254740993`, "bigint", `9007199254740992`, false},
		{"numeric", `-1.50`, "double", `-1.5e+00`, true},
		{"int4", `7`, "varchar", `"007"`, true},
		{"int4", `0`, "varchar", `"none"`, false},
		{"text", `"7"`, "varchar", `"007"`, false},
		{"bool", `true`, "tinyint", `1`, true},
		{"bpchar", `"ab  "`, "varchar", `"ab"`, true},
		{"text", `"ab "`, "varchar", `"ab"`, false},
		{"text", `"\u00e9"`, "varchar", `"é"`, true},
		{"text", `"null"`, "varchar", `null`, false},
		{"text", `null`, "varchar", `null`, false},
		{"text", `"` + strings.Repeat("a", 99) + `b"`, "text", `"` + strings.Repeat("a", 99) + `c"`, false},
		{"uuid", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`, "char", `"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"`, true},
		{"timestamptz", `"2030-01-31T12:00:00.5Z"`, "datetime", `"2030-01-31T12:00:00.500"`, true},
		{"date", `"2030-01-31"`, "datetime", `"2030-01-31T00:00:00"`, true},
	} {
		plan, err := bind(t, "SELECT a.k FROM s.a JOIN t.b USING (k)", []Column{{Name: "k", Type: c.leftType}}, []Column{{Name: "K", Type: c.rightType}})
		if err != nil {
			t.Fatal(err)
		}
		left, hasLeft := plan.Stages[1].Left.Of(Row{[]byte(c.left)})
		right, hasRight := plan.Stages[1].Right.Of(Row{[]byte(c.right)})
		if match := hasLeft && hasRight && bytes.Equal(left, right); match != c.match {
			t.Errorf("%s %s = %s %s is %v", c.leftType, c.left, c.rightType, c.right, match)
		}
	}
}

func TestFiltersGoByTheColumnsType(t *testing.T) {
	for _, c := range []struct {
		columnType, value, condition string
		holds                        bool
	}{
		{"numeric", `0.30000000000000000001`, "x > 0.3", true},
		{"numeric", `0.30000000000000000001`, "x = 0.30000000000000000001", true},
		{"bigint", `18446744073709551615`, "x > 18446744073709551614", true},
		{"int4", `-10`, "x < -9", true},
		{"int4", `10`, "x > '9'", true},
		{"text", `"10"`, "x > '9'", false},
		{"float8", `"Infinity"`, "x > 1e300", true},
		{"bool", `false`, "NOT x AND x = FALSE AND x IS NOT TRUE", true},
		{"bool", `null`, "NOT x OR x IS FALSE", false},
		{"timestamptz", `"2030-01-31T12:00:00Z"`, "x = '2030-01-31 13:00:00+01'", true},
		{"timestamp", `"2030-01-31T12:00:00"`, "x BETWEEN '2030-01-31' AND '2030-01-31 12:00'", true},
		{"text", `"it's a\\b"`, `"x" = 'it''s a\b'`, true},
		{"text", `"50%.é"`, `x LIKE '5_\%._' AND x LIKE '%!%%' ESCAPE '!' AND x ILIKE '%É' AND x NOT LIKE '%É'`, true},
	} {
		plan, err := bind(t, "SELECT x FROM s.a WHERE "+c.condition, []Column{{Name: "x", Type: c.columnType}})
		if err != nil || plan.Stages[0].Input.Admits(Row{[]byte(c.value)}) != c.holds {
			t.Errorf("for the %s %s, %s is not %v: %v", c.columnType, c.value, c.condition, c.holds, err)
		}
	}
}

func TestASchemaGetsItsRemedy(t *testing.T) {
	if _, err := Parse("SELECT x FROM s.public.a"); err == nil || !strings.Contains(err.Error(), `SOURCE."SCHEMA.TABLE"`) {
		t.Errorf("got %v", err)
	}
}

func TestWhatOnlyTheColumnsShow(t *testing.T) {
	a, b := []Column{{Name: "k", Type: "int4"}, {Name: "x", Type: "int4"}}, []Column{{Name: "k", Type: "int4"}, {Name: "y", Type: "int4"}}
	for text, words := range map[string]string{
		"SELECT z FROM s.a JOIN s.b ON x = y":                   "no column z in s.a or s.b",
		"SELECT k FROM s.a JOIN s.b ON x = y":                   "write a.k or b.k",
		"SELECT * FROM s.a JOIN s.b ON x = y":                   "two columns are called k",
		"SELECT x FROM s.a JOIN s.b ON x = a.k":                 "without an equation",
		"SELECT x FROM s.a LEFT JOIN s.b ON x = y AND x < b.k":  "anything but =",
		"SELECT x FROM s.a JOIN s.b ON x = y WHERE x = 'seven'": "takes a number",
	} {
		if _, err := bind(t, text, a, b); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%s: got %v, want %q", text, err, words)
		}
	}
}
