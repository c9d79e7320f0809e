package items

import (
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// Claim gives a key to a seat, whose log was at Head when it asked. As a release, it frees a key
// that the seat has not asked for again since Head.
type Claim struct {
	Key  string    `cbor:"1,keyasint"`
	Seat wire.Seat `cbor:"2,keyasint"`
	Head uint64    `cbor:"3,keyasint,omitempty"`
}

// holding is a claim that was granted.
type holding struct {
	Claim  Claim  `cbor:"1,keyasint"`
	Latest uint64 `cbor:"2,keyasint,omitempty"` // the highest Head with which the seat has asked
	Index  uint64 `cbor:"3,keyasint,omitempty"` // of the backbone's entry that granted it
}

func (h holding) order() string { return number(h.Index) + h.Claim.Key }

// Directory says which seat owns each key. It is a part of the backbone's state. Its zero value is empty.
type Directory struct {
	byKey   btree.Map[string, *holding]
	byIndex btree.Map[string, *holding]
	counts  map[wire.Seat]int
	index   uint64 // of the last grant
	freed   uint64 // the highest index of a grant that is gone
}

// Claim returns the seat that has the key from now on.
func (d *Directory) Claim(index uint64, c Claim) wire.Seat {
	if h, held := d.byKey.Get(c.Key); held {
		if h.Claim.Seat == c.Seat {
			h.Latest = max(h.Latest, c.Head)
		}
		return h.Claim.Seat
	}
	d.index = index
	d.add(holding{Claim: c, Latest: c.Head, Index: index})
	return c.Seat
}

func (d *Directory) add(h holding) {
	if d.counts == nil {
		d.counts = map[wire.Seat]int{}
	}
	d.byKey.Set(h.Claim.Key, &h)
	d.byIndex.Set(h.order(), &h)
	d.counts[h.Claim.Seat]++
}

// Release is safe to repeat, however late.
func (d *Directory) Release(c Claim) {
	if h, held := d.byKey.Get(c.Key); held && h.Claim.Seat == c.Seat && h.Latest < c.Head {
		d.remove(h)
	}
}

func (d *Directory) remove(h *holding) {
	d.byKey.Delete(h.Claim.Key)
	d.byIndex.Delete(h.order())
	d.freed = max(d.freed, h.Index)
	if d.counts[h.Claim.Seat]--; d.counts[h.Claim.Seat] == 0 {
		delete(d.counts, h.Claim.Seat)
	}
}

// Forget frees the keys of the seats that are gone.
func (d *Directory) Forget(gone func(wire.Seat) bool) {
	if slices.ContainsFunc(slices.Collect(maps.Keys(d.counts)), gone) {
		for _, h := range d.byKey.Values() {
			if gone(h.Claim.Seat) {
				d.remove(h)
			}
		}
	}
}

// Counts returns how many keys each seat has.
func (d *Directory) Counts() map[wire.Seat]int { return maps.Clone(d.counts) }

// Owners is the directory's answer about a pattern.
type Owners struct {
	// Seats has each owner of a key that matches. From Since, it also has a number in that one's log
	// before which those keys have no entry.
	Seats map[wire.Seat]uint64 `cbor:"1,keyasint,omitempty"`
	Index uint64               `cbor:"2,keyasint,omitempty"` // to ask Since next
	Gap   bool                 `cbor:"3,keyasint,omitempty"` // keys have come and gone, and may have matched
}

// Owners returns those of all keys that match.
func (d *Directory) Owners(pattern Pattern) Owners {
	found := Owners{Seats: map[wire.Seat]uint64{}, Index: d.index}
	from, to := pattern.bounds("")
	d.byKey.Ascend(from, func(key string, h *holding) bool {
		if _, listed := found.Seats[h.Claim.Seat]; key < to && !listed && pattern.Match(key) {
			found.Seats[h.Claim.Seat] = 0
		}
		return key < to && len(found.Seats) < len(d.counts)
	})
	return found
}

// Since is Owners for the keys that were granted after an index.
func (d *Directory) Since(pattern Pattern, index uint64) Owners {
	found := Owners{Seats: map[wire.Seat]uint64{}, Index: max(index, d.index), Gap: index < d.freed}
	d.byIndex.Ascend(number(index+1), func(_ string, h *holding) bool {
		if head, listed := found.Seats[h.Claim.Seat]; (!listed || h.Claim.Head < head) && pattern.Match(h.Claim.Key) {
			found.Seats[h.Claim.Seat] = h.Claim.Head
		}
		return true
	})
	return found
}

// Snapshot is a directory as it is stored. It shares nothing with it.
type Snapshot struct {
	Holdings []holding `cbor:"1,keyasint,omitempty"`
	Index    uint64    `cbor:"2,keyasint,omitempty"`
	Freed    uint64    `cbor:"3,keyasint,omitempty"`
}

// Snapshot returns the directory's.
func (d *Directory) Snapshot() Snapshot {
	s := Snapshot{Index: d.index, Freed: d.freed}
	for _, h := range d.byKey.Values() {
		s.Holdings = append(s.Holdings, *h)
	}
	return s
}

// Restore returns the directory of a snapshot.
func (s Snapshot) Restore() *Directory {
	d := &Directory{index: s.Index, freed: s.Freed}
	for _, h := range s.Holdings {
		d.add(h)
	}
	return d
}
