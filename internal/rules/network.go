package rules

import (
	"github.com/osiris-hdb/osiris/internal/join"
	"github.com/osiris-hdb/osiris/internal/rdf"
)

// Network is the dependency graph of many rules' subrules, with the resources that satisfy each. The work
// of a change follows the subrules that the resource satisfies, and not how many there are.
// It is not safe for concurrent use.
type Network struct {
	entries map[string]*entry
	classes map[string]*node              // the subrules with no condition, where a resource begins
	bridges map[string]map[string]*bridge // by the properties that they join
	// witnesses joins what the rules' resources link to with the members of the links' targets.
	witnesses *join.Join[address, *role, *entry]
	pending   []func() // a join's output must not change it, so consequences wait here
	touched   map[*Watch]bool
}

// entry is one version of a resource.
type entry struct {
	*rdf.Resource
	gone  bool
	nodes map[*node]bool
	links map[*port]int // the targets that it has a link into, and by how many values
}

// node is a subrule: a class, or those of its parent's members that pass a test or have a link.
type node struct {
	parent *node
	class  string
	atom
	users   int // watches, children and ports
	members map[*entry]bool

	children map[atom]*node
	tests    index
	ports    map[*bridge]*port
	outlets  map[*outlet]bool
}

type atom struct {
	test test
	link *port
}

// outlet is told of the members that come (1) and go (-1).
type outlet struct{ tell func(*entry, int) }

// bridge is one join for all links from one property to another. On its right are whole subrules, under
// each value that any of their members has.
type bridge struct {
	from, to string
	ports    int
	join     *join.Join[key, *entry, *port]
}

// port is a subrule as the target of a bridge.
type port struct {
	bridge  *bridge
	target  *node
	sources map[*node]bool // the subrules that link to it
}

type address struct {
	port *port
	key  key
}

// NewNetwork returns one with no rules and no resources.
func NewNetwork() *Network {
	n := &Network{entries: map[string]*entry{}, classes: map[string]*node{}, bridges: map[string]map[string]*bridge{}}
	n.witnesses = join.Inner[address](func(r *role, e *entry, copies int) { n.later(func() { r.cast(e, copies) }) })
	return n
}

// Set replaces a resource of an rdf.Graph, or with nil removes it.
func (n *Network) Set(id string, now *rdf.Resource) {
	before := n.entries[id]
	delete(n.entries, id)
	// The new version comes before the old goes, so what both satisfy does not stir what depends on it.
	if now != nil {
		n.entries[id] = &entry{Resource: now}
		n.offer(n.entries[id], 1)
	}
	if before != nil {
		before.gone = true
		n.offer(before, -1)
	}
}

func (n *Network) offer(e *entry, change int) {
	cross := func(property string) {
		for _, b := range n.bridges[property] {
			b.offer(e, change)
		}
	}
	cross(itself)
	cross(anything)
	for _, p := range e.Properties {
		if p.Name != itself && p.Name != anything {
			cross(p.Name)
		}
	}
	for _, kind := range e.Kinds {
		if class := n.classes[kind]; class != nil {
			n.review(class, e)
		}
	}
	n.finish()
}

func (b *bridge) offer(e *entry, change int) {
	for _, v := range valuesOf(e.Resource, b.from) {
		b.join.AddLeft(keyOf(v.Text), e, change)
	}
}

func (n *Network) later(work func()) { n.pending = append(n.pending, work) }

// finish ends because a subrule depends only on those that were made before it.
func (n *Network) finish() {
	for len(n.pending) > 0 {
		round := n.pending
		n.pending = nil
		for _, work := range round {
			work()
		}
	}
}

// review makes a resource a member of a subrule, or no longer one. The caller has seen to its class or test.
func (n *Network) review(s *node, e *entry) {
	belongs := !e.gone && (s.parent == nil || e.nodes[s.parent]) && (s.link == nil || e.links[s.link] > 0)
	if belongs == e.nodes[s] {
		return
	}
	change := 1
	if belongs {
		put(&e.nodes, s, true)
		put(&s.members, e, true)
	} else {
		change = -1
		delete(e.nodes, s)
		delete(s.members, e)
	}
	for o := range s.outlets {
		o.tell(e, change)
	}
	for _, p := range s.ports {
		n.admit(p, e, change)
	}
	s.tests.passed(e.Resource, func(child *node) { n.review(child, e) })
	if len(s.children) < len(e.links) {
		for a, child := range s.children {
			if a.link != nil {
				n.review(child, e)
			}
		}
		return
	}
	for p := range e.links {
		if child := s.children[atom{link: p}]; child != nil {
			n.review(child, e)
		}
	}
}

// admit tells a port of a member of its target. The bridge hears only of the first and last with each value.
func (n *Network) admit(p *port, e *entry, change int) {
	for _, v := range valuesOf(e.Resource, p.bridge.to) {
		at := address{p, keyOf(v.Text)}
		before := n.witnesses.Right.Len(at)
		if n.witnesses.AddRight(at, e, change); before == 0 || n.witnesses.Right.Len(at) == 0 {
			p.bridge.join.AddRight(at.key, p, change)
		}
	}
}

// linked is the output of the bridges.
func (n *Network) linked(e *entry, p *port, copies int) {
	n.later(func() {
		if tally(&e.links, p, copies) == 0 {
			return
		}
		if len(p.sources) < len(e.nodes) {
			for source := range p.sources {
				n.review(source, e)
			}
			return
		}
		for s := range e.nodes { // review may add to these, and those need not be met
			if source := s.children[atom{link: p}]; source != nil {
				n.review(source, e)
			}
		}
	})
}
