package node

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
)

func TestALargeValueSurvivesABackup(t *testing.T) {
	t.Parallel()
	calls, large := make(chan Call, 2), document(1<<20)
	a := start(t, loopback(t, "a", nil, echo("echo"), held(calls, nil)))
	deploy(t, a, `process "p" {
  step "first" {
    service = "echo"
    input   = input
  }
  step "held" { service = "work" }
  output = step.first
}`)
	id := must(a.Start(t.Context(), "p", "", json.RawMessage(large)))
	<-calls
	release := make(chan struct{})
	close(release)
	r, _ := revive(t, backUp(t, a), echo("echo"), held(calls, release))
	if ended := r.ends(id, api.Completed); !bytes.Equal(ended.Input, large) || !bytes.Equal(ended.Output, large) {
		t.Errorf("of %d bytes, the input has %d and the output %d, or they have changed", len(large), len(ended.Input), len(ended.Output))
	}
}
