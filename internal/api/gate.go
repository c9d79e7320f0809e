package api

import (
	"context"
	"crypto/subtle"
	"net/http"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
)

var (
	errNoToken = Errorf(CodeUnauthorized, `the token is missing, wrong or revoked: send "Authorization: Bearer TOKEN" with one `+
		"from `osiris token create`, or that of api.json in the peer's data folder")
	errKeyEnded = Errorf(CodeUnauthorized, "the token was revoked, or it or its session has ended, while this request was open")
)

// stranger makes the requests that need no token. It has no role.
var stranger = &access.Caller{Name: "(anyone)"}

// gate finds out whom a request comes from. Codes and sessions end with the peer's process.
type gate struct {
	ownDigest       access.Digest
	own             *access.Key
	keyring         *access.Keyring
	codes, sessions grants
}

// tokenKey returns the key of the peer's own token or of a named one, or nil. Secrets are compared as
// digests, so the time that it takes tells nothing.
func (g *gate) tokenKey(secret string) *access.Key {
	digest := access.DigestOf(secret)
	if digest == g.ownDigest && secret != "" {
		return g.own
	}
	return g.keyring.Find(digest)
}

// identify returns the key of a request's bearer token, if that is valid.
func (g *gate) identify(r *http.Request) (*access.Key, error) {
	secret := bearer(r)
	key := g.tokenKey(secret)
	if key == nil {
		key = g.sessions.find(secret)
	} else if !key.Valid() && !key.Expires.IsZero() {
		return nil, Errorf(CodeUnauthorized, "the token %q expired at %s; an admin can make another with `osiris token create`",
			key.Caller, key.Expires.UTC().Format(time.RFC3339))
	}
	if !key.Valid() {
		return nil, errNoToken
	}
	return key, nil
}

func needsToken(path string) bool { return strings.HasPrefix(path, "/v1") }

// admit returns the context of a request: it names the caller, and ends when the caller's key does. The
// route then says which role it needs.
func (g *gate) admit(r *http.Request) (ctx context.Context, done func(), err error) {
	if !needsToken(r.URL.Path) || r.Method == http.MethodPost && r.URL.EscapedPath() == sessionRoute {
		return access.With(r.Context(), stranger), func() {}, nil
	}
	key, err := g.identify(r)
	if err != nil || key == g.own {
		return r.Context(), func() {}, err
	}
	ctx, cancel := context.WithCancelCause(access.With(r.Context(), key.Caller))
	stop := key.WhenEnded(func() { cancel(errKeyEnded) })
	return ctx, func() { stop(); cancel(nil) }, nil
}

// keyEnded returns the refusal of a request whose key has ended since it was admitted, or nil.
func keyEnded(ctx context.Context) error {
	if ctx.Err() != nil && context.Cause(ctx) == errKeyEnded { //nolint:errorlint // admit gives it bare
		return errKeyEnded
	}
	return nil
}

// HasBearer reports, in constant time, whether a request has a secret as its bearer token.
func HasBearer(r *http.Request, secret string) bool {
	token := bearer(r)
	given, wanted := access.DigestOf(token), access.DigestOf(secret) // so that not even the length shows
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && token != ""
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
