package rules

import (
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
)

// Explain returns the rule's subrules, each after those that it needs.
func (r *Rule) Explain() api.Explanation {
	x := explanation{places: map[string]int{}}
	for _, b := range r.branches {
		last := x.selection(b.core[0])
		if len(b.core) > 1 {
			last = x.core(b, last)
		}
		x.subrules[last].Terminal = true
	}
	return api.Explanation{Subrules: x.subrules}
}

type explanation struct {
	subrules []api.Subrule
	places   map[string]int // by text
}

// add writes a subrule over a class, or else over inputs, which it calls a, b and so on.
func (x *explanation) add(kind, class string, inputs []int, conditions ...string) int {
	s, searched := api.Subrule{Kind: kind, Inputs: []string{}}, []string{class + " a"}
	for i, input := range inputs {
		name := x.subrules[input].Name
		s.Inputs, searched = append(s.Inputs, name), append(searched[:i], name+" "+letter(i))
	}
	if s.Text = "search " + strings.Join(searched, ", ") + " register a"; len(conditions) > 0 {
		s.Text += " where " + strings.Join(conditions, " AND ")
	}
	if _, known := x.places[s.Text]; !known {
		s.Name, x.places[s.Text] = fmt.Sprint("R", len(x.subrules)+1), len(x.subrules)
		s.Deferred = kind == api.SubruleTriggering
		x.subrules = append(x.subrules, s)
	}
	return x.places[s.Text]
}

func (x *explanation) selection(s *selection) int {
	var leading []string
	steps := s.steps
	for ; len(steps) > 0 && steps[0].target == nil; steps = steps[1:] {
		leading = append(leading, steps[0].describe(0))
	}
	last := x.add(api.SubruleTriggering, s.class, nil, leading...)
	x.subrules[last].Deferred = false
	for _, next := range steps {
		switch {
		case next.target == nil && indexable(next.test):
			last = x.add(api.SubruleJoin, "", []int{last, x.add(api.SubruleTriggering, s.class, nil, next.describe(0))}, "a = b")
		case next.target == nil:
			last = x.add(api.SubruleDependent, "", []int{last}, next.describe(0))
		case next.property == anything:
			last = x.add(api.SubruleJoin, "", []int{last, x.selection(next.target)})
		default:
			last = x.add(api.SubruleJoin, "", []int{last, x.selection(next.target)}, next.describe(1))
		}
	}
	return last
}

func (x *explanation) core(b branch, first int) int {
	inputs := []int{first}
	var conditions []string
	for i, s := range b.core[1:] {
		inputs = append(inputs, x.selection(s))
		for _, r := range b.joins[i+1] {
			conditions = append(conditions, comparison(r.left.String(), r.op, r.right.String()))
		}
	}
	return x.add(api.SubruleJoin, "", inputs, conditions...)
}

// describe takes the variable whose property the operand may be.
func (t test) describe(other int) string {
	operand := quote(t.operand)
	if t.other {
		operand = side{other, t.operand}.String()
	}
	return comparison(side{0, t.property}.String(), t.op, operand)
}

func comparison(left string, op operator, right string) string {
	if op == within {
		left, op, right = right, contains, left
	}
	return left + " " + string(op) + " " + right
}

func (s side) String() string { return strings.TrimSuffix(letter(s.variable)+"."+s.property, ".") }
