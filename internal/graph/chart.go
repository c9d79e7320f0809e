package graph

import (
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/plan"
)

type shape int

const (
	task shape = iota
	pivot
	compensation
	decision
	fork
	terminal
)

type node struct {
	shape shape
	lines []string
}

// edge joins two nodes by their indexes. Dashed edges are taken on failure.
type edge struct {
	from, to int
	label    string
	dashed   bool
}

// chart is a drawing in no particular format. Its text is printable, but not escaped.
type chart struct {
	nodes []node
	edges []edge
}

// loose are edges that have no target yet.
type loose []edge

func draw(p *plan.Process) *chart {
	g, c := Of(p), new(chart)
	start := c.add(nil, terminal, append([]string{g.Name}, g.Details...)...)
	if out := c.sequence(g.Blocks, loose{{from: start}}); len(out) > 0 {
		c.add(out, terminal, "completed")
	}
	return c
}

// add makes a node, the target of the loose edges.
func (c *chart) add(in loose, s shape, lines ...string) int {
	lines = present(lines...)
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	c.nodes = append(c.nodes, node{s, lines})
	c.connect(in, len(c.nodes)-1)
	return len(c.nodes) - 1
}

func (c *chart) connect(in loose, to int) {
	for _, e := range in {
		e.to, e.label = to, oneLine(e.label)
		c.edges = append(c.edges, e)
	}
}

func (c *chart) sequence(blocks []api.GraphBlock, in loose) loose {
	for _, b := range blocks {
		in = c.block(b, in)
	}
	return in
}

func (c *chart) block(b api.GraphBlock, in loose) loose {
	head := c.add(in, shapeOf(b), caption(b)...)
	switch plan.Kind(b.Kind) {
	case plan.Parallel, plan.Each:
		return loose{{from: c.add(c.arms(b, head), fork, "join "+b.Name, labelled("need", b.Need))}}
	case plan.Choose, plan.Try:
		out := c.arms(b, head)
		if b.Bodies[len(b.Bodies)-1].When != "" {
			out = append(out, edge{from: head, label: "otherwise"})
		}
		return orSkipped(out, b, head)
	case plan.Loop:
		c.connect(c.sequence(b.Bodies[0].Blocks, loose{{from: head, label: "round"}}), head)
		return loose{{from: head, label: "done"}}
	case plan.Fail:
		return orSkipped(nil, b, head)
	}
	if undo := b.Compensate; undo != nil {
		c.add(loose{{from: head, label: "undo", dashed: true}}, compensation, undo.Service, labelled("when", undo.When))
	}
	return loose{{from: head}}
}

// orSkipped gives a way on to a block that fails whenever it runs, if it need not run.
func orSkipped(out loose, b api.GraphBlock, head int) loose {
	if len(out) == 0 && b.When != "" {
		return loose{{from: head, label: "skipped"}}
	}
	return out
}

func (c *chart) arms(b api.GraphBlock, head int) loose {
	var out loose
	for i, s := range b.Bodies {
		e := edge{from: head, label: s.Name}
		switch kind := plan.Kind(b.Kind); {
		case kind == plan.Each:
			e.label = "each item"
		case s.When != "":
			e.label += ": when " + s.When
		case kind == plan.Choose:
			e.label += ": otherwise"
		case kind == plan.Try && i > 0 && len(s.On) > 0:
			e.label, e.dashed = s.Name+": on "+strings.Join(s.On, ", "), true
		case kind == plan.Try && i > 0:
			e.label, e.dashed = s.Name+": on any error", true
		}
		out = append(out, c.sequence(s.Blocks, loose{e})...)
	}
	return out
}

func shapeOf(b api.GraphBlock) shape {
	switch kind := plan.Kind(b.Kind); {
	case b.Pivot:
		return pivot
	case kind == plan.Choose || kind == plan.Try || kind == plan.Loop:
		return decision
	case kind == plan.Parallel || kind == plan.Each:
		return fork
	case kind == plan.Fail:
		return terminal
	}
	return task
}

func caption(b api.GraphBlock) []string {
	lines := []string{b.Kind + " " + b.Name, b.Service, labelled("process", b.Process)}
	if plan.Kind(b.Kind) == plan.Gather { // that of a parallel stands at its join
		lines = append(lines, labelled("need", b.Need))
	}
	if b.Pivot {
		lines = append(lines, "pivot")
	}
	return slices.Concat(lines, b.Details, []string{labelled("when", b.When)})
}
