package rules

import (
	"fmt"

	"github.com/osiris-hdb/osiris/internal/join"
	"github.com/osiris-hdb/osiris/internal/rdf"
)

// maxPairs bounds the work and memory of a rule whose joins make pairs.
const maxPairs = 1_000_000

// ErrTooBroad stops such a rule.
var ErrTooBroad = fmt.Errorf(`the rule compares more than %d pairs of resources; narrow its variables down, or tie them with "="`, maxPairs)

// tuple has a resource for each selection of a branch's core.
type tuple [maxVariables]*entry

// combine chains a join for each selection of a core after the first, and returns their inputs.
// The tuples at the end of the chain give the roles their players.
func (w *Watch) combine(b branch, roles []*role) []func(*entry, int) {
	inputs := make([]func(*entry, int), len(b.core))
	output := func(t tuple, copies int) {
		for i, r := range roles {
			r.cast(t[i], copies)
		}
	}
	for place := len(b.core) - 1; place > 0; place-- {
		output, inputs[place] = w.pair(place, b.joins[place], output)
	}
	inputs[0] = func(e *entry, change int) { output(tuple{e}, change) }
	return inputs
}

// pair joins by the first relation if that is an equation, and checks the others on each pair.
func (w *Watch) pair(place int, relations []relation, output func(tuple, int)) (left func(tuple, int), right func(*entry, int)) {
	by := relation{side{0, anything}, side{place, anything}, equal}
	if len(relations) > 0 && relations[0].op == equal {
		by, relations = relations[0], relations[1:]
	}
	pairs := join.Inner[key](func(t tuple, e *entry, copies int) {
		for _, r := range relations {
			if !r.op.holdsForAny(valuesOf(t[r.left.variable].Resource, r.left.property), valuesOf(e.Resource, r.right.property)) {
				return
			}
		}
		t[place] = e
		output(t, copies)
	})
	feed := func(values []rdf.Value, add func(key)) {
		for _, v := range values {
			if w.err != nil {
				return
			}
			k := keyOf(v.Text)
			before := pairs.Left.Len(k) * pairs.Right.Len(k)
			add(k)
			if w.pairs += pairs.Left.Len(k)*pairs.Right.Len(k) - before; w.pairs > maxPairs {
				w.err = ErrTooBroad
				put(&w.network.touched, w, true)
			}
		}
	}
	left = func(t tuple, copies int) {
		feed(valuesOf(t[by.left.variable].Resource, by.left.property), func(k key) { pairs.AddLeft(k, t, copies) })
	}
	right = func(e *entry, copies int) {
		feed(valuesOf(e.Resource, by.right.property), func(k key) { pairs.AddRight(k, e, copies) })
	}
	return left, right
}
