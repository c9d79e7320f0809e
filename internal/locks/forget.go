package locks

import (
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// Forget drops the homes that are gone, with their owners, waits and verdicts.
func (t *Table) Forget(gone func(wire.Seat) bool) {
	for _, seat := range slices.Sorted(maps.Keys(t.homes)) {
		if gone(seat) {
			t.clear(seat, nil)
			delete(t.homes, seat)
		}
	}
}

// Recover begins an era in which the table may lack requests that it took, and verdicts that it gave.
// Names stay held, but nothing waits for one until its home has restated where it stands.
func (t *Table) Recover(era uint64) {
	var names []*name
	for _, o := range t.owners {
		names = append(names, t.dequeueAll(o)...)
	}
	t.promote(names)
	t.era = era
}

// clear ends the waits of a home's owners, and releases all but those that it keeps.
func (t *Table) clear(seat wire.Seat, keep []string) {
	keep = slices.Sorted(slices.Values(keep))
	var freed []*name
	for _, o := range t.owners {
		if o.seat != seat {
			continue
		}
		if _, kept := slices.BinarySearch(keep, o.id); kept {
			freed = append(freed, t.dequeueAll(o)...)
		} else {
			freed = append(freed, t.vacate(o)...)
			delete(t.owners, o.id)
		}
	}
	t.promote(freed)
}
