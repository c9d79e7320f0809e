package trigger

import (
	"context"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/source"
)

// calls has nothing to do: the engine observes a call in the commit that records it.
type calls struct{ service string }

func (d *decoder) call(body *hclsyntax.Body) Source {
	d.report(source.Schema{Required: []string{"service"}}.Check(body, "a call block"))
	d.trigger.Service = d.name(body, "service")
	return calls{d.trigger.Service}
}

func (calls) Check() (string, error) { return "", nil }

func (c calls) Run(ctx context.Context, feed Feed) error {
	feed.Describe("calls of " + c.service)
	<-ctx.Done()
	return nil
}
