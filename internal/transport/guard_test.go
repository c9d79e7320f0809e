package transport

import (
	"context"
	"strings"
	"testing"
)

func TestAHandlersPanicFailsOnlyItsCall(t *testing.T) {
	a, b := pair(t)
	broken := func(context.Context, PeerID, []byte) ([]byte, error) { panic("broken") }
	b.Handle("closed", broken)
	b.HandleOpen("open", broken)
	for _, caller := range []*Host{a, b} {
		for _, name := range []string{"closed", "open"} {
			if _, err := caller.Call(t.Context(), b.ID(), name, nil); err == nil || !strings.Contains(err.Error(), "a bug") {
				t.Errorf("%s gave %v", name, err)
			}
		}
	}
	if !reaches(t.Context(), a, b.ID()) {
		t.Error("the peer no longer answers")
	}
}
