package service

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// scope is what the expressions of a service block see during one attempt.
type scope struct {
	request  call.Request
	dir      string          // of the file
	response json.RawMessage // once there is one
	secrets  []string        // what env() and file() have returned
	env      expr.Env
	err      error // of the first attribute that could not be evaluated
}

// scoped is a Runner that evaluates expressions.
type scoped struct {
	dir string
	run func(context.Context, *scope) call.Outcome
}

func (r *scoped) Run(ctx context.Context, request call.Request) call.Outcome {
	s := &scope{request: request, dir: r.dir}
	s.env.Lookup = s.lookup
	s.env.Functions = source.PeerFunctions(r.dir, s.noteSecret)
	outcome := r.run(ctx, s)
	outcome.Message = redact(outcome.Message, s.secrets)
	return outcome
}

func (s *scope) lookup(name string) (json.RawMessage, bool) {
	switch name {
	case "input":
		return s.request.Input, true
	case "call":
		return value.Object(
			value.Member{Key: "key", Value: value.String(s.request.Key)},
			value.Member{Key: "undoes", Value: value.String(s.request.Undoes)},
		), true
	}
	return s.response, name == "response" && s.response != nil
}

// callData is what a service is told about the attempt, as environment variables or headers.
func callData(r call.Request) []datum {
	return []datum{
		{"OSIRIS_KEY", "Idempotency-Key", r.Key},
		{"OSIRIS_INSTANCE", "Osiris-Instance", r.Instance},
		{"OSIRIS_STEP", "Osiris-Step", r.Step},
		{"OSIRIS_ATTEMPT", "Osiris-Attempt", strconv.Itoa(r.Attempt)},
		{"OSIRIS_PEER", "Osiris-Peer", r.Peer},
		{"OSIRIS_UNDOES", "Osiris-Undoes", r.Undoes},
		{"TRACEPARENT", "Traceparent", r.Traceparent},
	}
}

type datum struct{ variable, header, text string }

// input returns the call's input as JSON text.
func (s *scope) input() []byte {
	if len(s.request.Input) == 0 {
		return value.Null
	}
	return s.request.Input
}

// refusal is the outcome of an attempt that was not made because of s.err.
func (s *scope) refusal() call.Outcome {
	if errors.As(s.err, new(source.MissingError)) {
		return unavailable(s.err.Error())
	}
	code := call.CodeExpression
	if errors.Is(s.err, value.ErrTooLarge) {
		code = call.CodeTooLarge
	}
	return call.Outcome{Kind: call.Permanent, Code: code, Message: s.err.Error()}
}

func (s *scope) noteSecret(text string) {
	if text == os.Getenv("PWD") || text == os.Getenv("HOME") {
		return // no secrets, and hiding them would garble the paths in errors
	}
	secret := strings.TrimSpace(text[:min(len(text), maxMessage)])
	if !slices.Contains(s.secrets, secret) {
		s.secrets = append(s.secrets, secret, url.QueryEscape(secret))
	}
}
