package node

import (
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/seating"
)

func TestARemovedPeerStopsAndSaysWhy(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	config := loopback(t, "b", a)
	b := must(Start(t.Context(), config))
	must(0, a.peer.repo.Reseat(t.Context(), seating.Change{Remove: []seating.Peer{b.peer.repo.Self().Peer}}))
	<-b.Done()
	stopped := b.Close()
	_, again := Start(t.Context(), config)
	for _, err := range []error{stopped, again} {
		if err == nil || !strings.Contains(err.Error(), "was removed") {
			t.Errorf("got %v, want to hear of the removal", err)
		}
	}
}
