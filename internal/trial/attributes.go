package trial

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

func (d *decoder) errorf(at hcl.Range, summary, detail string, args ...any) {
	d.diags = append(d.diags, source.Errorf(at, summary, detail, args...))
}

func (d *decoder) check(schema source.Schema, block *hclsyntax.Block, what string) {
	d.diags = append(d.diags, schema.Check(block.Body, what)...)
}

// expression returns nil if the attribute is absent or wrong. It may read only the given variables.
func (d *decoder) expression(body *hclsyntax.Body, name string, variables ...string) *expr.Expr {
	attribute := body.Attributes[name]
	if attribute == nil {
		return nil
	}
	before := len(d.diags)
	d.diags = append(d.diags, expr.CheckCalls(attribute.Expr)...)
	for _, ref := range expr.Refs(attribute.Expr) {
		if len(variables) == 0 {
			d.errorf(ref.Range, "Unknown variable", "%q is a constant, so it cannot read %q. Text goes in quotes.", name, ref.Name)
		} else if !slices.Contains(variables, ref.Name) {
			d.errorf(ref.Range, "Unknown variable", "There is no variable %q here.%s", ref.Name, hint(ref.Name, variables))
		}
	}
	if len(d.diags) > before {
		return nil
	}
	return expr.New(attribute.Expr, d.file.Text)
}

// constant evaluates an attribute with one of the methods of Expr. It is not ok if absent or wrong.
func constant[T any](d *decoder, body *hclsyntax.Body, name string, read func(*expr.Expr, *expr.Env) (T, error)) (v T, ok bool) {
	e := d.expression(body, name)
	if e == nil {
		return v, false
	}
	v, err := read(e, nil)
	if err != nil {
		d.errorf(rangeOf(body, name), "Invalid value", "%q cannot be used: %v.", name, err)
	}
	return v, err == nil
}

// deferred returns an expression for later, having tried it now if it is a constant.
func deferred[T any](d *decoder, body *hclsyntax.Body, name string, read func(*expr.Expr, *expr.Env) (T, error), variables ...string) *expr.Expr {
	e := d.expression(body, name, variables...)
	if e != nil && len(e.Refs()) == 0 {
		constant(d, body, name, read)
	}
	return e
}

func (d *decoder) value(body *hclsyntax.Body, name string) json.RawMessage {
	v, _ := constant(d, body, name, (*expr.Expr).Eval)
	return v
}

func (d *decoder) flag(body *hclsyntax.Body, name string) bool {
	set, _ := constant(d, body, name, (*expr.Expr).Bool)
	return set
}

// decoded is for constant: it reads a value as encoding/json does. Wanted says what T is.
func decoded[T any](wanted string) func(*expr.Expr, *expr.Env) (T, error) {
	return func(e *expr.Expr, env *expr.Env) (result T, err error) {
		v, err := e.Eval(env)
		if err == nil && (value.IsNull(v) || json.Unmarshal(v, &result) != nil) {
			err = fmt.Errorf("it must be %s", wanted)
		}
		return result, err
	}
}

// choice reads an attribute that must be one of some names; what says what they name.
func (d *decoder) choice(body *hclsyntax.Body, name, what string, known []string) string {
	given, ok := constant(d, body, name, (*expr.Expr).String)
	if !ok || !d.known(rangeOf(body, name), what, given, known) {
		return ""
	}
	return given
}

func (d *decoder) known(at hcl.Range, what, given string, known []string) bool {
	found := slices.Contains(known, given)
	if !found {
		d.errorf(at, "Unknown "+what, "There is no %s %q that can be named here.%s", what, given, hint(given, known))
	}
	return found
}

// exclusive reports each of the other attributes that stands beside the first.
func (d *decoder) exclusive(body *hclsyntax.Body, name string, others ...string) {
	for _, other := range others {
		if body.Attributes[name] != nil && body.Attributes[other] != nil {
			d.errorf(body.Attributes[other].NameRange, "Conflicting attributes", "%q cannot stand beside %q. Remove one.", other, name)
		}
	}
}

func rangeOf(body *hclsyntax.Body, name string) hcl.Range { return body.Attributes[name].Expr.Range() }

func hint(given string, known []string) string {
	const mostListed = 12
	if len(known) > mostListed {
		return source.DidYouMean(given, known)
	}
	return source.Hint(given, known)
}
