package api

import (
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

type redeemBody struct {
	Code string `json:"code" doc:"A sign-in code."`
}

type signedOut struct {
	Ended bool `json:"ended" doc:"False if the token was not that of a session."`
}

func (s *server) issueCode(r *request) (any, error) {
	if s.access.identify(r.Request) != owner { // or a session could prolong itself for ever
		r.fail(Errorf(CodeUnauthorized, "a session cannot make sign-in codes: use the token of api.json in the peer's data folder"))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	code, expires := s.access.codes.issue(CodeLife)
	return SignInCode{code, expires}, nil
}

func (s *server) signIn(r *request) (any, error) {
	r.Body = http.MaxBytesReader(nil, r.Body, maxRedeemBody)
	var body redeemBody
	r.decode(&body)
	if err := r.check(); err != nil {
		return nil, err
	}
	if !s.access.codes.take(body.Code) {
		return nil, Errorf(CodeUnauthorized, `this sign-in code has been used, has expired or is for another peer: get a new one with "osiris ui"`)
	}
	token, expires := s.access.sessions.issue(sessionLife)
	return Session{token, expires}, nil
}

func (s *server) signOut(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return signedOut{s.access.sessions.take(bearer(r.Request))}, nil
}

// SignInCode returns a code for the console's sign-in link.
func (c *Client) SignInCode(ctx context.Context) (SignInCode, error) {
	return ask[SignInCode](ctx, c, answerTime, http.MethodPost, sessionRoute+"/codes", nil)
}

// URL is where the client reaches its peer.
func (c *Client) URL() string { return c.endpoint.URL }
