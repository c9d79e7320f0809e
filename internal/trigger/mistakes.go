package trigger

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

// The mistakes found here need not fail when an event comes: a `when` would just be false, and a
// `try` would hide a header that is missing.

func (d *decoder) warnf(at hcl.Range, summary, detail string, args ...any) {
	d.diags = append(d.diags, source.Warnf(at, summary, detail, args...))
}

// checkChanges warns of comparisons of event.change or event.op with a text that it never has.
func (d *decoder) checkChanges(e hclsyntax.Expression) {
	field, changes := "change", []string{created, changed, removed}
	switch d.trigger.Kind {
	case ItemKind:
		changes = []string{api.ItemPublished, api.ItemUpdated, api.ItemRevoked}
	case MatchKind:
		changes = []string{entered, changed, left}
	case ChangesKind:
		field, changes = "op", []string{string(capture.Insert), string(capture.Update), string(capture.Delete), string(capture.Truncate)}
	}
	check := func(subject, other hclsyntax.Expression) {
		if _, plain := subject.(*hclsyntax.ScopeTraversalExpr); !plain || !reads(expr.Refs(subject), field) {
			return
		}
		if text, diags := source.String(field, other); !diags.HasErrors() && !slices.Contains(changes, text) {
			last := len(changes) - 1
			d.warnf(other.Range(), "Unknown change", `event.%s is never %q. It is "%s" or %q.`, field, text, strings.Join(changes[:last], `", "`), changes[last])
		}
	}
	_ = hclsyntax.VisitAll(e, func(node hclsyntax.Node) hcl.Diagnostics { // only the visitor could fail it
		switch node := node.(type) {
		case *hclsyntax.BinaryOpExpr:
			check(node.LHS, node.RHS)
			check(node.RHS, node.LHS)
		case *hclsyntax.FunctionCallExpr:
			if node.Name == "contains" && len(node.Args) == 2 {
				if list, ok := node.Args[0].(*hclsyntax.TupleConsExpr); ok {
					for _, item := range list.Exprs {
						check(node.Args[1], item)
					}
				}
			}
		}
		return nil
	})
}

func reads(refs []expr.Ref, field string) bool {
	return len(refs) == 1 && refs[0].Name == "event" && refs[0].Field == field
}

// checkHeaders warns of names of headers that no event has.
func (d *decoder) checkHeaders(e hclsyntax.Expression) {
	for _, ref := range expr.Refs(e) {
		if ref.Name != "event" || ref.Field != "headers" {
			continue
		}
		switch name := strings.ToLower(ref.Member); {
		case withheld(name):
			d.warnf(ref.Range, "Header not available", "Events leave out the header %q, since it may hold a secret. "+
				"The webhook's own secret is checked before there is an event.", ref.Member)
		case name != ref.Member:
			d.warnf(ref.Range, "Unknown header", "Events have the names of headers in lower case. Write %q.", name)
		}
	}
}
