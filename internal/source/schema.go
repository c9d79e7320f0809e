package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
)

// Schema says what a body may hold.
type Schema struct {
	Required []string // attributes
	Optional []string // attributes
	Blocks   []string // block types that take one name and may repeat
	Single   []string // block types that take no name and appear at most once
	Repeated []string // block types that take no name and may repeat
}

// Check reports all that does not fit. What names the body in messages, as in `a step block`.
// Callers then read body.Attributes and body.Blocks, and pass over what they do not know.
func (s Schema) Check(body *hclsyntax.Body, what string) hcl.Diagnostics {
	var diags hcl.Diagnostics
	attributes, blocks := slices.Concat(s.Required, s.Optional), slices.Concat(s.Blocks, s.Single, s.Repeated)
	misspelt := map[string]bool{}
	for _, a := range Attributes(body) {
		switch {
		case slices.Contains(attributes, a.Name):
		case slices.Contains(blocks, a.Name):
			diags = append(diags, Errorf(a.NameRange, "Unsupported attribute",
				"%q is a block. Write it without the equals sign.", a.Name))
		default:
			misspelt[expr.Suggest(a.Name, attributes)] = true
			diags = append(diags, Errorf(a.NameRange, "Unsupported attribute",
				"There is no attribute %q in %s.%s", a.Name, what, Hint(a.Name, attributes)))
		}
	}
	for _, name := range s.Required {
		if body.Attributes[name] == nil && !misspelt[name] {
			diags = append(diags, Errorf(body.SrcRange, "Missing attribute", "The attribute %q is required in %s.", name, what))
		}
	}
	first := map[string]*hclsyntax.Block{}
	for _, b := range body.Blocks {
		switch {
		case slices.Contains(s.Single, b.Type) && first[b.Type] != nil:
			diags = append(diags, Errorf(b.TypeRange, "Duplicate block",
				"Only one %s block is allowed in %s. The first is at %s.", b.Type, what, Position(first[b.Type].TypeRange)))
		case slices.Contains(blocks, b.Type):
			first[b.Type] = b
			diags = append(diags, checkLabels(b, slices.Contains(s.Blocks, b.Type))...)
		case slices.Contains(attributes, b.Type):
			diags = append(diags, Errorf(b.TypeRange, "Unsupported block",
				"%q is an attribute. Write it with an equals sign: %s = ...", b.Type, b.Type))
		default:
			diags = append(diags, Errorf(b.TypeRange, "Unsupported block",
				"There is no block of type %q in %s.%s", b.Type, what, Hint(b.Type, blocks)))
		}
	}
	return diags
}

func checkLabels(b *hclsyntax.Block, named bool) hcl.Diagnostics {
	switch {
	case named && len(b.Labels) == 0:
		return hcl.Diagnostics{Errorf(b.TypeRange, "Missing name", `This block needs a name: %s "NAME" { ... }`, b.Type)}
	case named && len(b.Labels) > 1:
		return hcl.Diagnostics{Errorf(b.LabelRanges[1], "Too many names", `This block takes one name: %s "NAME" { ... }`, b.Type)}
	case !named && len(b.Labels) > 0:
		return hcl.Diagnostics{Errorf(b.LabelRanges[0], "Unexpected name", "This block takes no name: %s { ... }", b.Type)}
	}
	return nil
}

// Attributes returns a body's attributes in file order.
func Attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return a.SrcRange.Start.Byte - b.SrcRange.Start.Byte
	})
}

// Child returns the first block of a type in a body, or nil.
func Child(body *hclsyntax.Body, blockType string) *hclsyntax.Block {
	for _, b := range body.Blocks {
		if b.Type == blockType {
			return b
		}
	}
	return nil
}

// DidYouMean returns ` Did you mean "x"?`, or "" if nothing known is close.
func DidYouMean(given string, known []string) string {
	if name := expr.Suggest(given, known); name != "" {
		return fmt.Sprintf(" Did you mean %q?", name)
	}
	return ""
}

// Hint is DidYouMean, or else lists what is known.
func Hint(given string, known []string) string {
	if s := DidYouMean(given, known); s != "" || len(known) == 0 {
		return s
	}
	return " Expected one of: " + strings.Join(known, ", ") + "."
}
