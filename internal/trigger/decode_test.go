package trigger

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/source"
)

func load(dir, body string) (*Trigger, error) {
	return source.Load(source.Stored{File: "t.hcl", Dir: dir, Line: 1, Text: "trigger \"t\" {\n" + body + "\n}"}, Decode)
}

func mustLoad(t testing.TB, dir, block string) *Trigger {
	t.Helper()
	trigger, err := load(dir, "process = \"p\"\n"+block)
	if err != nil {
		t.Fatal(err)
	}
	return trigger
}

func TestMistakesAreExplained(t *testing.T) {
	const p, hook = "process = \"p\"\n", "webhook { secret = \"s\" }\n"
	files := func(more string) string { return p + "files {\ndir = \"in\"\n" + more + "\n}" }
	for body, want := range map[string]string{
		hook:                                `"process" is required`,
		hook + `process = event.body`:       "literal string",
		hook + `process = "a b"`:            "Invalid process name",
		p:                                   "where its events come from",
		p + `file { dir = "x" }`:            `Did you mean "files"?`,
		p + `match { rule = "search A" }`:   "rule:1:9: expected a variable",
		p + `changes { source = "a" }`:      `"table" is required`,
		p + hook + `call { service = "s" }`: "has a webhook block at t.hcl:3",
		p + hook + `when = event.path`:      `webhook block has no attribute "path", only body, headers`,
		p + hook + `input = body`:           "Did you mean event.body?",
		p + hook + `order_by = evnt.body`:   `Did you mean "event"?`,
		p + hook + `input = env("HOME")`:    `no function named "env" here`,
		p + hook + `when = [1]`:             `"when" cannot be used`,
		p + `webhook {}`:                    `"secret" is required`,
		p + `webhook { secret = " " }`:      "must not be empty",
		p + `webhook { secret = null }`:     "must be a string",
		p + `webhook { secret = env() }`:    "takes 1 argument",
		p + `call {}`:                       `"service" is required`,
		p + `files { dir = event.path }`:    "cannot use variables",
		files(`settle = "soon"`):            `"settle" cannot be used`,
		files(`settle = "-1s"`):             `"settle" cannot be used`,
		files(`settle = env("X")`):          `only "dir" and "secret" can`,
		files(`pattern = "*.{a"`):           "left open",
		files(`pattern = "../*"`):           "below dir",
		files(`pattern = "/in/*"`):          "below dir",

		p + hook + "}\ntrigger \"t\" {\n" + p + hook: "already defined at t.hcl:1",
	} {
		if _, err := load("/", body); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "t.hcl:") {
			t.Errorf("%s\ngave %v, want %q", body, err, want)
		}
	}
}

func TestWhatNoEventHasIsWarnedOf(t *testing.T) {
	const files, hook = "files { dir = \"in\" }\n", "webhook { secret = \"s\" }\n"
	for body, want := range map[string]string{
		files + `when = event.change == "modified"`:                     `never "modified"`,
		files + `input = { gone = "deleted" != event.change }`:          `never "deleted"`,
		files + `when = contains(["created", "Changed"], event.change)`: `never "Changed"`,
		hook + `order_by = try(event.headers["X-Tenant"], null)`:        `Write "x-tenant"`,
		hook + `input = event.headers.authorization`:                    `leave out the header "authorization"`,

		files + `when = contains(["created", "changed"], event.change) || "removed" == event.change`:            "",
		files + `when = upper(event.change) == "CREATED" && event.path != "x" && event.change != event.path`:    "",
		hook + `input = [event.headers, event.headers["x-id"], event.body.Signature, event.body.change == "x"]`: "",
	} {
		file, _ := source.Parse("t.hcl", "/", []byte("trigger \"t\" {\nprocess = \"p\"\n"+body+"\n}"))
		triggers, diags := Decode([]*source.File{file})
		if len(triggers) != 1 || (len(diags) == 0) != (want == "") || !strings.Contains(diags.Error(), want) {
			t.Errorf("%s\ngave %d triggers and %v, want one and %q", body, len(triggers), diags, want)
		}
	}
}

func TestCheckLooksAtThisPeer(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "blank"), "\n")
	t.Setenv("INBOX", dir)
	t.Setenv("UNSET", "")
	must(t, os.Unsetenv("UNSET"))
	for block, want := range map[string]struct{ warning, err string }{
		`files { dir = env("INBOX") }`:       {},
		`files { dir = "later" }`:            {warning: "as soon as"},
		`files { dir = "blank" }`:            {err: "not a folder"},
		`webhook { secret = env("UNSET") }`:  {err: "is not set"},
		`webhook { secret = file("blank") }`: {err: "must not be empty"},
	} {
		warning, err := mustLoad(t, dir, block).Source.Check()
		if (warning == "") != (want.warning == "") || !strings.Contains(warning, want.warning) ||
			(err == nil) != (want.err == "") || err != nil && !strings.Contains(err.Error(), want.err) {
			t.Errorf("%s: got %q and %v, want %+v", block, warning, err, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		glob, path string
		want       bool
	}{
		{"*.csv", "deep/down/A.CSV", true},
		{"*.csv", "a.csv.part", false},
		{"./*.csv", "a.csv", true},
		{"./*.csv", "sub/a.csv", false},
		{"scans/**/*.{png,JPG}", "scans/a.jpg", true},
		{"scans/**/*.{png,JPG}", "scans/x/y/a.png", true},
		{"scans/**/*.{png,JPG}", "other/scans/a.png", false},
		{"[!.]*", "sub/.hidden", false},
		{"caf\u00e9*", "cafe\u0301.txt", true},
	} {
		p, err := parsePattern(c.glob)
		if err != nil || p.matches(filepath.FromSlash(c.path)) != c.want {
			t.Errorf("%s on %s: want %v; error: %v", c.glob, c.path, c.want, err)
		}
	}
}
