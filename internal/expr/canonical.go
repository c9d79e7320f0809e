package expr

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Canonical returns a text that is the same for expressions that differ only in layout, comments, line ends
// or needless parentheses. It is for hashing, and cannot be parsed.
func (e *Expr) Canonical() string {
	if e == nil || e.IsWithheld() {
		return ""
	}
	tree, text, err := e.parse()
	if err != nil {
		return e.Source
	}
	p := printer{text: text}
	_ = hclsyntax.Walk(tree, &p) // the printer reports nothing
	return p.out.String()
}

// printer writes each node as its label and, in brackets, its children.
type printer struct {
	text []byte
	out  strings.Builder
}

func (p *printer) Enter(n hclsyntax.Node) hcl.Diagnostics {
	if !transparent(n) {
		p.out.WriteString(p.label(n) + "(")
	}
	return nil
}

func (p *printer) Exit(n hclsyntax.Node) hcl.Diagnostics {
	if !transparent(n) {
		p.out.WriteString(")")
	}
	return nil
}

// transparent reports whether n means just what its one child means.
func transparent(n hclsyntax.Node) bool {
	switch n := n.(type) {
	case *hclsyntax.ParenthesesExpr, *hclsyntax.TemplateWrapExpr, hclsyntax.ChildScope:
		return true
	case *hclsyntax.TemplateExpr:
		return n.IsStringLiteral()
	case *hclsyntax.ObjectConsKeyExpr:
		return bareKey(n) == ""
	}
	return false
}

func (p *printer) label(n hclsyntax.Node) string {
	switch n := n.(type) {
	case *hclsyntax.LiteralValueExpr:
		return p.literal(n.Val, n.SrcRange)
	case *hclsyntax.ObjectConsKeyExpr:
		return strconv.QuoteToASCII(bareKey(n))
	case *hclsyntax.ScopeTraversalExpr:
		return "$" + n.Traversal.RootName() + p.steps(n.Traversal[1:])
	case *hclsyntax.RelativeTraversalExpr:
		return p.steps(n.Traversal)
	case *hclsyntax.FunctionCallExpr:
		return fmt.Sprintf("call %s %t", n.Name, n.ExpandFinal)
	case *hclsyntax.ForExpr:
		return fmt.Sprintf("for %s,%s %t %t", n.KeyVar, n.ValVar, n.KeyExpr != nil, n.Group)
	case *hclsyntax.BinaryOpExpr:
		return operatorSigns[n.Op]
	case *hclsyntax.UnaryOpExpr:
		return operatorSigns[n.Op]
	case *hclsyntax.ConditionalExpr:
		return "if"
	case *hclsyntax.IndexExpr:
		return "index"
	case *hclsyntax.TupleConsExpr:
		return "list"
	case *hclsyntax.ObjectConsExpr:
		return "object"
	case *hclsyntax.TemplateExpr:
		return "template"
	case *hclsyntax.TemplateJoinExpr:
		return "join"
	case *hclsyntax.SplatExpr:
		return "splat"
	case *hclsyntax.AnonSymbolExpr:
		return "item"
	}
	return strconv.QuoteToASCII(string(n.Range().SliceBytes(p.text)))
}

func (p *printer) steps(t hcl.Traversal) string {
	var out strings.Builder
	for _, step := range t {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			out.WriteString("." + strconv.QuoteToASCII(step.Name))
		case hcl.TraverseIndex:
			out.WriteString("." + p.literal(step.Key, step.SrcRange))
		}
	}
	return out.String()
}

func (p *printer) literal(v cty.Value, where hcl.Range) string {
	switch {
	case v.IsNull():
		return "null"
	case v.Type() == cty.String:
		return strconv.QuoteToASCII(v.AsString())
	case v.Type() == cty.Bool:
		return strconv.FormatBool(v.True())
	}
	if n, ok := wholeLiteral(v); ok {
		return strconv.FormatInt(n, 10)
	}
	return numberText(where, p.text)
}
