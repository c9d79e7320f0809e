// Package call is the contract between the engine and whatever runs a service.
package call

import (
	"encoding/json"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
)

// Request is one attempt at a service.
type Request struct {
	Service  string
	Key      string // the same on every attempt of a call
	Undoes   string // for a compensation, the key of the call that it undoes
	Instance string
	Step     string
	Peer     string
	Attempt  int // from 1
	Input    json.RawMessage
	Timeout  time.Duration // 0: the service's own

	By   *access.Caller // whom it is checked for
	Root string         // the first ancestor that awaits the instance, if any does
	// Traceparent is the W3C trace context for the service, if there is one. The engine gives that of whoever
	// started the instance, and a peer that traces puts the attempt's own in its place.
	Traceparent string
}

// Kind says how an attempt ended.
type Kind uint8

// The ways in which an attempt ends.
const (
	Succeeded   Kind = iota + 1
	Permanent        // another attempt would fail too
	Transient        // another attempt may succeed
	Unavailable      // nothing ran, because this provider is broken
)

// Outcome is the end of one attempt.
type Outcome struct {
	Kind       Kind
	Output     json.RawMessage // valid, compact and within the limits of package value
	Code       string
	Message    string
	Unknown    bool          // it failed, but may have taken effect
	Conflict   bool          // HTTP 409, which for a pivot in doubt means "still being worked on"
	RetryAfter time.Duration // the least wait that the service asked for
}

// The engine's own error codes.
const (
	CodeTimeout    = "timeout"
	CodeNoProvider = "no_provider"
	CodeExit       = "exit"
	CodeConnection = "connection"
	CodeBadOutput  = "bad_output"
	CodeExpression = "expression"
	CodeTooLarge   = "too_large"
	CodeLoopLimit  = "loop_limit"
	CodeUnknown    = "unknown"
	CodeDenied     = "denied"
	CodeTooFew     = "too_few"
	CodeCancelled  = "cancelled"
	CodeDeadlock   = "deadlock"
	CodeLost       = "lost"
)
