package service

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

// What an attribute may read, depending on when it is evaluated.
var (
	beforeCall = []string{"input", "call"}
	afterCall  = []string{"input", "call", "response"}

	fields        = map[string][]string{"call": {"key", "undoes"}, "response": {"status", "body"}}
	peerFunctions = []string{"env", "file"}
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
	d.diags = append(d.diags, expr.CheckCalls(written.Expr, peerFunctions...)...)
	usesPeer := d.checkPeerCalls(written.Expr)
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

// checkPeerCalls reports whether e calls env or file.
func (d *decoder) checkPeerCalls(e hclsyntax.Expression) (found bool) {
	_ = hclsyntax.VisitAll(e, func(n hclsyntax.Node) hcl.Diagnostics { // errors go to d
		if c, ok := n.(*hclsyntax.FunctionCallExpr); ok && slices.Contains(peerFunctions, c.Name) {
			found = true
			if len(c.Args) != 1 {
				d.errorf(c.Range(), "Wrong number of arguments",
					`The function %q takes 1 argument, not %d. For a default, write try(%[1]s("NAME"), "default").`, c.Name, len(c.Args))
			}
		}
		return nil
	})
	return found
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
