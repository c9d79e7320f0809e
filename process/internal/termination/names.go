package termination

import (
	"cmp"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// names reports the steps of a sequence that could take names once a pivot has succeeded. It returns
// a pivot that may have succeeded by its end. Unlike a failure, a deadlock is not contained by a try:
// breaking it undoes the whole instance.
func (c *checker) names(s *plan.Sequence, pivot *plan.Block) *plan.Block {
	for _, b := range s.Blocks {
		if pivot != nil && (b.Reads != nil || b.Writes != nil) {
			c.diags = append(c.diags, source.Errorf(c.ranges[b], "Names taken after a pivot",
				"Once the pivot %s has succeeded the instance cannot be undone, but step %q takes names, "+
					"and a deadlock over them is broken by undoing it.\n"+
					"To mend it, do one of these:\n"+
					"  - move its reads and writes to %[3]q, to an earlier step or to the process; names are held until the instance ends\n"+
					"  - move it before the pivot\n"+
					"  - move it to a process of its own, and run that with a start block",
				c.describe(pivot), b.Name, pivot.Name))
		}
		before := pivot
		for _, body := range b.Bodies {
			pivot = cmp.Or(c.names(body, before), pivot)
		}
		if b.Pivot {
			pivot = cmp.Or(pivot, b) // the first, since names may not move to a later one
		}
	}
	return pivot
}
