package graph

import (
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/plan"
)

var dotShapes = map[shape]string{
	task:         "shape=box",
	pivot:        "shape=box, peripheries=2, style=bold",
	compensation: `shape=box, style="rounded,dashed"`,
	decision:     "shape=hexagon",
	fork:         "shape=parallelogram",
	terminal:     "shape=oval",
}

// dotEscapes covers the quoting, and the escapes and entities that Graphviz expands in labels.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

// DOT returns the process as a Graphviz digraph.
func DOT(p *plan.Process) string {
	c := draw(p)
	var out strings.Builder
	fmt.Fprintf(&out, "digraph %s {\n", dotText(p.Name))
	for i, n := range c.nodes {
		fmt.Fprintf(&out, "  n%d [label=%s, %s];\n", i, dotText(n.lines...), dotShapes[n.shape])
	}
	for _, e := range c.edges {
		fmt.Fprintf(&out, "  n%d -> n%d", e.from, e.to)
		switch {
		case e.dashed:
			fmt.Fprintf(&out, " [label=%s, style=dashed]", dotText(e.label))
		case e.label != "":
			fmt.Fprintf(&out, " [label=%s]", dotText(e.label))
		}
		out.WriteString(";\n")
	}
	out.WriteString("}\n")
	return out.String()
}

func dotText(lines ...string) string {
	return `"` + dotEscapes.Replace(strings.Join(lines, "\n")) + `"`
}
