package rules

import (
	"iter"
	"maps"

	"github.com/osiris-hdb/osiris/internal/rdf"
)

// Watch is a rule in a Network. It holds the rule's matches, and the other resources that make them
// match: the rule gives the same matches on those alone.
type Watch struct {
	network       *Network
	outlets       map[*outlet]*node
	roles         []*role
	held, matched map[*entry]int
	changed       map[string]bool
	pairs         int
	err           error
}

// role is the part that one selection plays in a rule, with the resources that play it in some match.
type role struct {
	watch      *Watch
	registered bool
	players    map[*entry]int
	links      []*demand
}

// demand counts the values by which a role's players link to those of another.
type demand struct {
	port   *port
	role   *role
	values map[key]int
}

// Watch adds a rule. Its present resources count as changes.
func (n *Network) Watch(rule *Rule) *Watch {
	w := &Watch{network: n}
	for _, b := range rule.branches {
		nodes, roles := make([]*node, len(b.core)), make([]*role, len(b.core))
		for i, selected := range b.core {
			nodes[i] = n.acquire(selected)
			roles[i] = w.role(nodes[i])
		}
		roles[0].registered = true
		w.roles = append(w.roles, roles...)
		for i, tell := range w.combine(b, roles) {
			o := &outlet{tell}
			put(&nodes[i].outlets, o, true)
			put(&w.outlets, o, nodes[i])
			for e := range nodes[i].members {
				tell(e, 1)
			}
		}
		n.finish()
	}
	return w
}

func (w *Watch) role(s *node) *role {
	r := &role{watch: w}
	for ; s != nil; s = s.parent {
		if s.link != nil {
			r.links = append(r.links, &demand{port: s.link, role: w.role(s.link.target)})
		}
	}
	return r
}

// cast counts the reasons that a resource has to play a role.
func (r *role) cast(e *entry, copies int) {
	change := tally(&r.players, e, copies)
	if change == 0 {
		return
	}
	w := r.watch
	news := tally(&w.held, e, change) != 0
	if r.registered && tally(&w.matched, e, change) != 0 || news {
		put(&w.changed, e.ID, true)
		put(&w.network.touched, w, true)
	}
	for _, d := range r.links {
		for _, v := range valuesOf(e.Resource, d.port.bridge.from) {
			if k := keyOf(v.Text); tally(&d.values, k, change) != 0 {
				w.network.witnesses.AddLeft(address{d.port, k}, d.role, change)
			}
		}
	}
}

// Close takes the rule out, with the subrules that no other needs.
func (w *Watch) Close() {
	n := w.network
	for o, s := range w.outlets {
		delete(s.outlets, o)
	}
	for _, r := range w.roles {
		for e, copies := range r.players {
			r.cast(e, -copies)
		}
	}
	n.finish()
	for _, s := range w.outlets {
		n.release(s)
	}
	delete(n.touched, w)
}

// Touched returns the watches that have had changes, or have failed, since it was last called.
func (n *Network) Touched() iter.Seq[*Watch] {
	touched := n.touched
	n.touched = nil
	return maps.Keys(touched)
}

// Changes returns the ids whose Standing may have changed since it was last called.
func (w *Watch) Changes() iter.Seq[string] {
	changed := w.changed
	w.changed = nil
	return maps.Keys(changed)
}

// Standing returns a resource if the watch holds it, and whether it is a match.
func (w *Watch) Standing(id string) (held *rdf.Resource, matches bool) {
	if e := w.network.entries[id]; w.held[e] > 0 {
		return e.Resource, w.matched[e] > 0
	}
	return nil, false
}

// Matches yields them in no order.
func (w *Watch) Matches() iter.Seq[*rdf.Resource] {
	return func(yield func(*rdf.Resource) bool) {
		for e := range w.matched {
			if !yield(e.Resource) {
				return
			}
		}
	}
}

// Err says why the watch has stopped for good, if it has. What it holds then means nothing.
func (w *Watch) Err() error { return w.err }
