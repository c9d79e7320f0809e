package rules

import "github.com/osiris-hdb/osiris/internal/join"

// acquire returns the subrule of a selection's last step, making what no other rule has made.
// It is to be released.
func (n *Network) acquire(selected *selection) *node {
	s := n.classes[selected.class]
	if s == nil {
		s = &node{class: selected.class}
		n.classes[s.class] = s
		for _, e := range n.entries {
			if e.Is(s.class) {
				n.review(s, e)
			}
		}
	}
	s.users++
	for _, next := range selected.steps {
		a := atom{test: next.test}
		if next.target != nil {
			a = atom{link: n.port(next.property, next.operand, next.target)}
		}
		parent := s
		if s = parent.children[a]; s == nil {
			s = n.branchOff(parent, a)
		}
		s.users++
		n.release(parent)
	}
	return s
}

func (n *Network) branchOff(parent *node, a atom) *node {
	s := &node{parent: parent, atom: a}
	parent.users++
	put(&parent.children, a, s)
	if a.link != nil {
		put(&a.link.sources, s, true)
	} else {
		parent.tests.add(a.test, s)
	}
	for e := range parent.members {
		if a.link != nil || a.test.passes(e.Resource) {
			n.review(s, e)
		}
	}
	return s
}

// port returns one that lasts for as long as it has sources.
func (n *Network) port(from, to string, selected *selection) *port {
	target := n.acquire(selected)
	b := n.bridge(from, to)
	if p := target.ports[b]; p != nil {
		n.release(target)
		return p
	}
	p := &port{bridge: b, target: target}
	b.ports++
	put(&target.ports, b, p)
	for e := range target.members {
		n.admit(p, e, 1)
	}
	n.finish()
	return p
}

func (n *Network) bridge(from, to string) *bridge {
	siblings := n.bridges[from]
	if siblings[to] == nil {
		b := &bridge{from: from, to: to, join: join.Inner[key](n.linked)}
		put(&siblings, to, b)
		n.bridges[from] = siblings
		for _, e := range n.entries {
			b.offer(e, 1)
		}
	}
	return siblings[to]
}

func (n *Network) release(s *node) {
	if s.users--; s.users > 0 {
		return
	}
	for e := range s.members {
		delete(e.nodes, s)
	}
	if s.parent == nil {
		delete(n.classes, s.class)
		return
	}
	delete(s.parent.children, s.atom)
	if s.link == nil {
		s.parent.tests.remove(s.test, s)
	} else if delete(s.link.sources, s); len(s.link.sources) == 0 {
		n.close(s.link)
	}
	n.release(s.parent)
}

func (n *Network) close(p *port) {
	for e := range p.target.members {
		n.admit(p, e, -1)
	}
	n.finish()
	b := p.bridge
	delete(p.target.ports, b)
	if b.ports--; b.ports == 0 {
		if delete(n.bridges[b.from], b.to); len(n.bridges[b.from]) == 0 {
			delete(n.bridges, b.from)
		}
	}
	n.release(p.target)
}
