package graph

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/source"
)

// Locate gives each part of a graph its range in the process block that it was compiled from.
func Locate(g *api.Graph, process *hclsyntax.Block, ruler *source.Ruler) {
	g.Range = ruler.Range(process.Range())
	locate(g.Blocks, process, ruler)
}

func locate(blocks []api.GraphBlock, parent *hclsyntax.Block, ruler *source.Ruler) {
	written := children(parent)
	for i := range blocks {
		b := &blocks[i]
		block := written[b.Name]
		if block == nil {
			continue
		}
		b.Range = ruler.Range(block.Range())
		arms := children(block)
		arms[""] = block // the body of an each or a loop
		for j := range b.Bodies {
			if body := &b.Bodies[j]; arms[body.Name] != nil {
				body.Range = ruler.Range(arms[body.Name].Range())
				locate(body.Blocks, arms[body.Name], ruler)
			}
		}
	}
}

// children leaves out inputs, whose names are apart from those of blocks.
func children(parent *hclsyntax.Block) map[string]*hclsyntax.Block {
	named := map[string]*hclsyntax.Block{}
	for _, block := range parent.Body.Blocks {
		if len(block.Labels) == 1 && block.Type != "input" {
			named[block.Labels[0]] = block
		}
	}
	return named
}
