package expr

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/osiris-hdb/osiris/internal/value"
)

type example struct{ function, source, result string }

// documentedExamples reads the rows of the manual that end in an expression and its value.
func documentedExamples(t testing.TB) []example {
	manual, err := os.ReadFile("../../docs/functions.md")
	if err != nil {
		t.Fatal(err)
	}
	row := regexp.MustCompile("(?m)^\\| (?:`(\\w+)\\()?.* \\| `([^`]+)` \\| `([^`]+)` \\|\r?$")
	var examples []example
	for _, cells := range row.FindAllStringSubmatch(string(manual), -1) {
		examples = append(examples, example{cells[1], cells[2], cells[3]})
	}
	return examples
}

func TestManualShowsEveryFunctionAtWork(t *testing.T) {
	shown := map[string]bool{}
	for _, ex := range documentedExamples(t) {
		shown[ex.function] = strings.Contains(ex.source, ex.function+"(")
		if got, err := parse(t, ex.source).Eval(nil); err != nil || value.Digest(got) != value.Digest([]byte(ex.result)) {
			t.Errorf("%s = %s, %v; the manual says %s", ex.source, got, err, ex.result)
		}
	}
	for name := range library {
		if !shown[name] {
			t.Errorf("the manual has no row with an example for %s", name)
		}
	}
}

// The functions that are written here must agree with those that Terraform takes from cty, refusals included.
func TestAgreesWithCty(t *testing.T) {
	reference := &hcl.EvalContext{Functions: map[string]function.Function{
		"format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc, "range": stdlib.RangeFunc,
		"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "split": stdlib.SplitFunc, "join": stdlib.JoinFunc,
		"slice": stdlib.SliceFunc, "chunklist": stdlib.ChunklistFunc, "element": stdlib.ElementFunc,
		"merge": stdlib.MergeFunc, "zipmap": stdlib.ZipmapFunc, "flatten": stdlib.FlattenFunc, "sort": stdlib.SortFunc,
		"setproduct": stdlib.SetProductFunc, "setunion": stdlib.SetUnionFunc, "distinct": stdlib.DistinctFunc,
		"jsonencode": stdlib.JSONEncodeFunc, "csvdecode": stdlib.CSVDecodeFunc, "parseint": stdlib.ParseIntFunc,
		"floor": stdlib.FloorFunc, "ceil": stdlib.CeilFunc, "pow": stdlib.PowFunc, "trim": stdlib.TrimFunc,
	}}
	for _, source := range []string{
		`format("%5.1f|%-4s|%03d|%x|%q|%t|%%|%e", 2.25, "é", 7, 255, "a\"", true, 1500)`, `format("%[2]s %[1]s %s", "a", "b")`,
		`format("%v %v %v %#v %5v", 1.5, [1, "a"], null, "s", true)`, `format("%d", 1.5)`, `format("%d", "12")`, `format("%s")`,
		`format("", 1)`, `format("%z", 1)`, `format("100%")`, `format("%s", null)`, `format("%s", 12)`,
		`formatlist("%s%s", ["a", "b"], "c")`, `formatlist("%s", [])`, `formatlist("%s%s", ["a"], [1, 2])`,
		`range(0)`, `range(-3)`, `range(5, 1, -2)`, `range(1, 2, 0.25)`, `range(1, 5, -1)`,
		`regex("(a)(x)?", "ba")`, `regex("(?P<n>\\d+)", "a12")`, `regex("x", "a")`, `regex("(", "a")`, `regex("(?P<n>a)(b)", "ab")`,
		`split(",", "")`, `split("", "abc")`, `join("-", [1], ["a"])`, `join("", [null])`, `trim("éaé", "é")`,
		`slice([1, 2], 2, 2)`, `slice([1], 0, 2)`, `chunklist([], 2)`, `chunklist([1, 2], 0)`, `element([1, 2], -1)`, `element([], 0)`,
		`merge(null, { a = 1 }, { a = { b = 2 } })`, `zipmap(["a", "a"], [1, 2])`, `flatten([[], [[1], { a = [2] }]])`,
		`sort([10, 9])`, `setproduct([1, 2], ["a", "b"])`, `setunion([2, 10], [1])`, `setunion([2], ["a"])`, `distinct([2, 1, 2])`,
		`jsonencode({ b = "<&\n", a = [1.5, null] })`, `csvdecode("a,b\n\"1,\",2\n")`, `csvdecode("a,a\n1,2")`, `csvdecode("a\n1,2")`,
		`parseint("-zz", 36)`, `parseint("9", 8)`, `[floor(-1.5), ceil(-1.5), pow(2, -2), pow(9, 0.5), pow(0, 0)]`,
	} {
		tree, _ := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
		v, diags := tree.Value(reference)
		got, err := parse(t, source).Eval(nil)
		if diags.HasErrors() || err != nil {
			if diags.HasErrors() != (err != nil) {
				t.Errorf("%s: %v; cty: %v", source, err, diags)
			}
			continue
		}
		if want, _ := (ctyjson.SimpleJSONValue{Value: v}).MarshalJSON(); value.Digest(got) != value.Digest(want) {
			t.Errorf("%s = %s; cty: %s", source, got, want)
		}
	}
}

