package api

// A need is what a route asks of its caller. No server starts with a route that has none.
type need string

const (
	anyone   need = "(anyone)"    // no token; the route may have credentials of its own
	anyToken need = "(any token)" // whatever its roles
	viewer   need = "viewer"      // reads
	operator need = "operator"    // sets work going, or steers it
	admin    need = "admin"       // changes the cluster, or reads its secrets
)
