package expr

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	exact  = `{"z":1.10,"big":123456789012345678901234567890e999999,"s":"e\u0301\ud800<","z":-0.0}`
	sample = `{"n":2,"price":19.99,"name":"Ada","none":null,"cafe\u0301":"e\u0301",` +
		`"items":[{"id":1},{"id":2}],"exact":` + exact + `}`
)

func envOf(input string) *Env {
	variables := map[string]json.RawMessage{"input": []byte(input), "step.a": []byte(`{"x":[7]}`), "step.skipped": nil}
	return &Env{Blind: "step.lost", Lookup: func(name string) (json.RawMessage, bool) {
		v, ok := variables[name]
		return v, ok
	}}
}

func parse(t testing.TB, source string) *Expr {
	t.Helper()
	e, err := Parse(source, "f.hcl", 10)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}

func wantValues(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		if got, err := parse(t, source).Eval(envOf(sample)); err != nil || string(got) != want {
			t.Errorf("%s = %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestPassedValuesAreUntouched(t *testing.T) {
	for _, source := range []string{
		`input.exact`, `input["exact"]`, `"${input.exact}"`, `{ a = [input.exact] }.a[0]`, `input.n > 1 ? input.exact : 0`,
		`[for x in [input.exact] : x][0]`, `try(input.nope, input.exact)`, `([input][*].exact)[0]`,
		`merge(input, { n = 3 }).exact`, `coalesce(null, input.exact)`, `one(flatten([[input.exact]]))`,
		`lookup(input, "exact", 1)`, `[for x in [input.exact] : x if length(x) == 3][0]`,
	} {
		wantValues(t, map[string]string{source: exact})
	}
}

func TestSemantics(t *testing.T) {
	wantValues(t, map[string]string{
		`input.n + 1`:                         `3`,
		`input.price * 3`:                     `59.97`,
		`0.1 + 0.2 == 0.3`:                    `true`,
		`1 / 3 * 3`:                           `1`,
		`2 / 3`:                               `0.6666666666666666666666666666666667`,
		`[-7 % 3, 7.5 % 2, -(-1), 1e3, 1.50]`: `[-1,1.5,1,1000,1.5]`,
		`9223372036854775807 + 1`:             `9223372036854775808`,
		`4294967296 * 4294967296`:             `18446744073709551616`,
		`["5" + 1, "5" == 5, 1.0 == 1]`:       `[6,false,true]`,
		`[1 < 2, 2 <= 2, 1.5 > 2, 2 >= 3]`:    `[true,true,false,false]`,
		`input.items == [{id = 1}, {id = 2}]`: `true`,
		`input.exact != null`:                 `true`,
		`true ? 1 : "a"`:                      `1`,
		`false && input.nope || !false`:       `true`,
		`true || range(1e12) == []`:           `true`,
		`input["café"] == "é"`:                `true`,
		`"${input.name}: ${input.n} ${true}"`: `"Ada: 2 true"`,
		`""`:                                  `""`,
		`input.items[*].id`:                   `[1,2]`,
		`input.items.*.id`:                    `[1,2]`,
		`[input.none[*], input.n[*]]`:         `[[],[2]]`,
		`input.items.1.id`:                    `2`,
		`{ (input.name) = 1, b = 2, b = 3 }`:  `{"Ada":1,"b":3}`,
		`[step.a.x[0], step["a"].x]`:          `[7,[7]]`,
		`step.skipped`:                        `null`,

		`[step.lost, step.lost.a[3].b, step.lost.a[input.n], step.lost.a[*].b]`:     `[null,null,null,null]`,
		`"%{ for i, x in ["a", "b"] }${i}${x}%{ if i == 0 },%{ endif }%{ endfor }"`: `"0a,1b"`,
		`{ for x in ["b", "a", "bb"] : substr(x, 0, 1) => x... }`:                   `{"a":["a"],"b":["b","bb"]}`,
		`[for k, v in { b = 1, a = 2 } : k]`:                                        `["a","b"]`,
		`[for k, v in toset(["b", "a", "b"]) : k]`:                                  `["a","b"]`,
		`[for input in [1] : [for input in [input + 1] : input]]`:                   `[[2]]`,
		`[for step in [{ a = 1 }] : step.a]`:                                        `[1]`,
		`[try(1 / 0, "none"), can(input.nope), can(upper([])), max([1, 3]...)]`:     `["none",false,false,3]`,
	})
}

func TestErrorsNameLineAndCause(t *testing.T) {
	for source, want := range map[string]string{
		"{\n  a = 1\n  b = input.namex\n}": `f.hcl:12: the object has no attribute "namex"; did you mean "name"?`,
		"[\n upper(\n  [1])]":              "f.hcl:11: upper: expected a string, but got a list",
		`input.none.a`:                     `f.hcl:10: cannot read the attribute "a" of null`,
		`input.items[2]`:                   "f.hcl:10: index 2 is out of range for a list of length 2",
		`input.items[0.5]`:                 "f.hcl:10: expected a whole number, but got 0.5",
		`input.name + 1`:                   `f.hcl:10: expected a number, but got the string "Ada"`,
		`"a${input.none}"`:                 "f.hcl:10: expected a string, but got null",
		`1 % 0`:                            "f.hcl:10: division by zero",
		`other`:                            `f.hcl:10: there is no variable "other" here`,
		`nope(1)`:                          "f.hcl:10: nope: there is no such function here",
		`upper(["a", "b"]...)`:             "f.hcl:10: upper: takes 1 argument, not 2",
		`[for x in null : x]`:              "f.hcl:10: expected a list or an object to iterate over, but got null",
		`{ for x in [1, 1] : x => x }`:     `f.hcl:10: two items have the key "1"; put "..." after the value to group them`,
		`1e1000000`:                        "f.hcl:10: " + outOfRange,
		`input.exact.big + 1`:              "f.hcl:10: " + outOfRange,
		`pow(10, 1e9)`:                     "f.hcl:10: pow: the result is too large a number",
	} {
		if _, err := parse(t, source).Eval(envOf(sample)); err == nil || err.Error() != want {
			t.Errorf("%s: %v; want %s", source, err, want)
		}
	}
}

func TestTypedResults(t *testing.T) {
	env := envOf(sample)
	if got, err := parse(t, `"${input.n}d1h"`).Duration(env); err != nil || got != 49*time.Hour {
		t.Errorf("Duration = %v, %v", got, err)
	}
	if got, err := parse(t, `"1970-01-01T01:00:02+01:00"`).Time(env); err != nil || got.Unix() != 2 {
		t.Errorf("Time = %v, %v", got, err)
	}
	if got, err := parse(t, `input.n`).String(env); err != nil || got != "2" {
		t.Errorf("String = %v, %v", got, err)
	}
	if _, err := parse(t, `input.price`).Int(env); err == nil {
		t.Error("Int accepted a fraction")
	}
	if _, err := parse(t, `input.none`).Bool(env); err == nil {
		t.Error("Bool accepted null")
	}
	if _, err := Withheld().Eval(env); !errors.Is(err, ErrWithheld) {
		t.Errorf("a withheld expression gave %v", err)
	}
	if env.Spent == 0 {
		t.Error("nothing was charged")
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90s": 90 * time.Second, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour} {
		if got, err := ParseDuration(text); err != nil || got != want {
			t.Errorf("%q = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "5", "d", "-1s", "-1d", "1d-1h", "1h1d", "1d2d", "1w", "999999d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q was accepted as %v", text, got)
		}
	}
}

func TestConcurrentFirstUse(t *testing.T) {
	e := &Expr{Source: `[for x in input.items : x.id * 1.5]`, File: "f.hcl", Line: 1}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if got, err := e.Eval(envOf(sample)); err != nil || string(got) != `[1.5,3]` {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
	group.Wait()
}

func FuzzEval(f *testing.F) {
	for _, example := range documentedExamples(f) {
		f.Add(example.source)
	}
	f.Add(`{ for k, v in input : k => try(v[*].id, "${v}!", -v % 2) if v != null }`)
	f.Fuzz(func(t *testing.T, source string) {
		if len(source) > 1000 {
			return // package source bounds the nesting of real files
		}
		e, err := Parse(source, "f.hcl", 1)
		if err != nil {
			return
		}
		e.Canonical()
		got, err := e.Eval(envOf(sample))
		if err == nil {
			_, err = value.Parse(got)
		}
		if err == nil {
			return
		}
		if text := err.Error(); !strings.HasPrefix(text, "f.hcl:") || strings.Contains(text, "internal error") || strings.Contains(text, "\n") {
			t.Errorf("%s: %v", source, err)
		}
	})
}

func BenchmarkEval(b *testing.B) {
	for name, source := range map[string]string{
		"reference":   `input`,
		"attribute":   `input.name`,
		"constructor": `{ name = input.name, first = step.a.x[0] }`,
		"arithmetic":  `input.price * input.n + 1`,
		"template":    `"${upper(input.name)}-${input.n}"`,
		"range1e5":    `range(100000)`,
		"range1e6":    `range(1000000)`,
	} {
		b.Run(name, func(b *testing.B) {
			e, env := parse(b, source), envOf(sample)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Eval(env); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
