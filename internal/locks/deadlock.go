package locks

import "slices"

// breakDeadlocks refuses waits until no cycle passes through an owner that has just asked for
// something. Only asking makes one owner wait for another, so there is no other cycle.
func (t *Table) breakDeadlocks(o *owner) {
	if len(o.waits) == 0 || !o.inTheWay() {
		return // so that joining a long queue does not cost a walk along it
	}
	for cycle := o.cycle(); cycle != nil; cycle = o.cycle() {
		victim := slices.MaxFunc(cycle, byExpendability)
		refused := Verdict{Victim: true}
		for _, w := range victim.waits {
			refused.Tickets = append(refused.Tickets, w.ticket)
		}
		t.tell(victim, refused)
		t.promote(t.dequeueAll(victim))
	}
}

// inTheWay reports whether anyone could be waiting for the owner.
func (o *owner) inTheWay() bool {
	followed := func(p *place) bool { return p.element.Next() != nil }
	return slices.ContainsFunc(o.waits, func(w *wait) bool { return slices.ContainsFunc(w.places, followed) }) ||
		slices.ContainsFunc(o.held, func(n *name) bool { return n.queue.Len() > 0 })
}

// byExpendability puts last the youngest of those that can be undone. An owner keeps its age when
// it restarts, so in the end it is the oldest, and gets through.
func byExpendability(a, b *owner) int {
	if a.pivoted != b.pivoted && b.pivoted || a.pivoted == b.pivoted && a.age > b.age {
		return 1
	}
	return -1
}

// cycle returns a shortest ring of owners that wait for each other and include this one, or nil.
// A longer one could take in owners that merely queue between the two that are at odds.
func (o *owner) cycle() []*owner {
	reachedFrom := map[*owner]*owner{}
	for frontier := []*owner{o}; len(frontier) > 0; frontier = frontier[1:] {
		from := frontier[0]
		for next := range from.awaited {
			if next == o {
				ring := []*owner{o}
				for ; from != o; from = reachedFrom[from] {
					ring = append(ring, from)
				}
				return ring
			}
			if reachedFrom[next] == nil {
				reachedFrom[next], frontier = from, append(frontier, next)
			}
		}
	}
	return nil
}

// awaited yields the owners that this one waits for. In a queue it looks back only to the nearest
// writer, which waits for all that are ahead of it.
func (o *owner) awaited(yield func(*owner) bool) {
	for _, w := range o.waits {
		for _, p := range w.places {
			for holder := range p.rivals {
				if !yield(holder) {
					return
				}
			}
			for e := p.element.Prev(); e != nil && p.name.writers > 0; e = e.Prev() {
				ahead := e.Value.(*place)
				if !p.conflicts(ahead) {
					continue
				}
				if !yield(ahead.wait.owner) {
					return
				}
				if ahead.write {
					break
				}
			}
		}
	}
}
