package render

import (
	"fmt"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	maxOwners = 10 // holders of one name, and waiters for it
	maxHolds  = 20 // names of one instance
	maxName   = 80 // bytes of a name in a column
)

// Locks gives a row to each of the first holders and waiters of each name.
func Locks(locks []api.Lock) (rows []Row) {
	for _, lock := range locks {
		name := Cell{Text: Clip(lock.Name, maxName)}
		add := func(mode, instance string, state Cell) {
			rows, name = append(rows, Row{name, {Text: mode}, {Text: instance}, state}), Cell{}
		}
		rest := func(listed, more int, verb string) {
			if more += max(0, listed-maxOwners); more > 0 {
				add("", "…", Cell{fmt.Sprintf("%d more %s", more, verb), Faint})
			}
		}
		for _, holder := range lock.Holders[:min(len(lock.Holders), maxOwners)] {
			add(lock.Mode, holder, Cell{"holds", Green})
		}
		rest(len(lock.Holders), lock.MoreHolders, "holding")
		for i, waiter := range lock.Waiters[:min(len(lock.Waiters), maxOwners)] {
			add(waiter.Mode, waiter.Instance, Cell{fmt.Sprintf("waits (%d)", i+1), Yellow})
		}
		rest(len(lock.Waiters), lock.MoreWaiters, "waiting")
	}
	return rows
}

func holds(instance api.Instance, all bool) (rows []Row) {
	shown := instance.Holds
	if !all {
		shown = shown[:min(len(shown), maxHolds)]
	}
	for _, hold := range shown {
		rows = append(rows, Cells("  "+hold.Mode, hold.Name))
	}
	if more := len(instance.Holds) - len(shown) + instance.MoreHolds; more > 0 {
		rows = append(rows, Row{{fmt.Sprintf("  … and %d more", more), Faint}})
	}
	return rows
}

// restartRow marks where an instance began again.
func restartRow(indent string, restart int) Row {
	return Row{{fmt.Sprintf("%srestart %d: it gave way in a deadlock, was undone, and began again", indent, restart), Yellow}}
}

// runs draws the steps of each beginning of an instance as a tree of its own.
func (w *treeWriter) runs(steps []api.Step) {
	for len(steps) > 0 {
		restarts, n := steps[0].Restarts, 1
		for n < len(steps) && steps[n].Restarts == restarts {
			n++
		}
		if restarts > 0 {
			w.rows = append(w.rows, restartRow("", restarts))
		}
		w.sequence(grow(steps[:n]), "")
		steps = steps[n:]
	}
}
