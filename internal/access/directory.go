package access

import (
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"slices"
	"time"
)

// secretPrefix lets people, and scanners for leaked secrets, tell what a token is.
const secretPrefix = "osiris_"

// Digest is all that is kept of a secret. A secret has 128 random bits, so a quick hash is enough.
type Digest [sha256.Size]byte

// DigestOf hashes a secret.
func DigestOf(secret string) Digest { return sha256.Sum256([]byte(secret)) }

// NewSecret returns that of a new token.
func NewSecret() string { return secretPrefix + rand.Text() }

// Directory is a cluster's tokens, and the roles that were added to it. Its lists are sorted by name,
// and are never changed in place.
type Directory struct {
	Index  uint64  `cbor:"1,keyasint,omitempty"` // of the log entry that last changed it
	Tokens []Token `cbor:"2,keyasint,omitempty"`
	Roles  []Role  `cbor:"3,keyasint,omitempty"`
}

// Token is a named token, without its secret.
type Token struct {
	Name      string    `cbor:"1,keyasint,omitempty"`
	Digest    Digest    `cbor:"2,keyasint"`
	Roles     []string  `cbor:"3,keyasint,omitempty"`
	Created   time.Time `cbor:"4,keyasint"`
	CreatedBy string    `cbor:"5,keyasint,omitempty"`
	Expires   time.Time `cbor:"6,keyasint"` // zero: never
}

// Expired reports whether the token's time is over.
func (t Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }

// Role is a name for a set of callers. A role is never changed, and can include only those that exist,
// so there is no cycle, and a token's roles hold for its life.
type Role struct {
	Name     string   `cbor:"1,keyasint,omitempty"`
	Includes []string `cbor:"2,keyasint,omitempty"`
}

// Builtin lists the roles that every cluster has.
var Builtin = []Role{{Name: Viewer}, {Name: Operator, Includes: []string{Viewer}}, {Name: Admin, Includes: []string{Operator}}}

// AllRoles returns the built-in roles, and then the others.
func (d Directory) AllRoles() []Role { return slices.Concat(Builtin, d.Roles) }

// RoleNames returns the names of AllRoles.
func (d Directory) RoleNames() (names []string) {
	for _, role := range d.AllRoles() {
		names = append(names, role.Name)
	}
	return names
}

// inclusions has, by role, those that it includes directly.
type inclusions map[string][]string

func (d Directory) inclusions() inclusions {
	direct := inclusions{}
	for _, role := range d.AllRoles() {
		direct[role.Name] = role.Includes
	}
	return direct
}

// expand returns roles with all that they include.
func (direct inclusions) expand(roles []string) []string {
	held := map[string]bool{}
	for queue := slices.Clone(roles); len(queue) > 0; queue = queue[1:] {
		if role := queue[0]; !held[role] {
			held[role], queue = true, append(queue, direct[role]...)
		}
	}
	if held[Admin] {
		return []string{Admin}
	}
	return slices.Sorted(maps.Keys(held))
}
