package index

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/feature"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// Each script is calls for one path, as VERB:KEY. The index is reopened between them.
func TestRepeatsAndLateCalls(t *testing.T) {
	for script, want := range map[string]string{
		"put:a put:a":                    "a",
		"put:a put:b put:a":              "b",
		"put:a remove:r put:a":           "",
		"remove:r put:a remove:r":        "a",
		"put:a retract:a retract:a":      "",
		"retract:a put:a":                "",
		"put:a put:b retract:a":          "b",
		"put:a retract:a put:b put:a":    "b",
		"put:a remove:r put:b retract:a": "b",
	} {
		file := filepath.Join(t.TempDir(), "index")
		var got Entry
		for call := range strings.FieldsSeq(script) {
			x, err := Open(file)
			testbed.Must(t, err)
			switch verb, key, _ := strings.Cut(call, ":"); verb {
			case "put":
				testbed.Must(t, x.Put(key, Entry{Path: "p", Name: key, Preview: []byte(key)}))
			case "remove":
				testbed.Must(t, x.Remove(key, "p"))
			case "retract":
				testbed.Must(t, x.Retract(key, "p"))
			}
			if got, err = x.Get("p"); !errors.Is(err, ErrNotIndexed) {
				testbed.Must(t, err)
			}
			testbed.Must(t, x.Close())
		}
		if got.Name != want || string(got.Preview) != want {
			t.Errorf("after %s the entry is %+v, want that of %q", script, got, want)
		}
	}
}

func TestNearest(t *testing.T) {
	x, err := Open(filepath.Join(t.TempDir(), "index"))
	testbed.Must(t, err)
	defer x.Close()
	for path, v := range map[string]byte{"far": 200, "near": 110, "query": 100, "twin": 100} {
		testbed.Must(t, x.Put(path, Entry{Path: path, Colour: feature.Vector{v}, Texture: feature.Vector{v}}))
	}
	got, err := x.Nearest("query", 2)
	if err != nil || len(got) != 2 || got[0] != (Match{Path: "twin"}) || got[1].Path != "near" || got[1].Distance <= 0 {
		t.Errorf("the nearest are %+v, %v", got, err)
	}
	if _, err := x.Nearest("other", 2); !errors.Is(err, ErrNotIndexed) {
		t.Errorf("a picture that is not there gives %v", err)
	}
}
