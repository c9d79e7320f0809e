package api

import (
	"context"
	"net/http"
	"time"
)

// Directory is the part of a Backend that keeps the cluster's tokens and roles.
type Directory interface {
	Tokens(ctx context.Context) (Tokens, error)
	// CreateToken makes one that never expires if ttl is 0.
	CreateToken(ctx context.Context, name string, roles []string, ttl time.Duration) (NewToken, error)
	RevokeToken(ctx context.Context, name string) error
	Roles(ctx context.Context) (Roles, error)
	CreateRole(ctx context.Context, name string, includes []string) (Role, error)
	RemoveRole(ctx context.Context, name string) error
}

// Tokens lists the named tokens.
type Tokens struct {
	Tokens  []Token `json:"tokens" doc:"By name. One that has expired is listed for at least 30 days, unless its name or its place is needed."`
	Partial bool    `json:"partial,omitempty" doc:"True if the backbone did not answer, so that this is only what this peer holds."`
}

// Token is a named token, without its secret.
type Token struct {
	Name      string    `json:"name" doc:"Whom its requests are recorded as coming from."`
	Roles     []string  `json:"roles" doc:"Those that it was given."`
	Created   time.Time `json:"created" doc:"When it was made."`
	CreatedBy string    `json:"created_by" doc:"The token with which it was made, or (admin) for that of a peer."`
	Expires   time.Time `json:"expires,omitzero" doc:"Absent if it lasts until it is revoked."`
	Expired   bool      `json:"expired" doc:"True once it is no longer taken."`
}

// NewToken is a token with its secret.
type NewToken struct {
	Token
	Secret string `json:"token" doc:"The bearer token. Only its hash is kept, so it cannot be had again."`
}

// Roles lists the roles.
type Roles struct {
	Roles   []Role `json:"roles" doc:"The built-in ones, and then the others by name."`
	Partial bool   `json:"partial,omitempty" doc:"True if the backbone did not answer, so that this is only what this peer holds."`
}

// Role is what tokens have, and what processes and services allow.
type Role struct {
	Name     string   `json:"name" doc:"Unique in the cluster."`
	Includes []string `json:"includes" doc:"The roles that come with it, each with those that it includes in turn."`
	Builtin  bool     `json:"builtin" doc:"True for viewer, operator and admin."`
}

type tokenBody struct {
	Name  string   `json:"name" doc:"Up to 63 letters, digits and the signs . _ @ + -, beginning with a letter or a digit."`
	Roles []string `json:"roles" doc:"At least one."`
}

type roleBody struct {
	Name     string   `json:"name" doc:"Up to 63 letters, digits and the signs . _ @ + -, beginning with a letter or a digit."`
	Includes []string `json:"includes,omitempty" doc:"Roles that exist."`
}

func (t Tokens) filled() Tokens {
	t.Tokens = list(t.Tokens)
	return t
}

func (r Roles) filled() Roles {
	r.Roles = fillEach(r.Roles)
	return r
}

func (r Role) filled() Role {
	r.Includes = list(r.Includes)
	return r
}

func (s *server) directoryRoutes() []route {
	const spread = "The peers in reach have the change."
	return []route{{
		line: "POST /v1/tokens", id: "createToken", needs: admin, handle: s.createToken,
		summary: "Make a named token",
		about:   "It works on every peer, also on one that has no backbone in reach.",
		params:  []param{durationParam("ttl", "How long it lasts: by default until it is revoked.")},
		body:    tokenBody{}, answer: NewToken{}, answers: "The token, with its secret. " + spread,
		refusals: when{CodeConflict: "A token that has not expired has the name."},
	}, {
		line: "GET /v1/tokens", id: "listTokens", needs: admin, handle: listing(s.backend.Tokens),
		summary: "List the named tokens",
		answer:  Tokens{}, answers: "The tokens, without their secrets.",
	}, {
		line: "DELETE /v1/tokens/{name}", id: "revokeToken", needs: admin, handle: removal(s.backend.RevokeToken),
		summary: "Revoke a token",
		about:   "Its sessions and its open requests end with it. Instances that it has started go on.",
		params:  []param{textParam("name", "The token.")},
		answer:  Removed{}, answers: spread,
		refusals: when{CodeNotFound: "There is no such token."},
	}, {
		line: "POST /v1/roles", id: "createRole", needs: admin, handle: s.createRole,
		summary: "Add a role",
		body:    roleBody{}, answer: Role{}, answers: spread,
		refusals: when{CodeConflict: "A role has the name."},
	}, {
		line: "GET /v1/roles", id: "listRoles", needs: viewer, handle: listing(s.backend.Roles),
		summary: "List the roles",
		answer:  Roles{}, answers: "All of them.",
	}, {
		line: "DELETE /v1/roles/{name}", id: "removeRole", needs: admin, handle: removal(s.backend.RemoveRole),
		summary: "Remove a role",
		params:  []param{textParam("name", "The role.")},
		answer:  Removed{}, answers: spread,
		refusals: when{CodeNotFound: "There is no such role.", CodeConflict: "It is built in, a token has it, or another role includes it."},
	}}
}

func (s *server) createToken(r *request) (any, error) {
	const forEver = -1
	ttl := r.duration("ttl", forEver)
	if ttl == 0 {
		r.fail(Errorf(CodeInvalid, "ttl must be longer than zero; leave it out for a token that does not expire"))
	}
	var body tokenBody
	r.decode(&body)
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.CreateToken(r.Context(), body.Name, body.Roles, max(ttl, 0))
}

func (s *server) createRole(r *request) (any, error) {
	var body roleBody
	r.decode(&body)
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.CreateRole(r.Context(), body.Name, body.Includes))
}

// Tokens lists the named tokens.
func (c *Client) Tokens(ctx context.Context) (Tokens, error) {
	return ask[Tokens](ctx, c, answerTime, http.MethodGet, "/v1/tokens", nil)
}

// CreateToken makes a named token.
func (c *Client) CreateToken(ctx context.Context, name string, roles []string, ttl time.Duration) (NewToken, error) {
	return ask[NewToken](ctx, c, answerTime, http.MethodPost, "/v1/tokens"+query("ttl", unlessZero(ttl)), tokenBody{name, list(roles)})
}

// RevokeToken ends a named token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := ask[Removed](ctx, c, answerTime, http.MethodDelete, "/v1/tokens/"+segment(name), nil)
	return err
}

// Roles lists the roles.
func (c *Client) Roles(ctx context.Context) (Roles, error) {
	return ask[Roles](ctx, c, answerTime, http.MethodGet, "/v1/roles", nil)
}

// CreateRole adds a role.
func (c *Client) CreateRole(ctx context.Context, name string, includes []string) (Role, error) {
	return ask[Role](ctx, c, answerTime, http.MethodPost, "/v1/roles", roleBody{name, includes})
}

// RemoveRole removes a role that nothing has.
func (c *Client) RemoveRole(ctx context.Context, name string) error {
	_, err := ask[Removed](ctx, c, answerTime, http.MethodDelete, "/v1/roles/"+segment(name), nil)
	return err
}
