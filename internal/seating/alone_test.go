package seating

import (
	"slices"
	"testing"

	"github.com/osiris-hdb/osiris/internal/wire"
)

func TestAMemberLeftAloneWithoutItsMirroredSeatGetsANewOne(t *testing.T) {
	c, a := Chart{}.Admit("a")
	c, b := c.Admit("b")
	opened := c.Mirror(b)
	c, _ = c.Apply(Change{Swap: &Swap{Seat: opened, Epoch: 1, Primary: b, Standby: a}})

	whole := c.Alone(b, func(wire.Seat) bool { return true })
	if p, _ := whole.Placement(opened); len(whole.Members) != 1 || p.Primary != b || p.Standby != 0 || !slices.Equal(whole.Lost, []Loss{{a.Seat(), "a"}}) {
		t.Errorf("with all its seats, got %+v", whole)
	}
	bare := c.Alone(b, func(seat wire.Seat) bool { return !seat.Mirrored() })
	if _, lost := bare.Loss(opened); !lost || bare.Mirror(b) <= opened {
		t.Errorf("without the mirrored one, got %+v", bare)
	}
}
