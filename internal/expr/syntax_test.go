package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// inFile parses source as an attribute on the second line of a file.
func inFile(t *testing.T, source string) (hcl.Expression, []byte) {
	t.Helper()
	text := []byte("first = 1\nv = " + source + "\nlast = 1\n")
	file, diags := hclsyntax.ParseConfig(text, "dir/f.hcl", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return file.Body.(*hclsyntax.Body).Attributes["v"].Expr, text
}

func TestExpressionsSurviveStorage(t *testing.T) {
	for source, want := range map[string]string{
		"(1 +\n 2) * (3) # why":                       `9`,
		"(true) ? (1) : (2)":                          `1`,
		"-(input.n)":                                  `-2`,
		"{\r\n a = 1\r\n b = 2 // why\r\n}":           `{"a":1,"b":2}`,
		"<<-END\r\n  a ${input.n}\r\n   b\r\n  END\r": `"a 2\n b\n"`,
		"<<END\n${input.n}\nEND":                      `"2\n"`,
		"<<END\nEND":                                  `""`,
		"upper(<<END\na\nEND\n)":                      `"A\n"`,
		"input.items[*].id":                           `[1,2]`,
		"input.items.*.id":                            `[1,2]`,
		"input.items[*]":                              `[{"id":1},{"id":2}]`,
		"[[[5]]][*][0][input.n - 2]":                  `[5]`,
		"[5].0":                                       `5`,
		"(input).items[input.n - 1].id":               `2`,
		`"%{ if true }a%{ endif }"`:                   `"a"`,
	} {
		var e Expr
		if err := wire.Decode(wire.Encode(New(inFile(t, source))), &e); err != nil {
			t.Fatal(err)
		}
		if got, err := e.Eval(envOf(sample)); err != nil || string(got) != want || e.File != "f.hcl" || e.Line != 2 {
			t.Errorf("%q, kept as %q at %s:%d = %s, %v; want %s", source, e.Source, e.File, e.Line, got, err, want)
		}
	}
}

func TestWithheldSurvivesStorage(t *testing.T) {
	type record struct {
		When *Expr `cbor:"1,keyasint,omitempty"`
	}
	var got record
	if err := wire.Decode(wire.Encode(record{Withheld()}), &got); err != nil || !got.When.IsWithheld() {
		t.Errorf("it came back as %v, %v", got.When, err)
	}
}

func TestCanonical(t *testing.T) {
	seen := map[string]string{}
	for _, class := range [][]string{
		{`{ a = 1, b = [2] }`, "{\r\n  \"a\" : 1 # why\r\n  b = [\r\n2,\r\n]\r\n}"},
		{`{ (a) = 1, b = [2] }`},
		{`a + b * c`, `a+(b /* why */ *c)`}, {`(a + b) * c`}, {`a - b * c`},
		{"<<-A\n    x ${a}\n    A", "<<-B\n x ${ a }\n B"},
		{`"a b"`}, {`"a  b"`}, {`a`}, {`"a"`}, {`1`}, {`"1"`}, {`1.5`}, {`1.25`}, {`-a`}, {`!a`},
		{`a.b`, `a["b"]`}, {`a[b]`}, {`a[*].b`}, {`a[*].c`}, {`f(a)`}, {`f(a...)`}, {`g(a)`},
		{`[for x in a : x if b]`}, {`{ for x in a : x => b }`}, {`{ for x in a : x => b... }`},
	} {
		canonical := parse(t, class[0]).Canonical()
		if other, clash := seen[canonical]; clash {
			t.Errorf("%s and %s are both %s", class[0], other, canonical)
		}
		seen[canonical] = class[0]
		for _, source := range class[1:] {
			if got := parse(t, source).Canonical(); got != canonical {
				t.Errorf("%q is %s, but %q is %s", source, got, class[0], canonical)
			}
		}
	}
}

func TestRefs(t *testing.T) {
	for source, want := range map[string]string{
		`[input, input.a.b, input["c"], input[0]]`:        "input/ input/a input/c input/",
		`[step.a, step["b"].c, step, step[input.k].x]`:    "step.a/ step.b/c step/ step/ input/k",
		`[for input in step.a[*].x : input.b if each.on]`: "step.a/ each/on",
		`{ input = 1, (loop.index) = "${error.code}!" }`:  "loop/index error/code",
		`{ input.k = 1 }`: "input/k",
	} {
		var got []string
		for _, ref := range parse(t, source).Refs() {
			got = append(got, ref.Name+"/"+ref.Field)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s reads %v; want %s", source, got, want)
		}
	}
}

func TestCheckCalls(t *testing.T) {
	for source, want := range map[string]string{
		`[upper(env("A")), max(a...), 1e999]`: "no diagnostics",
		`[for x in a : uper(x)]`:              `Did you mean "upper"?`,
		`{ (evn("A")) = 1 }`:                  `Did you mean "env"?`,
		`timestamp()`:                         "would read a clock",
		`substr("a")`:                         "takes 3 arguments, not 1",
		`try(a...)`:                           "does not accept",
		`1e1000000`:                           "Number out of range",
		`1e-1000000`:                          "Number out of range",
	} {
		e, _ := inFile(t, source)
		if got := fmt.Sprint(CheckCalls(e, "env")); !strings.Contains(got, want) {
			t.Errorf("%s: %s; want %s", source, got, want)
		}
	}
}
