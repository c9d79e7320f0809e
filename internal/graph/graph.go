// Package graph draws a process as a flow chart.
package graph

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/osiris-hdb/osiris/internal/expr"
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
	c := new(chart)
	start := c.add(nil, terminal, p.Name, show("reads", p.Reads), show("writes", p.Writes))
	if out := c.sequence(p.Body, loose{{from: start}}); len(out) > 0 {
		c.add(out, terminal, "completed")
	}
	return c
}

// add makes a node, the target of the loose edges.
func (c *chart) add(in loose, s shape, lines ...string) int {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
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

func (c *chart) sequence(s *plan.Sequence, in loose) loose {
	for _, b := range s.Blocks {
		in = c.block(b, in)
	}
	return in
}

func (c *chart) block(b *plan.Block, in loose) loose {
	title := fmt.Sprintf("%s %s", b.Kind, b.Name)
	head := c.add(in, shapeOf(b), slices.Concat([]string{title}, details(b), []string{show("when", b.When)})...)
	switch b.Kind {
	case plan.Parallel, plan.Each:
		return loose{{from: c.add(c.arms(b, head), fork, "join "+b.Name, show("need", b.Need))}}
	case plan.Choose, plan.Try:
		out := c.arms(b, head)
		if b.Bodies[len(b.Bodies)-1].When != nil {
			out = append(out, edge{from: head, label: "otherwise"})
		}
		return orSkipped(out, b, head)
	case plan.Loop:
		c.connect(c.sequence(b.Bodies[0], loose{{from: head, label: "round"}}), head)
		return loose{{from: head, label: "done"}}
	case plan.Fail:
		return orSkipped(nil, b, head)
	}
	if undo := b.Compensate; undo != nil {
		c.add(loose{{from: head, label: "undo", dashed: true}}, compensation, undo.Service, show("when", undo.When))
	}
	return loose{{from: head}}
}

// orSkipped gives a way on to a block that fails whenever it runs, if it need not run.
func orSkipped(out loose, b *plan.Block, head int) loose {
	if len(out) == 0 && b.When != nil {
		return loose{{from: head, label: "skipped"}}
	}
	return out
}

func (c *chart) arms(b *plan.Block, head int) loose {
	var out loose
	for i, s := range b.Bodies {
		e := edge{from: head, label: s.Name}
		switch {
		case b.Kind == plan.Each:
			e.label = "each item"
		case s.When != nil:
			e.label += show(": when", s.When)
		case b.Kind == plan.Choose:
			e.label += ": otherwise"
		case b.Kind == plan.Try && i > 0 && len(s.On) > 0:
			e.label, e.dashed = s.Name+": on "+strings.Join(s.On, ", "), true
		case b.Kind == plan.Try && i > 0:
			e.label, e.dashed = s.Name+": on any error", true
		}
		out = append(out, c.sequence(s, loose{e})...)
	}
	return out
}

func shapeOf(b *plan.Block) shape {
	switch {
	case b.Pivot:
		return pivot
	case b.Kind == plan.Choose || b.Kind == plan.Try || b.Kind == plan.Loop:
		return decision
	case b.Kind == plan.Parallel || b.Kind == plan.Each:
		return fork
	case b.Kind == plan.Fail:
		return terminal
	}
	return task
}

func details(b *plan.Block) []string {
	lines := []string{b.Service}
	add := func(applies bool, line string) {
		if applies {
			lines = append(lines, line)
		}
	}
	add(b.Process != "", "process "+b.Process)
	add(b.Signal != "", "signal "+b.Signal)
	add(b.Kind == plan.Wait, show("timeout", b.Timeout))
	add(b.Kind == plan.Gather, show("need", b.Need))
	add(b.Pivot, "pivot")
	add(b.Retry != nil && b.Retry.Forever, "retries for ever")
	return append(lines, show("items", b.Items), show("while", b.While), show("for", b.Duration),
		show("until", b.Until), show("code", b.Code), show("reads", b.Reads), show("writes", b.Writes))
}

const maxExpression = 48 // characters

// show returns an attribute with the beginning of its expression, or "" if it is not set.
func show(word string, e *expr.Expr) string {
	if e == nil {
		return ""
	}
	text := []rune(oneLine(e.Source))
	if len(text) > maxExpression {
		text = append(text[:maxExpression-3], '.', '.', '.')
	}
	return word + " " + string(text)
}

func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
