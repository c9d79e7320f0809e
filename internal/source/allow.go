package source

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/access"
)

// Allow reads a block's `allow`, and returns nil if it has none. The roles need not exist yet.
func Allow(body *hclsyntax.Body) (access.Allow, hcl.Diagnostics) {
	attribute := body.Attributes["allow"]
	if attribute == nil {
		return nil, nil
	}
	list, ok := attribute.Expr.(*hclsyntax.TupleConsExpr)
	if !ok {
		return nil, hcl.Diagnostics{Errorf(attribute.Expr.Range(), "Literal required", `"allow" takes a literal list of roles, such as ["finance"].`)}
	}
	var roles []string
	var diags hcl.Diagnostics
	for _, element := range list.Exprs {
		role, more := String("allow", element)
		if more == nil && !access.ValidName(role) {
			more = hcl.Diagnostics{Errorf(element.Range(), "Invalid role name", "%.80q cannot be used. %s", role, access.NameRule)}
		}
		roles, diags = append(roles, role), append(diags, more...)
	}
	return access.NewAllow(roles), diags
}
