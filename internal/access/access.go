// Package access says who a caller is and what it may do: roles, the cluster's directory of tokens, and
// the keyring by which a peer knows them. It does no I/O.
package access

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// The built-in roles. Each includes those before it, and Admin passes every check.
const (
	Viewer   = "viewer"
	Operator = "operator"
	Admin    = "admin"
)

// Owner is the name shown for a peer's own token. No named token can have it.
const Owner = "(admin)"

// NameRule says in words what ValidName accepts.
const NameRule = `A name has up to 63 letters, digits and the signs ".", "_", "@", "+" and "-", and begins with a letter or a digit.`

var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@+-]*$`) // a counted repeat would compile to 2 MiB

const maxNameLength = 63

// ValidName reports whether a token or a role may have this name.
func ValidName(name string) bool {
	return utf8.RuneCountInString(name) <= maxNameLength && namePattern.MatchString(name)
}

// Caller is the bearer of a named token. It is never changed. Nil stands for a peer's own token, so that
// the records of its instances are no larger for it.
type Caller struct {
	Name string `cbor:"1,keyasint,omitempty"`
	// Roles has the included ones too, so that a provider needs no directory to check them.
	Roles []string `cbor:"2,keyasint,omitempty"`
}

// String returns the caller's name.
func (c *Caller) String() string {
	if c == nil {
		return Owner
	}
	return c.Name
}

// AllRoles returns the caller's roles, which for an admin are Admin alone.
func (c *Caller) AllRoles() []string {
	if c == nil {
		return []string{Admin}
	}
	return c.Roles
}

// Has reports whether the caller passes a check for a role.
func (c *Caller) Has(role string) bool {
	return c == nil || slices.Contains(c.Roles, role) || slices.Contains(c.Roles, Admin)
}

// Allow lists the roles that a process or a service admits. Without any it admits all.
type Allow []string

// NewAllow returns the Allow of a list that was written down. An empty one admits only Admin.
func NewAllow(roles []string) Allow {
	if len(roles) == 0 {
		return Allow{Admin}
	}
	return slices.Compact(slices.Sorted(slices.Values(roles)))
}

// Admits reports whether the caller has one of the roles.
func (a Allow) Admits(c *Caller) bool { return len(a) == 0 || slices.ContainsFunc(a, c.Has) }

// Refusal says why a caller is not admitted. It continues a sentence that names what refuses.
func (a Allow) Refusal(c *Caller) string {
	return "needs the role " + strings.Join(a, " or ") + ", and " + c.String() + " has only " + strings.Join(c.AllRoles(), ", ")
}

type callerKey struct{}

// With returns a context whose work is done for a caller.
func With(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// From returns the caller of a context. What a peer does by itself is done for its owner.
func From(ctx context.Context) *Caller {
	c, _ := ctx.Value(callerKey{}).(*Caller)
	return c
}
