package process

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

func (c *compiler) sequence(body *hclsyntax.Body, in scope) *plan.Sequence {
	s := &plan.Sequence{At: c.nextPlace()}
	in.depth++
	for _, block := range body.Blocks {
		if len(block.Labels) == 0 || block.Type == "input" {
			continue
		}
		if _, known := blockSchemas[plan.Kind(block.Type)]; !known {
			c.blocks[block.Labels[0]] = nil // the schema has reported it; references to it need no error too
			continue
		}
		if in.depth > plan.MaxDepth {
			c.errorf(block.DefRange(), "Blocks nested too deeply",
				"The limit is %d levels. Move the inner blocks into a child process.", plan.MaxDepth)
			break
		}
		s.Blocks = append(s.Blocks, c.block(block, in))
	}
	s.End = c.nextPlace()
	s.Output = c.attributes(body, in.at(s.End)).expr("output", nil)
	return s
}

func (c *compiler) block(block *hclsyntax.Block, in scope) *plan.Block {
	b := &plan.Block{Kind: plan.Kind(block.Type), Name: c.label(block), At: c.nextPlace()}
	c.ranges[b] = block.DefRange()
	if c.claim(c.names, "block", block) {
		c.blocks[b.Name] = b
	} else {
		c.blocks[b.Name] = nil // nobody can tell which one a reference means
	}
	c.check(block, blockSchemas[b.Kind])
	a := c.attributes(block.Body, in.at(b.At))
	b.When = a.expr("when", isBool)
	c.contents(b, block, a)
	b.End = c.nextPlace()

	switch last := in.at(b.End); b.Kind {
	case plan.Loop:
		last.loop = true
		b.While = c.attributes(block.Body, last).expr("while", isBool)
	case plan.Step:
		c.compensate(b, source.Child(block.Body, "compensate"), last)
	}
	return b
}

// contents reads all of a block that comes before its end.
func (c *compiler) contents(b *plan.Block, block *hclsyntax.Block, a attributes) {
	in := a.scope
	switch b.Kind {
	case plan.Step:
		c.step(b, block, a)
	case plan.Start:
		b.Process, b.Input = c.name(a.body, "process"), a.expr("input", nil)
	case plan.Gather:
		b.Service, b.Input, b.Where = c.gathered(a.body), a.expr("input", nil), a.where()
		b.Timeout, b.Need = a.expr("timeout", isDuration), a.expr("need", atLeast(0))
	case plan.Let:
		b.Value = a.expr("value", nil)
	case plan.Wait:
		b.Signal, b.Timeout = c.name(a.body, "signal"), a.expr("timeout", isDuration)
	case plan.Sleep:
		c.exactlyOne(block, "duration", "until")
		b.Duration, b.Until = a.expr("duration", isDuration), a.expr("until", isTime)
	case plan.Fail:
		b.Code, b.Message = a.expr("code", isCode), a.expr("message", isString)
	case plan.Parallel:
		b.Bodies = c.arms(block, "branch", in)
		b.Need = a.expr("need", ofBranches(len(b.Bodies)))
	case plan.Choose:
		b.Bodies = c.arms(block, "case", in)
	case plan.Try:
		b.Bodies = c.arms(block, "option", in)
	case plan.Each:
		b.Items, b.Concurrency = a.expr("items", isCollection), a.expr("concurrency", atLeast(1))
		in.each = true
		b.Bodies = []*plan.Sequence{c.sequence(a.body, in)}
	case plan.Loop:
		b.State, b.Max = a.expr("state", nil), a.expr("max", atLeast(0))
		in.loop = true
		b.Bodies = []*plan.Sequence{c.sequence(a.body, in)}
	}
}

// arms reads the branches, cases or options of a block.
func (c *compiler) arms(parent *hclsyntax.Block, keyword string, in scope) []*plan.Sequence {
	if len(parent.Body.Blocks) == 0 {
		c.errorf(parent.DefRange(), "Missing "+keyword, `A %s block needs at least one %s "NAME" { ... }.`, parent.Type, keyword)
	}
	var arms []*plan.Sequence
	taken := map[string]hcl.Range{}
	for i, block := range parent.Body.Blocks {
		if block.Type != keyword || len(block.Labels) == 0 {
			continue // the schema has reported it
		}
		c.claim(taken, keyword, block)
		c.check(block, armSchemas[keyword])
		in.failure = in.failure || keyword == "option" && i > 0
		s := c.sequence(block.Body, in)
		s.Name = c.label(block)
		switch keyword {
		case "case":
			s.When = c.attributes(block.Body, in.at(s.At)).expr("when", isBool)
			if s.When == nil && i < len(parent.Body.Blocks)-1 {
				c.errorf(block.DefRange(), "Default case is not last",
					`A case without "when" always runs, so the cases after it never would. Add "when", or move it to the end.`)
			}
		case "option":
			s.On = c.codes(block.Body.Attributes["on"], i == 0)
		}
		arms = append(arms, s)
	}
	return arms
}

// codes reads the `on` of an option.
func (c *compiler) codes(on *hclsyntax.Attribute, first bool) []string {
	if on == nil {
		return nil
	}
	list, ok := on.Expr.(*hclsyntax.TupleConsExpr)
	if !ok || len(list.Exprs) == 0 {
		c.errorf(on.Expr.Range(), "Literal required",
			`"on" takes a literal list of one or more error codes, such as ["timeout"]. Leave it out to take any error.`)
		return nil
	}
	if first {
		c.warnf(on.NameRange, `"on" has no effect`,
			`The first option always runs. Put "on" on the later option that is to handle these errors.`)
	}
	var codes []string
	for _, e := range list.Exprs {
		code, diags := source.String("on", e)
		c.report(diags)
		codes = append(codes, code)
	}
	return codes
}

func (c *compiler) exactlyOne(block *hclsyntax.Block, one, other string) {
	switch a, b := block.Body.Attributes[one], block.Body.Attributes[other]; {
	case a == nil && b == nil:
		c.errorf(block.DefRange(), "Missing attribute", "A %s block needs either %q or %q.", block.Type, one, other)
	case a != nil && b != nil:
		c.errorf(b.NameRange, "Conflicting attributes", "A %s block takes %q or %q, but not both.", block.Type, one, other)
	}
}
