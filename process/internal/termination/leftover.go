package termination

import (
	"cmp"
	"slices"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// backward warns of the steps of a sequence that have no compensation though a failure can follow.
// Later is a block after the sequence that can fail, or nil.
func (c *checker) backward(s *plan.Sequence, later *plan.Block) {
	for _, b := range slices.Backward(s.Blocks) {
		if b.Kind == plan.Step && b.Compensate == nil && !b.Pivot && !b.ReadOnly && later != nil {
			c.diags = append(c.diags, source.Warnf(c.ranges[b], "Step is not undone",
				"Step %q has no compensate block, so what it did stays in place if %s fails. "+
					"Add one, or read_only = true if the step changes nothing.", b.Name, c.describe(later)))
		}
		for _, body := range b.Bodies {
			if b.Kind == plan.Loop { // its next round follows too
				c.backward(body, cmp.Or(later, c.risk(b)))
			} else {
				c.backward(body, later)
			}
		}
		later = cmp.Or(c.risk(b), later)
	}
}

// risk returns the first block, b or one inside it, that keeps b from being assured, or nil.
func (c *checker) risk(b *plan.Block) *plan.Block {
	if why, _ := weakness(b); why != "" {
		return b
	}
	found, known := c.risks[b]
	if known {
		return found
	}
	for _, body := range b.Bodies {
		for _, inner := range body.Blocks {
			if found == nil && !caught(body) {
				found = c.risk(inner)
			}
		}
	}
	c.risks[b] = found
	return found
}
