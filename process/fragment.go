package process

import (
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// Fragment returns what a provider of the service holds of a process: the skeleton, and the
// expressions that it may have to evaluate. It returns nil if the process never calls the service.
func Fragment(p *plan.Process, service string) *plan.Process {
	reach := p.Reach(service)
	if len(reach.Services) == 0 {
		return nil
	}
	f := p.Rewrite(func(at int, e *expr.Expr) *expr.Expr {
		if reach.Places[at] {
			return e
		}
		return expr.Withheld()
	})
	f.Fragment, f.Inputs, f.Schedule, f.Description, f.Source = true, nil, nil, "", source.Stored{}
	return f
}
