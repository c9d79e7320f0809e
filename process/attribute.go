package process

import (
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

// attributes reads the expressions of a body that share a scope.
type attributes struct {
	c     *compiler
	body  *hclsyntax.Body
	scope scope
}

func (c *compiler) attributes(body *hclsyntax.Body, in scope) attributes {
	return attributes{c, body, in}
}

// expr returns nil for an attribute that is not set. A constant must obey the rule, if there is one.
func (a attributes) expr(name string, obey rule) *expr.Expr {
	attribute := a.body.Attributes[name]
	if attribute == nil {
		return nil
	}
	for _, ref := range expr.Refs(attribute.Expr) {
		a.c.reads = append(a.c.reads, read{ref, a.scope})
	}
	diags := expr.CheckCalls(attribute.Expr)
	a.c.report(diags)
	e := expr.New(attribute.Expr, a.c.file.Text)
	if obey != nil && !diags.HasErrors() && isConstant(attribute.Expr) {
		if err := obey(e); err != nil {
			a.c.errorf(attribute.Expr.Range(), "Invalid "+name, "%s", sentence(e, err))
		}
	}
	return e
}

// names reads `reads` and `writes`. One name without its brackets would fail every instance.
func (a attributes) names() (reads, writes *expr.Expr) {
	read := func(name string) *expr.Expr {
		if attribute := a.body.Attributes[name]; attribute != nil && !isConstant(attribute.Expr) {
			if _, isText := attribute.Expr.(*hclsyntax.TemplateExpr); isText {
				a.c.errorf(attribute.Expr.Range(), "Invalid "+name, "The names must be a list of strings, not a string. Put it in [ and ].")
			}
		}
		return a.expr(name, isNames)
	}
	return read("reads"), read("writes")
}

func (a attributes) where() *expr.Expr {
	a.scope.provider = true
	return a.expr("where", isBool)
}

// isFalse reports whether an attribute is the literal false.
func (a attributes) isFalse(name string) bool {
	attribute := a.body.Attributes[name]
	if attribute == nil {
		return false
	}
	set, diags := source.Bool(name, attribute.Expr)
	return !set && diags == nil
}

// text reads an optional literal string.
func (c *compiler) text(body *hclsyntax.Body, name string) string {
	a := body.Attributes[name]
	if a == nil {
		return ""
	}
	s, diags := source.String(name, a.Expr)
	c.report(diags)
	return s
}

// flag reads an optional literal bool.
func (c *compiler) flag(body *hclsyntax.Body, name string) bool {
	a := body.Attributes[name]
	if a == nil {
		return false
	}
	set, diags := source.Bool(name, a.Expr)
	c.report(diags)
	return set
}

// name reads the attribute "service", "process" or "signal".
func (c *compiler) name(body *hclsyntax.Body, what string) string {
	before := len(c.diags)
	name := c.text(body, what)
	if a := body.Attributes[what]; a != nil && len(c.diags) == before {
		c.report(source.CheckName(what, name, a.Expr.Range()))
	}
	return name
}