func FuzzMatchesAgreeWithRegexp(f *testing.F) {
	for _, source := range []string{``, `a*`, `^a`, `(?m)^.`, `\b`, `\Ba`, `(a)|(é)`, `a*?`, `$`, `(?i)A|b`, `\Qa`} {
		f.Add(source, "aab é\nba a")
	}
	f.Fuzz(func(t *testing.T, source, text string) {
		reference, err := regexp.Compile(source)
		if err != nil || len(source) > 30 || len(text) > 100 {
			return
		}
		m := newMachine(nil, 0)
		got := slices.Collect(m.pattern(source).matches(m, text))
		if want := reference.FindAllStringSubmatchIndex(text, -1); !reflect.DeepEqual(got, want) {
			t.Errorf("%q in %q: %v; want %v", source, text, got, want)
		}
	})
}

func TestYAML(t *testing.T) {
	for source, want := range map[string]string{
		`yamlencode({ b = [1, { c = null }, []], a = "x\ny\n" })`:                  `"\"a\": |\n  x\n  y\n\"b\":\n- 1\n- \"c\": null\n- []\n"`,
		`yamldecode(yamlencode(["1", "true", " a\n b", "", 1e30, -0.1, {}]))`:      `["1","true"," a\n b","",1000000000000000000000000000000,-0.1,{}]`,
		`yamldecode("[0x1f, 1_000, 0.10000000000000000001, ~, True, 2030-01-31]")`: `[31,1000,0.10000000000000000001,null,true,"2030-01-31"]`,
		`yamldecode("- &a {x: 1, y: 1}\n- {y: 2, <<: [*a, {x: 3, 4: z}]}")[1]`:     `{"4":"z","x":1,"y":2}`,
		`yamldecode("# nothing")`: `null`,
	} {
		if got, err := parse(t, source).Eval(nil); err != nil || string(got) != want {
			t.Errorf("%s = %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestWhatCannotBeWrittenOrReadIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		`format("%015000000d", 1)`:            "1000000 at most",
		`yamldecode("&a [*a]")`:               "256 levels",
		`yamldecode("a\n---\nb")`:             "first document",
		`yamldecode("!Ref a")`:                `"!Ref"`,
		`yamldecode(".inf")`:                  "expected a number",
		`yamldecode("a: [")`:                  "line 1",
		`textencodebase64("€", "ISO-8859-1")`: "lacks",
		`textdecodebase64("/w==", "UTF-8")`:   "are not",
		`textencodebase64("a", "runes")`:      "IANA",
	} {
		if got, err := parse(t, source).Eval(nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s = %.40s, %v; want an error with %s", source, got, err, want)
		}
	}
}
