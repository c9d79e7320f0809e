package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/rdf"
)

// branch is one alternative of a rule, in subrules. Most have one selection in their core. More remain if
// variables are compared in a cycle, or by another operator than "=".
type branch struct {
	core  []*selection // the first is the registered one
	joins [][]relation // for each of the core, how it is compared with those before it
}

// selection narrows a class down step by step. Each step makes a subrule.
type selection struct {
	class string
	steps []step
}

// step is a test, or with a target a link: some value of a property equals one of a resource in the target.
type step struct {
	test
	target *selection
}

// test compares a property of one resource with a constant, or with another property.
type test struct {
	property string
	op       operator
	operand  string
	other    bool // the operand is a property
}

func (t test) passes(r *rdf.Resource) bool {
	if t.other {
		return t.op.holdsForAny(valuesOf(r, t.property), valuesOf(r, t.operand))
	}
	return t.op.holdsForAny(valuesOf(r, t.property), []rdf.Value{{Text: t.operand}})
}

// relation compares properties of two variables.
type relation struct {
	left, right side
	op          operator
}

type side struct {
	variable int
	property string
}

// towards returns the relation with a variable on its right, if it has that variable.
func (r relation) towards(variable int) (relation, bool) {
	if r.left.variable == variable {
		return relation{r.right, r.left, swapped[r.op]}, true
	}
	return r, r.right.variable == variable
}

func countAlternatives(c *condition) int {
	if c == nil || c.parts == nil {
		return 1
	}
	count := countAlternatives(c.parts[0])
	for _, part := range c.parts[1:] {
		if c.any {
			count += countAlternatives(part)
		} else {
			count = min(count*countAlternatives(part), maxAlternatives+1)
		}
	}
	return count
}

// alternatives multiplies out the ORs, which leaves lists of comparisons.
func alternatives(c *condition) [][]*condition {
	switch {
	case c == nil:
		return [][]*condition{nil}
	case c.parts == nil:
		return [][]*condition{{c}}
	}
	all := alternatives(c.parts[0])
	for _, part := range c.parts[1:] {
		if c.any {
			all = append(all, alternatives(part)...)
			continue
		}
		var product [][]*condition
		for _, more := range alternatives(part) {
			for _, before := range all {
				product = append(product, slices.Concat(before, more))
			}
		}
		all = product
	}
	return all
}

// splitter has a selection for each variable that is not yet part of another's.
type splitter struct {
	selections []*selection
	relations  []relation
}

func (r *Rule) split(comparisons []*condition) branch {
	var s splitter
	for _, v := range r.variables {
		s.selections = append(s.selections, &selection{class: v.class})
	}
	for _, c := range comparisons {
		s.add(c.left, c.op, c.right)
	}
	for s.foldLeaf(r.registered) {
	}
	return s.arrange(r.registered)
}

func (s *splitter) add(left operand, op operator, right operand) {
	if left.variable == constant {
		left, op, right = right, swapped[op], left
	}
	from := s.follow(left)
	t := test{property: from.property, op: op, operand: right.text}
	if right.variable != constant {
		to := s.follow(right)
		if to.variable != from.variable {
			s.relations = append(s.relations, relation{from, to, op})
			return
		}
		t.operand, t.other = to.property, true
	}
	own := s.selections[from.variable]
	own.steps = append(own.steps, step{test: t})
}

// follow gives each resource that a path passes through a variable of its own.
func (s *splitter) follow(o operand) side {
	at := side{o.variable, itself}
	for i, property := range o.path {
		if i > 0 {
			next := side{len(s.selections), itself}
			s.selections, s.relations = append(s.selections, &selection{class: rdf.AnyClass}), append(s.relations, relation{at, next, equal})
			at = next
		}
		at.property = property
	}
	return at
}

// foldLeaf turns a variable that hangs on one equation, or on nothing, into a link from another.
// A link never makes pairs, so its cost follows the resources and not their product.
func (s *splitter) foldLeaf(registered int) bool {
	for leaf := len(s.selections) - 1; leaf >= 0; leaf-- {
		if s.selections[leaf] == nil || leaf == registered {
			continue
		}
		only, count := relation{side{registered, anything}, side{leaf, anything}, equal}, 0
		for _, r := range s.relations {
			if r, has := r.towards(leaf); has {
				only, count = r, count+1
			}
		}
		if count > 1 || only.op != equal {
			continue
		}
		s.relations = slices.DeleteFunc(s.relations, func(r relation) bool { _, has := r.towards(leaf); return has })
		parent := s.selections[only.left.variable]
		parent.steps = append(parent.steps, step{test{only.left.property, equal, only.right.property, true}, s.selections[leaf].sorted()})
		s.selections[leaf] = nil
		return true
	}
	return false
}

// arrange orders what is left, each time taking the variable that is tied best to those before it.
func (s *splitter) arrange(next int) (b branch) {
	places := map[int]int{}
	ties := func(variable int) (tied []relation) {
		for _, r := range s.relations {
			r, has := r.towards(variable)
			if place, before := places[r.left.variable]; has && before {
				r.left.variable, r.right.variable = place, len(places)
				tied = append(tied, r)
			}
		}
		slices.SortStableFunc(tied, func(a, b relation) int { return cmp.Compare(a.looseness(), b.looseness()) })
		return tied
	}
	for next >= 0 {
		b.core, b.joins = append(b.core, s.selections[next].sorted()), append(b.joins, ties(next))
		places[next], s.selections[next] = len(b.core)-1, nil
		next = -1
		best := 0
		for variable, left := range s.selections {
			if left == nil {
				continue
			}
			looseness := untied
			if tied := ties(variable); tied != nil {
				looseness = tied[0].looseness()
			}
			if next < 0 || looseness < best {
				next, best = variable, looseness
			}
		}
	}
	return b
}

// How many pairs a relation is likely to leave.
const (
	byReference = iota
	byValue
	byComparison
	untied
)

func (r relation) looseness() int {
	switch {
	case r.op != equal:
		return byComparison
	case r.left.property == itself || r.right.property == itself:
		return byReference
	}
	return byValue
}

// sorted puts first the steps that are likely to leave the fewest resources. A resource meets only those
// subrules whose earlier steps it has passed, and rules that are written in another order share them all.
func (s *selection) sorted() *selection {
	slices.SortFunc(s.steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(a.breadth(), b.breadth()), strings.Compare(a.String(), b.String()))
	})
	s.steps = slices.CompactFunc(s.steps, func(a, b step) bool { return a.String() == b.String() })
	return s
}

// breadth ranks equations, then substrings, then ranges, then the rest. A link comes just after its target's first step.
func (s step) breadth() int {
	const apart = 100
	switch {
	case s.target != nil && len(s.target.steps) > 0:
		return s.target.steps[0].breadth() + 1
	case s.other || s.op == unequal || s.op == within:
		return 3 * apart
	case s.op == equal:
		return 0
	case s.op == contains:
		return apart
	}
	return 2 * apart
}

func (s step) String() string {
	text := fmt.Sprintf("%s %s %q %t", s.property, s.op, s.operand, s.other)
	if s.target != nil {
		text += fmt.Sprint(*s.target)
	}
	return text
}
