package plan

import (
	"errors"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/value"
)

func withInputs(inputs ...Input) *Process {
	p := &Process{Inputs: inputs, Body: &Sequence{At: 1, End: 2}}
	p.Link()
	return p
}

func TestCheckInput(t *testing.T) {
	for _, c := range []struct{ of, given, want string }{
		{"number", `1.100000000000000000000000001e400`, ""},
		{"string", `"e\u0301\ud800"`, ""},
		{"any", `null`, ""},
		{"list(any)", `[1,"a",null]`, ""},
		{"tuple([string, bool])", `["a",true]`, ""},
		{"tuple([])", `[]`, ""},
		{"number", `"5"`, "input.x must be a number, but is a string"},
		{"string", `null`, "input.x must be a string, but is null"},
		{"tuple([string])", `[]`, "input.x must have 1 elements, but has 0"},
		{"set(number)", `[1,2,1.0]`, "input.x[2] repeats an earlier element, which a set does not allow"},
		{"map(list(bool))", `{"a b":[true,0]}`, `input.x["a b"][1] must be a bool, but is a number`},
		{"object({size = number})", `{"sise":1}`, `input.x.sise is not a known field. Did you mean "size"?`},
		{"object({size = number})", `{}`, "input.x.size is required, but missing"},
		{`list(object({a = optional(number, 1.5), "b c" = optional(bool)}))`, `[{"a":2.50},{"a":null}]`,
			`{"x":[{"a":2.50,"b c":null},{"a":1.5,"b c":null}]}`},
		{`object({a = optional(object({b = optional(string, "x")}), {})})`, `{}`, `{"x":{"a":{"b":"x"}}}`},
	} {
		given := `{"x":` + c.given + "}"
		if c.want == "" {
			c.want = given
		}
		got, err := withInputs(Input{Name: "x", Type: c.of}).CheckInput([]byte(given))
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != c.want {
			t.Errorf("%s as %s:\n got %s\nwant %s", c.given, c.of, got, c.want)
		}
	}
}

func TestAbsentAndUntypedInput(t *testing.T) {
	typed := withInputs(Input{Name: "n", Type: "number", Default: []byte("7")})
	for _, c := range []struct {
		p           *Process
		given, want string
	}{{withInputs(), "", "{}"}, {withInputs(), "null", "null"}, {typed, "", `{"n":7}`}, {typed, "[]", ""}} {
		if got, err := c.p.CheckInput([]byte(c.given)); string(got) != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%q: got %s, %v; want %s", c.given, got, err, c.want)
		}
	}
}

func TestDefaultsCannotGrowInputPastTheLimit(t *testing.T) {
	p := withInputs(Input{Name: "x", Type: `list(object({a = optional(string, "` + strings.Repeat("x", 1<<18) + `")}))`})
	if _, err := p.CheckInput([]byte(`{"x":[` + strings.Repeat("{},", 100_000) + "{}]}")); !errors.Is(err, value.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
