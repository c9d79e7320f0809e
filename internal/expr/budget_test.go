package expr

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/value"
)

// with binds x in body.
func with(x, body string) string { return fmt.Sprintf("[for x in [%s] : %s][0]", x, body) }

// doubled is a small value that stands for 2^60 leaves.
var doubled = strings.Repeat("[for x in ", 60) + "[1]" + strings.Repeat(" : [x, x]]", 60)

const megabyte = `format("%1000000s", "")`

var runaways = map[string]string{
	"range":         `range(1e15)`,
	"fine range":    `range(0, 1, 1e-900)`,
	"nested for":    with(`range(3000)`, `[for a in x : [for b in x : [for c in x : 1 if false]]]`),
	"nested lists":  with(`range(9000)`, `[for a in x : [for b in x : { a = a, b = b }]]`),
	"template":      with(`range(9000)`, `"%{ for a in x }%{ for b in x }0123456789%{ endfor }%{ endfor }"`),
	"failures":      with(`range(9000)`, `[for a in x : [for b in x : 1 if can(b.c)]]`),
	"fractions":     with(`range(1, 9000)`, `[for a in x : sum([for b in x : 1 / b])]`),
	"setproduct":    with(`range(1000)`, `setproduct(x, x, x, x, x, x, x, x)`),
	"width":         `format("%99999999999999999999d", 1)`,
	"precision":     `format("%.999999999f", 1)`,
	"indent":        `indent(1e12, "a\nb")`,
	"replace":       with(megabyte, `replace(x, " ", x)`),
	"regex grows":   with(megabyte, `replace(x, "/ /", x)`),
	"regex rereads": with(megabyte, `regexall(" *x| ", x)`),
	"patterns":      `[for i in range(100000) : regexall("(?i)[\\x{100}-\\x{1e900}]${i}", "")]`,
	"join":          `join(` + megabyte + `, range(100000))`,
	"contains":      with(`range(100000)`, `[for a in x : contains(x, -1)]`),
	"hashes":        with(megabyte, `[for i in range(100000) : sha512(x)]`),
	"flatten":       `flatten(` + doubled + `)`,
	"yaml layout":   `yamlencode(` + doubled + `)`,
	"yaml aliases":  `yamldecode("k0: &k0 [1]\n%{ for i in range(60) }k${i + 1}: &k${i + 1} [*k${i}, *k${i}]\n%{ endfor }")`,
	"equality":      with(doubled, `x == x`),
}

func TestRunawaysExhaustTheBudget(t *testing.T) {
	for name, source := range runaways {
		t.Run(name, func(t *testing.T) {
			_, err := parse(t, "try(can("+source+"), 0)").Eval(nil)
			if !errors.Is(err, errSteps) && !errors.Is(err, errBytes) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestResultsPastTheLimitsAreTooLarge(t *testing.T) {
	deep := strings.Repeat("[", value.MaxDepth) + strings.Repeat("]", value.MaxDepth)
	for _, source := range []string{doubled, `[input]`, with(megabyte, `[for i in range(17) : x]`)} {
		if _, err := parse(t, source).Eval(envOf(deep)); !errors.Is(err, value.ErrTooLarge) {
			t.Errorf("%.40s: %v", source, err)
		}
	}
}

func TestLargeButFairWorkFits(t *testing.T) {
	input := `{"items":[` + strings.Repeat(`{"id":1},`, 99_999) + `{"id":1}]}`
	for source, want := range map[string]string{
		`length([for i in range(1000000) : { n = i }])`:                       `1000000`,
		`sum([for i in range(length(input.items)) : input.items[i].id])`:      `100000`,
		`length(distinct([for i in range(200000) : i * 7919 % 100000]))`:      `100000`,
		`length({ for i in range(100000) : format("k%06d", i * 7919) => i })`: `100000`,
		`length(regexall("\\d+", join(" ", range(100000))))`:                  `100000`,
	} {
		if got, err := parse(t, source).Eval(envOf(input)); err != nil || string(got) != want {
			t.Errorf("%s = %s, %v", source, got, err)
		}
	}
}

// BenchmarkRunaway shows the time and memory that the budget allows.
func BenchmarkRunaway(b *testing.B) {
	for name, source := range runaways {
		b.Run(name, func(b *testing.B) {
			e := parse(b, source)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := e.Eval(nil); err == nil {
					b.Fatal("it finished")
				}
			}
		})
	}
}
