package call

import "strings"

// BuiltinPrefix begins the names of the services that every peer provides by itself. They are in no
// provider list: a call of one runs on the peer that its token is at.
const BuiltinPrefix = "osiris."

// Builtins lists them, sorted. Package node has the function of each.
var Builtins = []string{"osiris.catalog.lookup", "osiris.item.get", "osiris.item.put", "osiris.item.revoke", "osiris.query"}

// Builtin reports whether a name is reserved for a built-in service.
func Builtin(service string) bool { return strings.HasPrefix(service, BuiltinPrefix) }
