package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func problems(text string) string {
	f, diags := Parse("f.hcl", "", []byte(text))
	return Render(diags, []*File{f})
}

func TestEncodingsMeanTheSameAndAreKept(t *testing.T) {
	const (
		untidy = "process \"p\" {\noutput=<<EOT\né 𝄞\nEOT\n}\n"
		tidy   = "process \"p\" {\n  output = <<EOT\né 𝄞\nEOT\n}\n"
	)
	for _, e := range []encoding{
		{}, {crlf: true}, {marked: true},
		{marked: true, crlf: true, utf16: binary.LittleEndian}, {marked: true, utf16: binary.BigEndian},
	} {
		f, diags := Parse("f.hcl", "", e.encode([]byte(untidy)))
		if len(diags) > 0 || string(f.Text) != untidy {
			t.Errorf("%+v: got %q, %v", e, f.Text, diags)
		}
		if got := Format(f); !bytes.Equal(got, e.encode([]byte(tidy))) {
			t.Errorf("%+v: formatted as %q", e, got)
		}
	}
	if f, _ := Parse("f.hcl", "", []byte("\xFF\xFE#\x00\r\x00\n\x00")); string(f.Text) != "#\n" {
		t.Errorf("got %q", f.Text)
	}
}

func TestRefusals(t *testing.T) {
	output := func(e string) string { return "process \"p\" {\noutput = " + e + "\n}\n" }
	many := func(s string) string { return strings.Repeat(s, 5000) }
	for name, c := range map[string]struct{ text, want string }{
		"size":       {strings.Repeat("#", MaxSize+1), "4 MiB"},
		"utf-16":     {"\xFF\xFEa", "not valid UTF-16"},
		"attribute":  {"a = 1", `no attribute "a" in a file`},
		"block":      {`prcess "p" {}`, `Did you mean "process"?`},
		"labels":     {`process "p" "q" {}`, "one name"},
		"heredoc":    {output("<<-EOT \n${a} b\nEOT"), "right after the marker"},
		"bare CR":    {"process \"p\" {\routput = 1\r}\r", "LF or CRLF"},
		"brackets":   {output(many("(")), "too deeply"},
		"mismatched": {output(many("(]")), "too deeply"},
		"templates":  {output(many(`"${`)), "too deeply"},
		"directives": {output(`"` + many("%{if true}") + `"`), "too deeply"},
		"unary":      {output(many("!") + "true"), "too deeply"},
		"ternary":    {output(many("true ? 1 : ") + "1"), "too deeply"},
		"lines":      {output("(" + many("1 +\n") + "1)"), "too deeply"},
		"for":        {output("{\nfor a in b : a => " + many("-\n") + "1}"), "too deeply"},
		"splats":     {output("a" + many("[*]")), "too deeply"},
		"digits":     {output(many("1")), "too long"},
		"long list":  {output("[" + many("-1, ") + "]"), ""},
		"long map":   {output("{\n" + many("a = -1 # note\n") + "}"), ""},
		"long text":  {output(`"` + many("%{if a.b}${a.b}%{endif}") + `"`), ""},
		"deep value": {output(strings.Repeat("[", 256) + strings.Repeat("]", 256)), ""},
	} {
		if got := problems(c.text); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRenderingIsBoundedAndInert(t *testing.T) {
	pad := strings.Repeat("x", 10_000)
	got := problems("/* " + pad + "\x1b[2J */ " + pad + " {}\n")
	if len(got) > 3000 || strings.Contains(got, "\x1b") || !strings.Contains(got, "f.hcl:1\n") {
		t.Errorf("got %q", got)
	}
	if got := problems(strings.Repeat("x {}\n", maxRendered+7)); !strings.HasSuffix(got, "and 7 more.") {
		t.Errorf("ends with %q", got[len(got)-50:])
	}
}

func TestRead(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my files")
	path := func(name string) string { return filepath.Join(dir, name) }
	write := func(name, text string) {
		if err := os.WriteFile(path(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.MkdirAll(path("empty.hcl"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"b.HCL", "a.hcl", ".hidden.hcl", "notes.txt"} {
		write(name, "")
	}
	files, err := Read(dir, path("a.hcl"))
	var names []string
	for _, f := range files {
		names = append(names, f.Name, f.Dir)
	}
	if err != nil || !slices.Equal(names, []string{path("a.hcl"), dir, path("b.HCL"), dir}) {
		t.Errorf("got %v, %v", names, err)
	}
	for name, want := range map[string]string{"absent": "cannot read", "empty.hcl": "no .hcl files"} {
		if _, err := Read(path(name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", name, err)
		}
	}

	write("a.hcl", "\n\nprocess {{")
	write("b.HCL", "a = 1")
	_, err = Read(dir)
	e, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	list := Problems(e.Diagnostics, e.Files)
	if first, last := list[0], list[len(list)-1]; first.Line != 3 || first.File != path("a.hcl") || last.Source != "a = 1" {
		t.Errorf("got %+v", list)
	}
}
