package rules

import (
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/rdf"
)

// Lookup returns a rule's matches by id.
func Lookup(rule *Rule, graph *rdf.Graph) ([]*rdf.Resource, error) {
	if len(rule.variables) == 1 {
		return Evaluate(rule, graph), nil
	}
	n := NewNetwork()
	w := n.Watch(rule)
	for class := range n.classes {
		for r := range graph.Instances(class) {
			if n.entries[r.ID] == nil {
				n.Set(r.ID, r)
			}
		}
	}
	if w.Err() != nil {
		return nil, w.Err()
	}
	return slices.SortedFunc(w.Matches(), byID), nil
}

func byID(a, b *rdf.Resource) int { return strings.Compare(a.ID, b.ID) }

// Evaluate is Lookup by the rule's text alone. It tries every way to bind the variables, so with more
// than one it serves as a reference only.
func Evaluate(rule *Rule, graph *rdf.Graph) (matches []*rdf.Resource) {
	e := evaluation{Rule: rule, graph: graph}
	for r := range graph.Instances(rule.variables[rule.registered].class) {
		if e.bound[rule.registered] = r; e.satisfiable(0) {
			matches = append(matches, r)
		}
	}
	slices.SortFunc(matches, byID)
	return matches
}

type evaluation struct {
	*Rule
	graph *rdf.Graph
	bound [maxVariables]*rdf.Resource
}

func (e *evaluation) satisfiable(variable int) bool {
	switch variable {
	case len(e.variables):
		return e.where == nil || e.holds(e.where)
	case e.registered:
		return e.satisfiable(variable + 1)
	}
	for e.bound[variable] = range e.graph.Instances(e.variables[variable].class) {
		if e.satisfiable(variable + 1) {
			return true
		}
	}
	return false
}

func (e *evaluation) holds(c *condition) bool {
	if c.parts == nil {
		return c.op.holdsForAny(e.values(c.left), e.values(c.right))
	}
	for _, part := range c.parts {
		if e.holds(part) == c.any {
			return c.any
		}
	}
	return !c.any
}

func (e *evaluation) values(o operand) []rdf.Value {
	switch {
	case o.variable == constant:
		return []rdf.Value{{Text: o.text}}
	case len(o.path) == 0:
		return valuesOf(e.bound[o.variable], itself)
	}
	values := e.bound[o.variable].Values(o.path[0])
	for _, property := range o.path[1:] {
		var further []rdf.Value
		passed := map[*rdf.Resource]bool{nil: true} // or a path could multiply at each step
		for _, v := range values {
			if r := e.graph.Resource(v.Text); !passed[r] {
				passed[r], further = true, append(further, r.Values(property)...)
			}
		}
		values = further
	}
	return values
}
