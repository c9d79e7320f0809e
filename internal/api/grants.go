package api

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
)

const (
	// CodeLife is how long a sign-in code lasts, if it is not used.
	CodeLife    = 5 * time.Minute
	sessionLife = 12 * time.Hour
	// maxGrants bounds the codes, and the sessions, that a peer keeps.
	maxGrants = 1000
)

// A grant is a secret that stands for a token for a while.
type grant struct {
	key   *access.Key // ends with the token's
	token *access.Key
}

type grants struct {
	mu   sync.Mutex
	held map[access.Digest]grant
}

func (g *grants) issue(token *access.Key, life time.Duration) (secret string, expires time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held == nil {
		g.held = map[access.Digest]grant{}
	}
	if len(g.held) == maxGrants {
		g.makeRoom()
	}
	secret, key := rand.Text(), token.Derive(life)
	g.held[access.DigestOf(secret)] = grant{key, token}
	return secret, key.Expires
}

// makeRoom drops the grants that have ended. If there are none it ends the oldest of the token that has
// the most, so that a viewer cannot sign an admin out.
func (g *grants) makeRoom() {
	counts := map[*access.Key]int{}
	for digest, held := range g.held {
		if held.key.Valid() {
			counts[held.token]++
		} else {
			g.drop(digest)
		}
	}
	if len(g.held) < maxGrants {
		return
	}
	var victim access.Digest
	for digest, held := range g.held {
		worst, found := g.held[victim]
		if more := counts[held.token] - counts[worst.token]; !found || more > 0 || more == 0 && held.key.Expires.Before(worst.key.Expires) {
			victim = digest
		}
	}
	g.drop(victim)
}

func (g *grants) drop(digest access.Digest) {
	g.held[digest].key.End()
	delete(g.held, digest)
}

// find returns a grant's key, which may have ended, or nil.
func (g *grants) find(secret string) *access.Key {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.held[access.DigestOf(secret)].key
}

// take ends a grant. If that was still good, it returns the key of its token.
func (g *grants) take(secret string) *access.Key {
	g.mu.Lock()
	defer g.mu.Unlock()
	digest := access.DigestOf(secret)
	held, found := g.held[digest]
	if !found {
		return nil
	}
	defer g.drop(digest)
	if !held.key.Valid() {
		return nil
	}
	return held.token
}
