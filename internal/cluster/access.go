package cluster

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
)

// Access is the cluster's tokens and roles. A change needs a leader, and returns once the members in reach have it.
type Access interface {
	// Keyring follows what this peer holds, so it needs no backbone.
	Keyring() *access.Keyring
	// Directory returns the leader's, or failing that this peer's own, which is partial.
	Directory(ctx context.Context) (d access.Directory, partial bool)
	// CreateToken gives a token its times, and returns the directory that has it. A ttl of 0 is for ever.
	CreateToken(ctx context.Context, token access.Token, ttl time.Duration) (access.Directory, error)
	RevokeToken(ctx context.Context, name string) error
	CreateRole(ctx context.Context, role access.Role) error
	RemoveRole(ctx context.Context, name string) error
}
