package service

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

// What an attribute may read, depending on when it is evaluated.
var (
	beforeCall = []string{"input", "call"}
	afterCall  = []string{"input", "call", "response"}

	fields = map[string][]string{"call": {"key", "undoes"}, "response": {"status", "body"}}
)

// setting decodes an attribute that is fixed when the service is registered. Absent or null, it is zero.
func setting[T any](d *decoder, body *hclsyntax.Body, name string, read reader[T]) T {
	return decodeAttribute(d, body, name, nil, optional(read)).fixed
}

// decodeAttribute checks an attribute that sees the given variables. One that is the same for every call is
// evaluated at once, so that its errors show before the service is registered.
func decodeAttribute[T any](d *decoder, body *hclsyntax.Body, name string, sees []string, read reader[T]) attribute[T] {
	a, written := attribute[T]{name: name, read: read}, body.Attributes[name]
	if written == nil {
		return a
	}
	before, at := len(d.diags), written.Expr.Range()
	usesPeer, diags := source.CheckPeerCalls(written.Expr)
	d.diags = append(d.diags, diags...)
	refs := expr.Refs(written.Expr)
	varies := usesPeer || len(refs) > 0
	if varies && sees == nil {
		d.errorf(at, "Constant required",
			"%q is fixed when the service is registered, so it cannot use variables, env() or file().", name)
		return a
	}
	for _, ref := range refs {
		d.checkRef(ref, sees)
	}
	e := expr.New(written.Expr, d.file.Text)
	if varies || len(d.diags) > before {
		a.expr = e
		return a
	}
	v, err := e.Eval(nil)
	if err != nil {
		_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), e.File), " ")
		d.errorf(at, "Invalid expression", "%q cannot be evaluated: %s.", name, strings.TrimSuffix(cause, "."))
	} else if a.fixed, err = read(v); err != nil {
		d.errorf(at, "Invalid value", "%q %s.", name, err)
	}
	return a
}

func (d *decoder) checkRef(ref expr.Ref, sees []string) {
	known := fields[ref.Name]
	switch {
	case !slices.Contains(sees, ref.Name) && ref.Name == "response":
		d.errorf(ref.Range, "Unknown variable", `Only "result" and "error_code" can read the response.`)
	case !slices.Contains(sees, ref.Name):
		d.errorf(ref.Range, "Unknown variable", "There is no variable %q here, only %s.%s",
			ref.Name, strings.Join(sees, ", "), source.DidYouMean(ref.Name, sees))
	case known != nil && ref.Field != "" && !slices.Contains(known, ref.Field):
		d.errorf(ref.Range, "Unknown attribute", "%q has no attribute %q, only %s.%s",
			ref.Name, ref.Field, strings.Join(known, " and "), source.DidYouMean(ref.Field, known))
	}
}
