// Package termination checks that a process can always either finish or be undone.
package termination

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// Check reports misplaced pivots and whatever could fail or take names after a pivot, and warns of
// steps that a failure would leave in place. Ranges says where each block is declared.
func Check(p *plan.Process, ranges map[*plan.Block]hcl.Range) hcl.Diagnostics {
	c := &checker{ranges: ranges, risks: map[*plan.Block]*plan.Block{}}
	compensates := false
	for b := range p.Body.All {
		compensates = compensates || b.Compensate != nil
		if b.Pivot {
			c.checkPosition(b)
		}
	}
	if len(c.diags) == 0 {
		c.forward(p.Body, nil)
		c.names(p.Body, nil)
	}
	if len(c.diags) == 0 && compensates {
		c.backward(p.Body, nil)
		slices.Reverse(c.diags)
	}
	return c.diags
}

type checker struct {
	ranges map[*plan.Block]hcl.Range
	risks  map[*plan.Block]*plan.Block // what risk has found
	diags  hcl.Diagnostics
}

func (c *checker) checkPosition(pivot *plan.Block) {
	for outer := pivot.Parent.Parent; outer != nil; outer = outer.Parent.Parent {
		if part := repeated[outer.Kind]; part != "" {
			c.diags = append(c.diags, source.Errorf(c.ranges[pivot], "Pivot inside "+string(outer.Kind),
				"The pivot %q cannot be undone, but stands in %s, where another %s could fail after it. "+
					"Move it out, or give it a compensate block in place of pivot = true.", pivot.Name, c.describe(outer), part))
			return
		}
	}
}

var repeated = map[plan.Kind]string{plan.Parallel: "branch", plan.Each: "item", plan.Loop: "round"}

// forward checks a sequence whose failure would have to undo the given pivot, if not nil. It
// returns a pivot that may have succeeded by its end.
func (c *checker) forward(s *plan.Sequence, pivot *plan.Block) *plan.Block {
	for _, b := range s.Blocks {
		if why, mend := weakness(b); why != "" && pivot != nil {
			c.diags = append(c.diags, source.Errorf(c.ranges[b], "Block can fail after a pivot",
				"Once the pivot %s has succeeded the instance can only go forward, but %s %q is not assured: %s.\n"+
					"To mend it, do one of these:\n  - %s\n"+
					"  - put it in a try block whose last option is assured and has no \"on\"\n"+
					"  - move it before the pivot\n"+
					"  - give %q a compensate block in place of pivot = true",
				c.describe(pivot), b.Kind, b.Name, why, mend, pivot.Name))
		}
		before := pivot
		for _, body := range b.Bodies {
			if caught(body) { // its failure goes back only as far as the try
				pivot = cmp.Or(c.forward(body, nil), pivot)
			} else {
				pivot = cmp.Or(c.forward(body, before), pivot)
			}
		}
		if b.Pivot {
			pivot = b
		}
	}
	return pivot
}

// caught reports whether a sequence is an option with another after it.
func caught(s *plan.Sequence) bool {
	return s.Parent.Kind == plan.Try && s.Index < len(s.Parent.Bodies)-1
}

// weakness says why a block is not assured, whatever it contains, and how to change that.
func weakness(b *plan.Block) (why, mend string) {
	switch {
	case b.Kind == plan.Step && b.Process != "":
		return "a child process can fail", "use a start block, which does not wait for the outcome"
	case b.Kind == plan.Step && b.AtMostOnce != nil:
		return "at_most_once gives up after an unknown outcome", "remove at_most_once, and use retry { forever = true }"
	case b.Kind == plan.Step && (b.Retry == nil || !b.Retry.Forever):
		return "it can run out of attempts", "give it retry { forever = true }"
	case b.Kind == plan.Wait && b.Timeout != nil:
		return "it fails when its timeout passes", "remove the timeout"
	case b.Kind == plan.Gather:
		return "too few providers may answer", "call the service from a step with retry { forever = true }"
	case b.Kind == plan.Fail:
		return "it fails whenever it runs", "report the outcome as a result, with a let block"
	case b.Kind == plan.Try && len(b.Bodies[len(b.Bodies)-1].On) > 0:
		return `its last option has "on", so other errors get through`, `remove that "on", or add an assured option without one`
	}
	return "", ""
}

func (c *checker) describe(b *plan.Block) string {
	return fmt.Sprintf("%s %q (%s)", b.Kind, b.Name, source.Position(c.ranges[b]))
}
