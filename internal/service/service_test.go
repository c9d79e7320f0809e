package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// load returns the service with that body, whose first line is line 2 of s.hcl.
func load(t testing.TB, dir, body string) *Service {
	t.Helper()
	s, err := source.Load(source.Stored{File: "s.hcl", Dir: dir, Line: 1, Text: "service \"s\" {\n" + body + "\n}"}, Decode)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func request(input string) call.Request {
	return call.Request{Service: "s", Key: "k1", Instance: "i1", Step: "st", Peer: "p1", Attempt: 2, Input: []byte(input)}
}

// wantOutcome compares with the start of a line such as "ok 42" or "transient timeout unknown: the message".
func wantOutcome(t *testing.T, got call.Outcome, want string) {
	t.Helper()
	line := "ok " + string(got.Output)
	if got.Kind != call.Succeeded {
		line = map[call.Kind]string{call.Permanent: "permanent ", call.Transient: "transient ", call.Unavailable: "unavailable "}[got.Kind] + got.Code
		if got.Unknown {
			line += " unknown"
		}
		if got.Conflict {
			line += " conflict"
		}
		line += ": " + got.Message
	}
	if !strings.HasPrefix(line, want) || got.Kind == call.Succeeded && line != want {
		t.Errorf("got  %.300s\nwant %.300s", line, want)
	}
}

func TestFuncOutcomes(t *testing.T) {
	for want, fn := range map[string]func() (string, error){
		`ok {"a":1.10}`:                     func() (string, error) { return `{ "a": 1.10 }`, nil },
		`ok null`:                           func() (string, error) { return "", nil },
		"permanent bad_output unknown:":     func() (string, error) { return "{", nil },
		"permanent too_large unknown:":      func() (string, error) { return strings.Repeat("1", value.MaxSize+1), nil },
		"permanent declined: no":            func() (string, error) { return "", fmt.Errorf("pay: %w", Failure{Code: "declined", Message: "no"}) },
		"permanent gone: away":              func() (string, error) { return "", &Failure{Code: "gone", Message: "away"} },
		"transient error: busy":             func() (string, error) { return "", errors.New("busy") },
		"transient error unknown: the func": func() (string, error) { panic("oops") },
		"transient error unknown:":          func() (string, error) { runtime.Goexit(); return "", nil },
	} {
		s := Func("s", func(context.Context, call.Request) (json.RawMessage, error) {
			output, err := fn()
			return []byte(output), err
		})
		wantOutcome(t, s.Run(t.Context(), request(`{}`)), want)
	}
}

func TestFuncThatIgnoresItsContextIsLeftBehind(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s := Func("s", func(_ context.Context, r call.Request) (json.RawMessage, error) {
		if r.Timeout == 0 {
			interrupt()
		}
		<-t.Context().Done()
		return nil, nil
	})
	wantOutcome(t, s.Run(ctx, call.Request{Timeout: time.Millisecond}), "transient timeout unknown: the service did not finish within 1ms")
	wantOutcome(t, s.Run(ctx, call.Request{}), "transient cancelled unknown:")
}

func BenchmarkFunc(b *testing.B) {
	s := Func("s", func(_ context.Context, r call.Request) (json.RawMessage, error) { return r.Input, nil })
	r := request(`{"n":1,"note":"` + strings.Repeat("x", 180) + `"}`)
	b.ReportAllocs()
	for b.Loop() {
		s.Run(b.Context(), r)
	}
}

// Run is Start for tests: it waits for the outcome, and interrupts the attempt when ctx ends.
func (s *Service) Run(ctx context.Context, request call.Request) call.Outcome {
	done := make(chan call.Outcome, 1)
	defer context.AfterFunc(ctx, s.Start(request, func(outcome call.Outcome) { done <- outcome }))()
	return <-done
}
