package locks

import (
	"cmp"
	"slices"
	"strings"
)

// Bounds on what a report spells out. It counts the rest.
const (
	ListedNames  = 1000
	ListedOwners = 100 // holders of one name, and waiters for it
	namedRivals  = 3
)

// Listing is a bounded view of the table.
type Listing struct {
	Locks []Listed `cbor:"1,keyasint,omitempty"` // by name
	More  int      `cbor:"2,keyasint,omitempty"`
}

// Listed is a Lock with only its first holders and waiters.
type Listed struct {
	Lock        Lock `cbor:"1,keyasint"`
	MoreHolders int  `cbor:"2,keyasint,omitempty"`
	MoreWaiters int  `cbor:"3,keyasint,omitempty"`
}

// List returns the names in use that have a prefix. Of too many, it keeps those with the longest queues.
func (t *Table) List(prefix string) (listing Listing) {
	var names []*name
	for text, n := range t.names {
		if strings.HasPrefix(text, prefix) {
			names = append(names, n)
		}
	}
	if len(names) > ListedNames {
		slices.SortFunc(names, func(a, b *name) int { return cmp.Or(b.queue.Len()-a.queue.Len(), byText(a, b)) })
		names, listing.More = names[:ListedNames], len(names)-ListedNames
	}
	slices.SortFunc(names, byText)
	for _, n := range names {
		lock := n.describe(ListedOwners)
		listing.Locks = append(listing.Locks, Listed{lock, n.holders.Len() - len(lock.Holders), n.queue.Len() - len(lock.Waiters)})
	}
	return listing
}

// Standing is what one owner holds, and what is in the way of its requests.
type Standing struct {
	Holds     []Hold `cbor:"1,keyasint,omitempty"` // by name
	MoreHolds int    `cbor:"2,keyasint,omitempty"`
	// Obstacles has, by ticket, the first name that is not free for it, with the other holders and
	// those that are ahead.
	Obstacles map[uint64]Listed `cbor:"3,keyasint,omitempty"`
}

// Hold is a name that an owner holds.
type Hold struct {
	Name  string `cbor:"1,keyasint"`
	Write bool   `cbor:"2,keyasint,omitempty"`
}

// Standing returns an owner's names, and the obstacles of those of its tickets that still wait.
func (t *Table) Standing(id string, tickets []uint64) Standing {
	o := t.owners[id]
	if o == nil {
		return Standing{}
	}
	s := Standing{MoreHolds: max(0, len(o.held)-ListedNames), Obstacles: map[uint64]Listed{}}
	for _, n := range slices.SortedFunc(slices.Values(o.held), byText)[:len(o.held)-s.MoreHolds] {
		s.Holds = append(s.Holds, Hold{Name: n.text, Write: n.written})
	}
	for _, w := range o.waits {
		if !slices.Contains(tickets, w.ticket) {
			continue
		}
		if i := slices.IndexFunc(w.places, (*place).blocked); i >= 0 {
			s.Obstacles[w.ticket] = w.places[i].obstacle()
		}
	}
	return s
}

func (p *place) obstacle() Listed {
	n, self := p.name, p.wait.owner
	lock, holders, ahead := Lock{Name: n.text, Written: n.written}, n.holders.Len(), 0
	if n.heldBy(self) {
		holders--
	}
	n.holders.Scan(func(id string, holder *owner) bool {
		if holder != self {
			lock.Holders = append(lock.Holders, id)
		}
		return len(lock.Holders) < namedRivals
	})
	for e := n.queue.Front(); e != p.element; e = e.Next() {
		if other := e.Value.(*place); other.wait.owner != self {
			if ahead++; ahead <= namedRivals {
				lock.Waiters = append(lock.Waiters, other.waiter())
			}
		}
	}
	return Listed{lock, holders - len(lock.Holders), ahead - len(lock.Waiters)}
}
