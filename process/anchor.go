package process

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// anchor is a same_peer_as, kept until all blocks are known.
type anchor struct {
	name  string
	place int
	at    hcl.Range
}

func (c *compiler) samePeerAs(body *hclsyntax.Body, place int) string {
	a := body.Attributes["same_peer_as"]
	if a == nil {
		return ""
	}
	name, diags := source.String(a.Name, a.Expr)
	if c.report(diags); diags == nil {
		c.anchors = append(c.anchors, anchor{name, place, a.Expr.Range()})
	}
	return name
}

func (c *compiler) resolveAnchor(a anchor) {
	const summary = "Invalid same_peer_as"
	b, found := c.blocks[a.name]
	switch {
	case !found:
		c.unknownBlock(a.name, a.at)
	case b == nil:
	case b.Kind != plan.Step || b.Process != "":
		c.errorf(a.at, summary, "%q is not a step that calls a service, so no one peer runs it.", a.name)
	case b.End > a.place:
		c.errorf(a.at, summary, "%q has not run yet at this point. Name an earlier step.", a.name)
	default:
		b.Anchor = true
		for s := b.Parent; !holds(s, a.place); s = s.Parent.Parent {
			switch outer := s.Parent; {
			case outer.Kind == plan.Each:
				c.errorf(a.at, summary, "%q runs once for every item of each %q, so no one peer runs it.", a.name, outer.Name)
				return
			case outer.Kind == plan.Parallel && outer.End > a.place:
				c.errorf(a.at, summary, "%q is in another branch of parallel %q, which runs at the same time. Name an earlier step.", a.name, outer.Name)
				return
			}
		}
	}
}
