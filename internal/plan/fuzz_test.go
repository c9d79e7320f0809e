package plan_test

import (
	"os"
	"testing"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/garble"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
)

// FuzzDecode holds that a plan which decodes can be checked against, cut into fragments and stored.
func FuzzDecode(f *testing.F) {
	text, err := os.ReadFile("../../process/testdata/everything.hcl")
	testbed.Must(f, err)
	file, _ := source.Parse("everything.hcl", "", text)
	plans, diagnostics := process.Compile([]*source.File{file})
	if diagnostics.HasErrors() {
		f.Fatal(diagnostics)
	}
	for _, p := range plans {
		for choice := range uint32(50) {
			f.Add(wire.Encode(p), 7919*choice)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte, choice uint32) {
		p, err := plan.Decode(garble.Field(data, choice))
		if err != nil {
			return
		}
		_, _ = p.CheckInput([]byte("{}")) // it may refuse
		for _, service := range p.Services() {
			if fragment := process.Fragment(p, service); fragment != nil {
				_, err := plan.Decode(wire.Encode(fragment))
				testbed.Must(t, err)
			}
		}
	})
}
