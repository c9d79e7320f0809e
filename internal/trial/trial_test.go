package trial

import (
	"encoding/xml"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/process"
)

var update = flag.Bool("update", false, "rewrite the expected transcripts")

// load decodes a file of testdata, along with the processes.
func load(t *testing.T, name string) ([]*Test, error) {
	t.Helper()
	t.Chdir("testdata")
	files, err := source.Read("processes.hcl", name+".hcl")
	if err != nil {
		t.Fatal(err)
	}
	processes, diags := process.Compile(files)
	if err := source.AsError(diags, files); err != nil {
		t.Fatal(err)
	}
	tests, diags := Decode(files, processes)
	return tests, source.AsError(diags, files)
}

func mustLoad(t *testing.T, name string) []*Test {
	t.Helper()
	tests, err := load(t, name)
	if err != nil || len(tests) == 0 {
		t.Fatalf("%d tests: %v", len(tests), err)
	}
	for _, test := range tests { // so that they are reached quickly
		test.bounds = bounds{work: 2500, attempts: 100, idle: 15_000, faults: 2000, exploration: 4000}
	}
	return tests
}

func compare(t *testing.T, name, got string) {
	t.Helper()
	path := name + ".txt"
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if changes := diff.Diff(path, want, "got", []byte(got)); err != nil || changes != nil {
		t.Errorf("%v\n%s", err, changes)
	}
}

func TestPassing(t *testing.T) {
	for _, test := range mustLoad(t, "passing") {
		if result := test.Run(); !result.Passed {
			t.Errorf("%s: %s", test.Name, strings.Join(result.Failures, "\n"))
		}
	}
}

func TestFailing(t *testing.T) {
	var out strings.Builder
	for _, test := range mustLoad(t, "failing") {
		result := test.Run()
		if Print(render.Printer{Out: &out}, result); result.Passed {
			t.Errorf("%s passed", test.Name)
		}
	}
	compare(t, "failing", out.String())
}

func TestMistakes(t *testing.T) {
	_, err := load(t, "mistakes")
	if err == nil {
		t.Fatal("no mistake was found")
	}
	compare(t, "mistakes", err.Error()+"\n")
}

func TestExplore(t *testing.T) {
	var out strings.Builder
	for _, test := range mustLoad(t, "explored") {
		result := test.Run()
		result.Exploration = test.Explore()
		Print(render.Printer{Out: &out}, result)
	}
	compare(t, "explored", out.String())
}

func TestJUnitKeepsText(t *testing.T) {
	const text = "<a b=\"c\"> & ]]> é\nnext"
	report, err := JUnit([]Result{{Name: text, File: "a.hcl", Failures: []string{text + "\x00"}}, {File: "b.hcl", Passed: true}})
	var read junitSuites
	if err != nil || xml.Unmarshal(report, &read) != nil || len(read.Suites) != 2 {
		t.Fatalf("%v\n%s", err, report)
	}
	if c := read.Suites[0].Cases[0]; read.Tests != 2 || read.Failures != 1 || c.Name != text || c.Failure.Text != text+"\uFFFD" {
		t.Errorf("%s", report)
	}
}
