package service

import (
	"math"
	"reflect"
	"testing"

	"github.com/osiris-hdb/osiris/internal/source"
)

// FuzzDecode holds that a service which is accepted loads again from its stored form. It runs none.
func FuzzDecode(f *testing.F) {
	for _, body := range []string{
		`exec { command = ["true", input.x] }`, "concurrency = 2 * 2\nrate = \"30/m\"\ntimeout = \"1d\"\nexec { command = [\"true\"] }",
		"labels = { zone = \"eu\", cores = 8 }\ncost = 0.5\nhttp { url = \"${env(\"URL\")}/b\" }", `exce {}`, `rate = "0/s"`, `http { url = `,
	} {
		f.Add("service \"s\" {\n"+body+"\n}", 1)
	}
	f.Add("", math.MaxInt)
	f.Fuzz(func(t *testing.T, text string, line int) {
		_, _ = source.Load(source.Stored{Line: line, Text: text}, Decode) // as from a damaged store
		services, diags := decodeText(text)
		if diags.HasErrors() {
			return
		}
		for _, s := range services {
			if again, err := source.Load(s.Stored, Decode); err != nil || !reflect.DeepEqual(again.Offer, s.Offer) {
				t.Errorf("%+v loads as %+v: %v", s, again, err)
			}
		}
	})
}
