package graph

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/osiris-hdb/osiris/internal/plan"
)

var mermaidShapes = map[shape]string{
	task:         `["%s"]`,
	pivot:        `[["%s"]]:::pivot`,
	compensation: `("%s"):::undo`,
	decision:     `{{"%s"}}`,
	fork:         `[/"%s"/]`,
	terminal:     `(["%s"])`,
}

// Mermaid returns the process as a Mermaid flowchart.
func Mermaid(p *plan.Process) string {
	c := draw(p)
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	for i, n := range c.nodes {
		fmt.Fprintf(&out, "  n%d"+mermaidShapes[n.shape]+"\n", i, mermaidText(n.lines...))
	}
	for _, e := range c.edges {
		arrow := "-->"
		if e.dashed {
			arrow = "-.->"
		}
		if e.label != "" {
			arrow += `|"` + mermaidText(e.label) + `"|`
		}
		fmt.Fprintf(&out, "  n%d %s n%d\n", e.from, arrow, e.to)
	}
	out.WriteString("  classDef pivot stroke-width:4px\n  classDef undo stroke-dasharray:4 4\n")
	return out.String()
}

// mermaidText spells all but harmless characters as entities: Mermaid reads HTML, Markdown and
// directives inside labels.
func mermaidText(lines ...string) string {
	var out strings.Builder
	for i, line := range lines {
		if i > 0 {
			out.WriteString("<br/>")
		}
		for j, r := range line {
			punctuation := r == ':' && strings.HasPrefix(line[j:], ": ") // not an icon, as in fa:fa-user
			if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" _.,-=!?+/", r) || punctuation {
				out.WriteRune(r)
			} else {
				fmt.Fprintf(&out, "#%d;", r)
			}
		}
	}
	return out.String()
}
