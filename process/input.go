package process

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
)

func (c *compiler) typedInputs(process *hclsyntax.Body) []plan.Input {
	var inputs []plan.Input
	reader := plan.TypeReader{Text: c.file.Text}
	for _, block := range process.Blocks {
		if block.Type != "input" || len(block.Labels) == 0 {
			continue
		}
		c.claim(c.inputs, "input", block)
		c.check(block, inputSchema)
		input := plan.Input{Name: c.label(block), Type: "any", Description: c.text(block.Body, "description")}
		var t *plan.Type
		if a := block.Body.Attributes["type"]; a != nil {
			t, input.Type = reader.Type(a.Expr), expr.New(a.Expr, c.file.Text).Source
		}
		if a := block.Body.Attributes["default"]; a != nil {
			input.Default = reader.Default(t, a.Expr)
		}
		inputs = append(inputs, input)
	}
	c.report(reader.Diagnostics)
	return inputs
}
