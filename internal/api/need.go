package api

import "github.com/osiris-hdb/osiris/internal/access"

// A need is what a route asks of its caller. No server starts with a route that has none.
type need string

const (
	anyone   need = "(anyone)"      // no token; the route may have credentials of its own
	anyToken need = "(any token)"   // whatever its roles
	viewer   need = access.Viewer   // reads
	operator need = access.Operator // sets work going, or steers it
	admin    need = access.Admin    // changes the cluster, or reads its secrets
)

func (n need) isRole() bool { return n != anyone && n != anyToken }

// guarded returns the route's operation, for those alone who have what it needs.
func (r route) guarded() operation {
	if !r.needs.isRole() {
		return r.handle
	}
	allow := access.Allow{string(r.needs)}
	return func(request *request) (any, error) {
		if by := access.From(request.Context()); !allow.Admits(by) {
			return nil, Errorf(CodeDenied, "%s %s; use another token", r.line, allow.Refusal(by))
		}
		return r.handle(request)
	}
}
