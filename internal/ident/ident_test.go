package ident

import (
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/wire"
)

var noon = time.Date(2030, 5, 1, 12, 0, 0, 7e6, time.UTC)

func TestAnIDNamesItsHomeAndItsStart(t *testing.T) {
	for _, seat := range []wire.Seat{1, 31, 32767, 32768, 1 << 29} {
		id := New(Stamp(0).Next(noon), seat)
		if Home(id) != seat || !Started(id).Equal(noon) {
			t.Errorf("%s: home %d, started %s", id, Home(id), Started(id))
		}
		if id < Floor(noon) || id >= Floor(noon.Add(time.Millisecond)) {
			t.Errorf("%s is not between the floors of its millisecond and the next", id)
		}
	}
}

func TestIDsAscendWhateverTheClockDoes(t *testing.T) {
	var stamp Stamp
	last := ""
	for i := range 5000 {
		stamp = stamp.Next(noon.Add(-time.Duration(i/2000) * time.Hour))
		id := New(stamp, 1)
		if id <= last {
			t.Fatalf("%s came after %s", id, last)
		}
		last = id
	}
}

func TestOtherTextHasNoHome(t *testing.T) {
	for _, text := range []string{"", "1m2", "1m2abcdef00/01", "1m2abcdefu0001", "1m2abcdef000000000001"} {
		if Home(text) != 0 {
			t.Errorf("%q has the home %d", text, Home(text))
		}
	}
}
