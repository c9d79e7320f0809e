package process

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// scope is where an expression stands. Which blocks it sees follows from its place.
type scope struct {
	place   int
	depth   int
	outside bool        // in defaults or the process's own attributes
	undoing *plan.Block // in this step's compensation

	each, loop, failure, provider bool
}

func (s scope) at(place int) scope {
	s.place = place
	return s
}

// read is a reference, kept until all blocks are known.
type read struct {
	expr.Ref
	in scope
}

// variables are those whose attributes are the same in every process.
var variables = map[string]struct {
	fields names
	exists func(scope) bool
	where  string
}{
	"instance": {names{"id", "started"}, func(scope) bool { return true }, ""},
	"each":     {names{"key", "value"}, func(s scope) bool { return s.each }, "in the body of an each block"},
	"loop":     {names{"index", "state"}, func(s scope) bool { return s.loop }, `in the body and the "while" of a loop block`},
	"error":    {names{"code", "message", "step"}, func(s scope) bool { return s.failure }, "in the options of a try block after the first"},
	"provider": {names{"cost", "labels", "name"}, func(s scope) bool { return s.provider }, `in "where"`},
}

func (c *compiler) resolve(r read) {
	name, isBlock := strings.CutPrefix(r.Name, "step.")
	v, isVariable := variables[r.Name]
	switch {
	case isBlock:
		c.resolveBlock(name, r)
	case r.Name == "step":
		c.errorf(r.Range, "Incomplete reference", "Name the block whose result is meant, as in step.NAME. The name cannot be computed.")
	case r.Name == "input":
		if _, declared := c.inputs[r.Field]; !declared && r.Field != "" && len(c.inputs) > 0 {
			c.errorf(r.Range, "Unknown input", "The process declares no input %q.%s", r.Field, c.suggest(r.Field, c.inputs))
		}
	case !isVariable:
		c.unknownVariable(r)
	case !v.exists(r.in):
		c.errorf(r.Range, "Variable not available here", "%q exists only %s.%s", r.Name, v.where, c.resultHint(r.Field))
	case r.Field != "" && !slices.Contains(v.fields, r.Field):
		c.errorf(r.Range, "Unknown attribute", "%q has no attribute %q. It has: %s.%s",
			r.Name, r.Field, strings.Join(v.fields, ", "), c.resultHint(r.Field))
	}
}

func (c *compiler) unknownVariable(r read) {
	hint := c.resultHint(r.Name)
	if _, isKind := blockSchemas[plan.Kind(r.Name)]; isKind && hint == "" {
		hint = c.resultHint(r.Field)
	}
	if _, isInput := c.inputs[r.Name]; isInput {
		hint = " The input is read as input." + r.Name + "."
	}
	if hint == "" {
		hint = source.DidYouMean(r.Name, names{"input", "step", "instance", "each", "loop", "error", "provider"})
	}
	if hint == "" {
		hint = " Expressions read input, instance and step.NAME; text goes in quotes."
	}
	c.errorf(r.Range, "Unknown variable", "There is no variable %q.%s", r.Name, hint)
}

func (c *compiler) resultHint(name string) string {
	if _, found := c.names[name]; found {
		return " The result of a block of any kind is read as step." + name + "."
	}
	return ""
}

func (c *compiler) resolveBlock(name string, r read) {
	b, found := c.blocks[name]
	switch place := r.in.place; {
	case r.in.outside:
		c.errorf(r.Range, "Variable not available here", "Defaults and the process's timeout, reads and writes see only input and instance.")
	case !found:
		c.unknownBlock(name, r.Range)
	case b == nil || b == r.in.undoing:
	case b.At <= place && place <= b.End:
		c.errorf(r.Range, "Reference to an unfinished block", "%q has no result until it ends, so it cannot be read from within.", name)
	case b.At > place:
		c.errorf(r.Range, "Reference to a later block",
			"%q (%s) has not run yet at this point. A block sees only the blocks before it.", name, source.Position(c.ranges[b]))
	case !holds(b.Parent, place):
		c.hiddenBlock(b, r)
	}
}

// hiddenBlock explains why an earlier block is out of sight.
func (c *compiler) hiddenBlock(b *plan.Block, r read) {
	s := b.Parent
	for !holds(s.Parent.Parent, r.in.place) {
		s = s.Parent.Parent
	}
	switch outer := s.Parent; {
	case outer.End == r.in.place:
		c.errorf(r.Range, "Reference into a block",
			`"while" does not see the blocks of its loop, such as %q. The result of the last round is loop.state.`, b.Name)
	case outer.End > r.in.place:
		arm := blockSchemas[outer.Kind].Blocks[0]
		c.errorf(r.Range, "Reference to another "+arm,
			"%q is in %s %q of %s %q, and one %[2]s does not see into another. Move it before %[5]q, or read step.%[5]s afterwards.",
			b.Name, arm, s.Name, outer.Kind, outer.Name)
	default:
		c.errorf(r.Range, "Reference into a block",
			`%q is inside %s %q, of which only the result is seen. Read step.%[3]s, and set "output" inside it to pass on what is needed.`,
			b.Name, outer.Kind, outer.Name)
	}
}

func holds(s *plan.Sequence, place int) bool { return s.At <= place && place <= s.End }

func (c *compiler) unknownBlock(name string, at hcl.Range) {
	c.errorf(at, "Unknown block", "The process has no block named %q.%s", name, c.suggest(name, c.names))
}

// maxSuggestions keeps compiling linear: each one looks at every name.
const maxSuggestions = 20

func (c *compiler) suggest(given string, known map[string]hcl.Range) string {
	if c.suggestions++; c.suggestions > maxSuggestions || len(given) > maxLabel {
		return ""
	}
	return source.DidYouMean(given, slices.Sorted(maps.Keys(known)))
}
