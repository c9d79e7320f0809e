package process_test

import (
	"strings"
	"testing"
)

func TestOnlyBuiltinsThatWriteNeedUndoing(t *testing.T) {
	for service, warned := range map[string]bool{"osiris.catalog.lookup": false, "osiris.item.get": false, "osiris.item.put": true} {
		body := `step "a" { service = "do" ; compensate { service = "undo" } } ; step "s" { service = "` + service + `" } ; fail "f" { code = "no" }`
		if _, diags, _ := compile("p.hcl", inProcess(body)); diags.HasErrors() || strings.Contains(diags.Error(), "Step is not undone") != warned {
			t.Errorf("a step that calls %s gives %v", service, diags)
		}
	}
}
