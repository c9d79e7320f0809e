package trigger

import (
	"testing"

	"github.com/osiris-hdb/osiris/internal/source"
)

// FuzzDecode holds that a trigger which is accepted loads again from its stored form.
func FuzzDecode(f *testing.F) {
	for _, body := range []string{
		"call { service = \"s\" }\nwhen = event.output.ok", "webhook {\nsecret = env(\"S\")\nid = event.body.id\n}\ninput = event.body",
		"files {\ndir = \"in\"\npattern = \"**/*.{a,b}\"\nsettle = \"2s\"\n}\norder_by = event.path", `match {}`, `files { pattern = "*.{a`,
	} {
		f.Add("process = \"p\"\n" + body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if first, err := load("/", body); err == nil {
			if again, err := source.Load(first.Stored, Decode); err != nil || again.Name != first.Name || again.Process != first.Process {
				t.Errorf("%+v loads as %+v: %v", first, again, err)
			}
		}
	})
}
