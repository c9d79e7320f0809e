package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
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

// missingError says that this peer lacks something, which another provider may have.
type missingError struct{ error }

// scoped is a Runner that evaluates expressions.
type scoped struct {
	dir string
	run func(context.Context, *scope) call.Outcome
}

func (r *scoped) Run(ctx context.Context, request call.Request) call.Outcome {
	s := &scope{request: request, dir: r.dir}
	s.env.Lookup = s.lookup
	s.env.Functions = map[string]function.Function{"env": s.secretFunction(readEnv), "file": s.secretFunction(s.readFile)}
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
	if errors.As(s.err, new(missingError)) {
		return unavailable(s.err.Error())
	}
	code := call.CodeExpression
	if errors.Is(s.err, value.ErrTooLarge) {
		code = call.CodeTooLarge
	}
	return call.Outcome{Kind: call.Permanent, Code: code, Message: s.err.Error()}
}

// folderVariables are no secrets, and hiding them would garble the paths in errors.
var folderVariables = []string{"PWD", "HOME"}

// secretFunction offers read to expressions, and notes what it returns.
func (s *scope) secretFunction(read func(name string) (string, error)) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "name", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			text, err := read(args[0].AsString())
			if err != nil {
				return cty.NilVal, err
			}
			secret := strings.TrimSpace(text[:min(len(text), maxMessage)])
			if !slices.Contains(s.secrets, secret) && !slices.Contains(folderVariables, args[0].AsString()) {
				s.secrets = append(s.secrets, secret, url.QueryEscape(secret))
			}
			return cty.StringVal(text), nil
		},
	})
}

func readEnv(name string) (string, error) {
	text, ok := os.LookupEnv(name)
	if !ok {
		return "", missingError{fmt.Errorf("the variable %q is not set in the peer's environment", name)}
	}
	return text, nil
}

func (s *scope) readFile(name string) (string, error) {
	path := resolve(s.dir, name)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", missingError{err}
	case !info.Mode().IsRegular(): // a pipe could block for ever
		return "", fmt.Errorf("%q is not a regular file", name)
	case info.Size() > value.MaxSize:
		return "", fmt.Errorf("%q: %w", name, value.CheckSize(value.MaxSize+1))
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", missingError{err}
	}
	if !utf8.Valid(text) {
		return "", fmt.Errorf("%q is not UTF-8 text", name)
	}
	return strings.TrimPrefix(string(text), "\uFEFF"), nil
}

// resolve returns path as seen from dir.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
