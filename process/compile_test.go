package process_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func compile(name, text string) ([]*plan.Process, hcl.Diagnostics, string) {
	file, diags := source.Parse(name, "", []byte(text))
	files := []*source.File{file}
	processes, more := process.Compile(files)
	diags = append(diags, more...)
	return processes, diags, source.Render(diags, files)
}

func mustCompile(t testing.TB, text string) *plan.Process {
	t.Helper()
	processes, diags, shown := compile("p.hcl", text)
	if diags.HasErrors() {
		t.Fatal(shown)
	}
	return processes[0]
}

// inProcess wraps a body. To keep tables short, " ; " is a line end, and so is the inside of each
// brace that has a space there.
func inProcess(body string) string {
	return "process \"p\" {\n" + strings.NewReplacer(" ; ", "\n", "{ ", "{\n", " }", "\n}").Replace(body) + "\n}\n"
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func TestAllProblemsAreShownAtOnce(t *testing.T) {
	processes, _, shown := compile("mistakes.hcl", read(t, "testdata/mistakes.hcl"))
	if *update {
		if err := os.WriteFile("testdata/mistakes.txt", []byte(shown+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	same(t, "text", shown+"\n", read(t, "testdata/mistakes.txt"))
	if len(processes) != 1 || processes[0].Name != "leaky" {
		t.Errorf("got %d processes, want only the one without errors", len(processes))
	}
}

func TestPlacesAndUses(t *testing.T) {
	p := mustCompile(t, inProcess(`defaults { timeout = input.t }
		step a { service = "s" ; where = provider.name == input.on ; compensate { service = "u" ; input = [step.a.id, step.a.id] } }
		loop l { state = step.a ; while = loop.index < 2 ; step b { service = "s" } ; output = step.b.n }
		choose c { case x { when = step.l.ok } }
		output = instance.id`))
	same(t, "uses", p.Uses, map[string][]plan.Use{
		"input":  {{At: 2, Field: "t"}, {At: 2, Field: "on"}, {At: 6, Field: "t"}},
		"step.a": {{At: 3, Field: "id"}, {At: 4}},
		"step.b": {{At: 8, Field: "n"}},
		"loop":   {{At: 9, Field: "index"}},
		"step.l": {{At: 11, Field: "ok"}},
	})
	same(t, "places", []any{p.Body.At, p.Body.End, p.Block(6).Name, p.Sequence(11).Name}, []any{1, 14, "b", "x"})
}

func TestDefaultsAndAnchors(t *testing.T) {
	blocks := mustCompile(t, inProcess(`defaults { timeout = "1s" ; provider_timeout = "2s" ; retry { attempts = 5 } }
		step plain { service = "s" }
		step own { service = "s" ; timeout = "3s" ; same_peer_as = "plain" ; retry { backoff = "4s" } }
		step child { process = "c" }
		gather all { service = "s" }`)).Body.Blocks
	var got []string
	for _, b := range blocks {
		set := []*expr.Expr{b.Timeout, b.ProviderTimeout}
		if b.Retry != nil {
			set = append(set, b.Retry.Attempts, b.Retry.Backoff)
		}
		line := fmt.Sprint(b.Anchor)
		for _, e := range set {
			if e != nil {
				line += " " + e.Source
			}
		}
		got = append(got, line)
	}
	same(t, "steps", got, []string{`true "1s" "2s" 5`, `false "3s" "2s" "4s"`, `false "2s"`, "false"})
}

func TestHashFollowsMeaning(t *testing.T) {
	text := read(t, "testdata/everything.hcl")
	hash := mustCompile(t, text).Hash
	laidOut := regexp.MustCompile(` +(=|==) `).ReplaceAllString(text, " /* is */ $1")
	processes, _, shown := compile("other.hcl", "\uFEFF# A note.\r\n"+strings.ReplaceAll(laidOut, "\n", "\r\n"))
	if len(processes) != 1 || processes[0].Hash != hash {
		t.Errorf("layout changed the hash\n%s", shown)
	}
	for _, edit := range [][2]string{
		{"retry {}", ""}, {`"1h"`, `"2h"`}, {"number, 1", "number, 2"}, {`"1d"`, `"2d"`}, {"pivot   = true", ""},
		{`"declined", `, ""}, {`"near"`, `"close"`}, {" for ", "  for "}, {"One of", "Two of"}, {"state = 0", "max = 0"},
	} {
		if mustCompile(t, strings.Replace(text, edit[0], edit[1], 1)).Hash == hash {
			t.Errorf("replacing %q with %q left the hash alone", edit[0], edit[1])
		}
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(depth int) string {
		var b strings.Builder
		for i := range depth {
			fmt.Fprintf(&b, "try t%d { option o { ", i)
		}
		return inProcess(b.String() + strings.Repeat(" } }", depth))
	}
	if _, err := plan.Decode(wire.Encode(mustCompile(t, nested(64)))); err != nil {
		t.Error(err)
	}
	if _, _, shown := compile("p.hcl", nested(65)); !strings.Contains(shown, "limit is 64") {
		t.Errorf("got %q", shown)
	}
}

func TestDefaultsCannotMultiplyWithoutBound(t *testing.T) {
	text := `defaults { timeout = "` + strings.Repeat("x", 1<<17) + `${input}" }` + chain(130)
	if _, _, shown := compile("p.hcl", inProcess(text)); strings.Count(shown, "Defaults too large") != 1 {
		t.Errorf("got %q", shown)
	}
}

func TestCall(t *testing.T) {
	p, err := process.Call("stock.count")
	if err != nil {
		t.Fatal(err)
	}
	b := p.Body.Blocks[0]
	same(t, "call", []string{p.Name, b.Name, b.Service, b.Input.Source}, []string{"stock.count", "stock.count", "stock.count", "input"})
	if _, err := process.Call(`a" {`); err == nil {
		t.Error("a bad name was accepted")
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(read(f, "testdata/everything.hcl"))
	f.Add(read(f, "testdata/mistakes.hcl"))
	for _, c := range diagnoses {
		f.Add(inProcess(c.body))
	}
	f.Fuzz(func(t *testing.T, text string) {
		processes, _, _ := compile("p.hcl", text)
		for _, p := range processes {
			data := wire.Encode(p)
			q, err := plan.Decode(data)
			if err != nil || !bytes.Equal(wire.Encode(q), data) {
				t.Fatalf("the definition does not survive storage: %v", err)
			}
			for _, e := range q.Expressions {
				if _, err := expr.Parse(e.Source, e.File, e.Line); err != nil {
					t.Fatalf("stored expression %q: %v", e.Source, err)
				}
			}
			if _, err := q.CheckInput(nil); err != nil && strings.HasPrefix(err.Error(), "damaged") {
				t.Fatal(err)
			}
			for _, service := range q.Services() {
				if _, err := plan.Decode(wire.Encode(process.Fragment(q, service))); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}

func chain(steps int) string {
	var b strings.Builder
	b.WriteString("\nlet s0 { value = 0 }\n")
	for i := 1; i <= steps; i++ {
		fmt.Fprintf(&b, "step s%d { service = \"s\" ; input = step.s%d.n }\n", i, i-1)
	}
	return b.String()
}

func BenchmarkCompile(b *testing.B) {
	for _, steps := range []int{5_000, 50_000} {
		text := inProcess(chain(steps))
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				process.Fragment(mustCompile(b, text), "s")
			}
		})
	}
}
