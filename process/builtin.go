package process

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

// readingBuiltins change nothing, so a step that calls one needs no read_only.
var readingBuiltins = []string{"osiris.catalog.lookup", "osiris.item.get", "osiris.query"}

// service reads the name of the service that a step or a compensation calls.
func (c *compiler) service(body *hclsyntax.Body) string {
	name := c.name(body, "service")
	if !call.Builtin(name) {
		return name
	}
	if !slices.Contains(call.Builtins, name) {
		c.errorf(body.Attributes["service"].Expr.Range(), "Unknown built-in service", "Names that begin with %q are reserved for %s.%s",
			call.BuiltinPrefix, strings.Join(call.Builtins, ", "), source.DidYouMean(name, call.Builtins))
	}
	if where := body.Attributes["where"]; where != nil {
		for _, ref := range expr.Refs(where.Expr) {
			if ref.Name == "provider" && ref.Field != "name" {
				c.errorf(ref.Range, "Not known of a built-in service", "Every peer has %q, and publishes nothing about it. "+
					"Choose a peer by provider.name, or with same_peer_as.", name)
			}
		}
	}
	return name
}

// gathered reads the name of a gather's service.
func (c *compiler) gathered(body *hclsyntax.Body) string {
	name := c.name(body, "service")
	if call.Builtin(name) {
		c.errorf(body.Attributes["service"].Expr.Range(), "Gather of a built-in service",
			"A gather calls the peers that have registered a service, and none registers %q. Call it in a step.", name)
	}
	return name
}
