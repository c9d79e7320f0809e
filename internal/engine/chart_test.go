package engine

import (
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
)

// A host reports each seat that is new to the chart as disconnected, and each batch looks at all links.
func TestASeatThatWasNeverConnectedGetsNoLink(t *testing.T) {
	chart, self := seating.Chart{}.Admit("self")
	chart, other := chart.Admit("other")
	e := NewGroup(self, chart, nil, time.Unix(1, 0)).Open(self.Seat(), &kv.Memory{})
	if e.Disconnected(other.Seat()); e.links.Len() > 0 {
		t.Errorf("it has links to %v", e.links.Keys())
	}
}
