package graph_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/graph"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/process"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestDrawings(t *testing.T) {
	files, err := source.Read("testdata/trip.hcl")
	if err != nil {
		t.Fatal(err)
	}
	processes, diags := process.Compile(files)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	for path, got := range map[string]string{
		"testdata/trip.mmd": graph.Mermaid(processes[0]),
		"testdata/trip.dot": graph.DOT(processes[0]),
	} {
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil || got != strings.ReplaceAll(string(want), "\r\n", "\n") {
			t.Errorf("%s differs (%v); got:\n%s", path, err, got)
		}
	}
}
