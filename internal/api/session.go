package api

import (
	"cmp"
	"context"
	"net/http"
	"time"
)

const (
	sessionRoute = "/v1/session"
	// maxRedeemBody is small since anyone may send one.
	maxRedeemBody = 1 << 10
)

// SignInCode can be exchanged for a session, once. Unlike a token, it may be put in a link.
type SignInCode struct {
	Code    string    `json:"code" doc:"Unlike a token, it may be put in a link."`
	Expires time.Time `json:"expires" doc:"When it is no longer taken."`
}

// Session is a bearer token that expires, for a browser to keep.
type Session struct {
	Token   string    `json:"token" doc:"A bearer token."`
	Expires time.Time `json:"expires" doc:"When it is no longer taken."`
}

// Bearer is whom a token stands for.
type Bearer struct {
	Name    string    `json:"name" doc:"That of the token, or (admin) for the peer's own."`
	Roles   []string  `json:"roles" doc:"With those that they include. An admin has admin alone."`
	Expires time.Time `json:"expires,omitzero" doc:"When the token or the session ends, if it does."`
}

type redeemBody struct {
	Code string `json:"code" doc:"A sign-in code."`
}

type signedOut struct {
	Ended bool `json:"ended" doc:"False if the token was not that of a session."`
}

func (s *server) showBearer(r *request) (any, error) {
	key, err := s.gate.identify(r.Request)
	if err := cmp.Or(r.check(), err); err != nil {
		return nil, err
	}
	return Bearer{key.Caller.String(), key.Caller.AllRoles(), key.Expires.UTC()}, nil
}

func (s *server) issueCode(r *request) (any, error) {
	token := s.gate.tokenKey(bearer(r.Request))
	if token == nil { // or a session could prolong itself for ever
		r.fail(Errorf(CodeUnauthorized, "a session cannot make sign-in codes: use a named token, or that of api.json in the peer's data folder"))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	code, expires := s.gate.codes.issue(token, CodeLife)
	return SignInCode{code, expires}, nil
}

func (s *server) signIn(r *request) (any, error) {
	r.Body = http.MaxBytesReader(nil, r.Body, maxRedeemBody)
	var body redeemBody
	r.decode(&body)
	if err := r.check(); err != nil {
		return nil, err
	}
	token := s.gate.codes.take(body.Code)
	if token == nil {
		return nil, Errorf(CodeUnauthorized, `this sign-in code has been used, has expired or is for another peer: get a new one with "osiris ui"`)
	}
	secret, expires := s.gate.sessions.issue(token, sessionLife)
	return Session{secret, expires}, nil
}

func (s *server) signOut(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return signedOut{s.gate.sessions.take(bearer(r.Request)) != nil}, nil
}

// SignInCode returns a code for the console's sign-in link.
func (c *Client) SignInCode(ctx context.Context) (SignInCode, error) {
	return ask[SignInCode](ctx, c, answerTime, http.MethodPost, sessionRoute+"/codes", nil)
}

// URL is where the client reaches its peer.
func (c *Client) URL() string { return c.endpoint.URL }
