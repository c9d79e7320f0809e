package api

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	// CodeLife is how long a sign-in code lasts, if it is not used.
	CodeLife    = 5 * time.Minute
	sessionLife = 12 * time.Hour
	// maxGrants bounds the codes, and the sessions, that a peer keeps. One more ends the oldest.
	maxGrants = 1000
)

// A caller is whom a request comes from, as its bearer token shows.
type caller int

const (
	stranger caller = iota
	owner           // has the peer's token
	visitor         // has a session's token
)

// access decides who may use the API. Codes and sessions end with the peer's process.
type access struct {
	token           string
	codes, sessions grants
}

func (a *access) identify(r *http.Request) caller {
	switch {
	case HasBearer(r, a.token):
		return owner
	case a.sessions.has(bearer(r)):
		return visitor
	}
	return stranger
}

func needsToken(path string) bool { return strings.HasPrefix(path, "/v1") }

// admit refuses a request that needs a token and has none.
func (a *access) admit(r *http.Request) error {
	public := !needsToken(r.URL.Path) || r.Method == http.MethodPost && r.URL.EscapedPath() == sessionRoute
	if public || a.identify(r) != stranger {
		return nil
	}
	return Errorf(CodeUnauthorized,
		`the token is missing or wrong: send "Authorization: Bearer TOKEN" with the token of api.json in the peer's data folder`)
}

// HasBearer reports, in constant time, whether a request has a secret as its bearer token.
func HasBearer(r *http.Request, secret string) bool {
	token := bearer(r)
	given, wanted := digestOf(token), digestOf(secret) // so that not even the length shows
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && token != ""
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

type digest [sha256.Size]byte

func digestOf(secret string) digest { return sha256.Sum256([]byte(secret)) }

// grants are secrets that expire. They are kept as digests, so the time of a lookup tells nothing.
type grants struct {
	mu      sync.Mutex
	expires map[digest]time.Time
}

func (g *grants) issue(life time.Duration) (secret string, expires time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.expires == nil {
		g.expires = map[digest]time.Time{}
	}
	secret, expires = rand.Text(), time.Now().Add(life).UTC() // by the wall clock, which goes on while a laptop sleeps
	if len(g.expires) == maxGrants {
		var oldest digest
		for key, end := range g.expires {
			if first, found := g.expires[oldest]; !found || end.Before(first) {
				oldest = key
			}
		}
		delete(g.expires, oldest)
	}
	g.expires[digestOf(secret)] = expires
	return secret, expires
}

func (g *grants) has(secret string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Now().Before(g.expires[digestOf(secret)])
}

// take ends a grant, and reports whether it was still good.
func (g *grants) take(secret string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := digestOf(secret)
	good := time.Now().Before(g.expires[key])
	delete(g.expires, key)
	return good
}
