package seating

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/osiris-hdb/osiris/internal/wire"
)

func chartOf(names ...string) (c Chart) {
	for _, name := range names {
		c, _ = c.Admit(name)
	}
	return c
}

func apply(t *testing.T, c Chart, changes ...Change) Chart {
	t.Helper()
	for _, change := range changes {
		next, refusal := c.Apply(change)
		if refusal != nil {
			t.Fatalf("%+v: %v", change, refusal)
		}
		c = next
	}
	return c
}

func swap(seat wire.Seat, epoch uint64, primary, standby Peer) Change {
	return Change{Swap: &Swap{Seat: seat, Epoch: epoch, Primary: primary, Standby: standby}}
}

func TestOneSwapWinsAnEpochAndTheOriginGetsANewMirror(t *testing.T) {
	c := chartOf("a", "b", "c")
	seat := c.Mirror(1)
	c = apply(t, c, swap(seat, 1, 1, 2))
	for _, vain := range []Change{swap(seat, 2, 3, 1), swap(seat, 3, 2, 3), swap(seat, 2, 2, 2), swap(seat, 2, 2, 9), {Retire: seat}} {
		if !apply(t, c, vain).Equal(c) {
			t.Errorf("%+v changed the chart", vain.Swap)
		}
	}
	c = apply(t, c, swap(seat, 2, 2, 3), swap(seat, 2, 1, 3))
	if p, _ := c.Placement(seat); p != (Placement{Seat: seat, Origin: 1, OriginName: "a", Epoch: 2, Primary: 2, Standby: 3, Adopted: true}) {
		t.Errorf("after the takeover: %+v", p)
	}
	if fresh, _ := c.Placement(c.Mirror(1)); fresh.Seat == seat || fresh.Open() {
		t.Errorf("the origin's mirror is %+v", fresh)
	}
	if c = apply(t, c, Change{Retire: seat}); !c.Gone(seat) || len(c.Lost) > 0 || c.Gone(0) || c.Gone(c.LastMirrored+1) {
		t.Errorf("after retiring: %+v", c)
	}
}

func TestRemovalLosesTheSeatsWithNoCopyLeft(t *testing.T) {
	c := chartOf("a", "b", "c")
	seat := c.Mirror(1)
	c = apply(t, c, swap(seat, 1, 1, 2), Change{Remove: []Peer{1}})
	if !slices.Equal(c.Lost, []Loss{{1, "a"}}) {
		t.Errorf("with the standby left: %+v", c.Lost)
	}
	if c = apply(t, c, Change{Remove: []Peer{2}}); !slices.Equal(c.Lost, []Loss{{1, "a"}, {2, "b"}, {seat, "b"}, {seat + 1, "b"}}) {
		t.Errorf("with both gone: %+v", c.Lost)
	}
	for _, last := range []Change{{Remove: []Peer{3}}, {Leave: 3}} {
		if _, refusal := c.Apply(last); refusal == nil {
			t.Errorf("%+v took the last peer", last)
		}
	}
}

func TestAPeerDepartsOnceItsOpenSeatsAreHandedOver(t *testing.T) {
	c := apply(t, chartOf("a", "b"), Change{Leave: 1}, swap(1, 1, 1, 2))
	if _, refusal := c.Apply(Change{Depart: 1}); refusal == nil {
		t.Error("it departed with its seat")
	}
	if c = apply(t, c, swap(1, 2, 2, 0), Change{Depart: 1}); len(c.Members) != 1 || len(c.Lost) > 0 || c.Mirror(1) != 0 {
		t.Errorf("after it departed: %+v", c)
	}
}

func TestRandomChangesNeverSetAChartBack(t *testing.T) {
	for seed := range uint64(200) {
		random, c := rand.New(rand.NewPCG(seed, 0)), chartOf("a", "b", "c", "d")
		for range 60 {
			peer := func() Peer { return Peer(random.IntN(int(c.LastPlain) + 1)) }
			p := c.Seats[random.IntN(len(c.Seats))]
			change := []Change{
				swap(p.Seat, p.Epoch+1, p.Primary, peer()), swap(p.Seat, p.Epoch+1, p.Standby, peer()), swap(p.Seat, p.Epoch+1, peer(), 0),
				{Retire: p.Seat}, {Leave: peer()}, {Depart: peer()}, {Remove: []Peer{peer()}},
			}[random.IntN(7)]
			before := wire.Encode(c)
			next, _ := c.Apply(change)
			if again, _ := next.Apply(change); !again.Equal(next) || !reflect.DeepEqual(wire.Encode(c), before) {
				t.Fatalf("seed %d: %+v is not safe to repeat, or changed its chart in place", seed, change)
			}
			for _, p := range next.Seats {
				if was, _ := c.Placement(p.Seat); c.Gone(p.Seat) || p.Epoch < was.Epoch || !next.has(p.Primary) && !next.has(p.Standby) {
					t.Fatalf("seed %d: %+v made %+v of %+v", seed, change, p, was)
				}
			}
			if c = next; len(c.Members) < 3 || len(c.Seats) == 0 {
				c, _ = c.Admit("new")
			}
		}
	}
}
