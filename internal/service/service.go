// Package service runs what a peer provides: programs, HTTP endpoints, SQL and Go functions. It turns each attempt
// into a call.Outcome; queueing, limits and retries belong to the engine.
//
// The message of an outcome is stored and shown on other peers, so it never holds a URL's path or query, a
// header, or a value that env() or file() returned.
package service

import (
	"context"
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	defaultConcurrency = 64
	defaultTimeout     = time.Minute
	defaultExecTimeout = time.Hour
)

// Runner makes one attempt. When ctx ends it returns promptly, with any transient outcome unless it knows better.
type Runner interface {
	Run(ctx context.Context, request call.Request) call.Outcome
}

// Service is one service of this peer.
type Service struct {
	Offer    call.Offer
	Timeout  time.Duration // of one attempt, unless the request has its own
	Interval time.Duration // the least time between starts; the engine enforces it, and Offer.Concurrency
	Runner   Runner
	SQL      *Statement    // nil unless it runs one
	Stored   source.Stored // zero for a Go function
}

func interrupted() call.Outcome { return lost(call.CodeCancelled, "the call was interrupted") }

// lost is an attempt that ended without an answer, and may have taken effect.
func lost(code, message string) call.Outcome {
	return call.Outcome{Kind: call.Transient, Code: code, Message: message, Unknown: true}
}

// unreadable is an attempt that took effect, but whose output cannot be used.
func unreadable(err error) call.Outcome {
	code := call.CodeBadOutput
	if errors.Is(err, value.ErrTooLarge) {
		code = call.CodeTooLarge
	}
	return call.Outcome{Kind: call.Permanent, Code: code, Message: "cannot use the output: " + err.Error(), Unknown: true}
}

func unavailable(message string) call.Outcome {
	return call.Outcome{Kind: call.Unavailable, Code: call.CodeNoProvider, Message: message}
}
