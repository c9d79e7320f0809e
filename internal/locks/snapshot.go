package locks

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// Lock is a name that is held or waited for.
type Lock struct {
	Name    string   `cbor:"1,keyasint"`
	Holders []string `cbor:"2,keyasint,omitempty"`
	Written bool     `cbor:"3,keyasint,omitempty"` // by its one holder; else they read it
	Waiters []Waiter `cbor:"4,keyasint,omitempty"` // in the order of service
}

// Waiter is one place in a name's queue.
type Waiter struct {
	Owner  string `cbor:"1,keyasint"`
	Write  bool   `cbor:"2,keyasint,omitempty"`
	Ticket uint64 `cbor:"3,keyasint"`
}

// Locks returns every name in use, in order.
func (t *Table) Locks() []Lock { return describe(slices.Collect(maps.Values(t.names))) }

// LocksOf returns the names that an owner holds or waits for, in order.
func (t *Table) LocksOf(id string) []Lock {
	o := t.owners[id]
	if o == nil {
		return nil
	}
	names := slices.Clone(o.held)
	for _, w := range o.waits {
		for _, p := range w.places {
			names = append(names, p.name)
		}
	}
	return describe(names)
}

// InUse reports whether anyone holds a name or waits for it.
func (t *Table) InUse(name string) bool { return t.names[name] != nil }

func byText(a, b *name) int { return strings.Compare(a.text, b.text) }

func describe(names []*name) (locks []Lock) {
	slices.SortFunc(names, byText)
	for _, n := range slices.Compact(names) {
		locks = append(locks, n.describe(math.MaxInt))
	}
	return locks
}

// describe spells out at most limit holders, and as many waiters.
func (n *name) describe(limit int) Lock {
	lock := Lock{Name: n.text, Written: n.written}
	n.holders.Scan(func(id string, _ *owner) bool {
		lock.Holders = append(lock.Holders, id)
		return len(lock.Holders) < limit
	})
	for e := n.queue.Front(); e != nil && len(lock.Waiters) < limit; e = e.Next() {
		lock.Waiters = append(lock.Waiters, e.Value.(*place).waiter())
	}
	return lock
}

func (p *place) waiter() Waiter {
	return Waiter{Owner: p.wait.owner.id, Write: p.write, Ticket: p.wait.ticket}
}

type snapshot struct {
	Ages   uint64                 `cbor:"1,keyasint,omitempty"`
	Homes  map[wire.Seat]*home    `cbor:"2,keyasint,omitempty"`
	Owners map[string]storedOwner `cbor:"3,keyasint,omitempty"`
	Locks  []Lock                 `cbor:"4,keyasint,omitempty"`
	Era    uint64                 `cbor:"5,keyasint,omitempty"`
}

type storedOwner struct {
	Seat    wire.Seat `cbor:"1,keyasint"`
	Age     uint64    `cbor:"2,keyasint"`
	Pivoted bool      `cbor:"3,keyasint,omitempty"`
	Tickets []uint64  `cbor:"4,keyasint,omitempty"`
}

// Snapshot encodes the table. Equal tables give equal bytes.
func (t *Table) Snapshot() []byte {
	s := snapshot{Ages: t.ages, Era: t.era, Homes: t.homes, Owners: map[string]storedOwner{}, Locks: t.Locks()}
	for id, o := range t.owners {
		stored := storedOwner{Seat: o.seat, Age: o.age, Pivoted: o.pivoted}
		for _, w := range o.waits {
			stored.Tickets = append(stored.Tickets, w.ticket)
		}
		s.Owners[id] = stored
	}
	return wire.Encode(s)
}

// Restore returns the table of a Snapshot, or an empty one for no bytes.
func Restore(data []byte) (*Table, error) {
	t := New()
	if len(data) == 0 {
		return t, nil
	}
	var s snapshot
	if err := wire.Decode(data, &s); err != nil {
		return nil, err
	}
	if slices.Contains(slices.Collect(maps.Values(s.Homes)), nil) {
		return nil, errors.New("the table of names has an empty home")
	}
	t.ages, t.era = s.Ages, s.Era
	maps.Copy(t.homes, s.Homes)
	waits := map[Waiter]*wait{}
	for id, stored := range s.Owners {
		o := &owner{id: id, seat: stored.Seat, age: stored.Age, pivoted: stored.Pivoted}
		for _, ticket := range stored.Tickets {
			w := &wait{owner: o, ticket: ticket}
			o.waits, waits[Waiter{Owner: id, Ticket: ticket}] = append(o.waits, w), w
		}
		t.owners[id] = o
		t.home(o.seat).waiting += len(o.waits)
	}
	for _, lock := range s.Locks {
		if !t.restore(lock, waits) {
			return nil, fmt.Errorf("the lock on %q names an owner that the snapshot lacks", lock.Name)
		}
	}
	return t, nil
}

func (t *Table) restore(lock Lock, waits map[Waiter]*wait) bool {
	n := t.name(lock.Name)
	for _, id := range lock.Holders {
		if t.owners[id] == nil {
			return false
		}
		n.hold(t.owners[id], lock.Written)
	}
	for _, waiter := range lock.Waiters {
		w := waits[Waiter{Owner: waiter.Owner, Ticket: waiter.Ticket}]
		if w == nil {
			return false
		}
		p := &place{wait: w, name: n, write: waiter.Write}
		if p.element, w.places = n.queue.PushBack(p), append(w.places, p); p.write {
			n.writers++
		}
	}
	return true
}
