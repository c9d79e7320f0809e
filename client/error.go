package client

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
)

// The codes of an Error. A later version of the peer may give others.
const (
	CodeInvalid      = "invalid"      // the request is wrong, such as an input of the wrong type
	CodeUnauthorized = "unauthorized" // the token is wrong, has expired or was revoked
	CodeDenied       = "denied"       // the token lacks a role
	CodeNotFound     = "not_found"    // there is no such process or instance
	CodeConflict     = "conflict"     // a key was used with another input, or the instance's status does not allow it
	CodeTooLarge     = "too_large"    // past a limit
	CodeOverloaded   = "overloaded"   // the backlog is full, and nothing was started
	CodeDiskFull     = "disk_full"    // the peer has no room, and nothing was changed
	CodeInternal     = "internal"     // a fault of the peer
	CodeUnavailable  = "unavailable"  // what the peer needs is out of reach; the request may have taken effect
	CodeUnreachable  = "unreachable"  // the peer did not answer; the request may have taken effect
)

// Error is a request that was refused or not answered.
type Error struct {
	Code    string
	Message string // names the cause and the remedy

	cause error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns what kept the peer from being reached, if that is the trouble.
func (e *Error) Unwrap() error { return e.cause }

// Failure is why an instance has not completed. Its codes are those of the process and its services, and the
// engine's own, such as "timeout" and "cancelled".
type Failure struct {
	Instance string // the id
	Status   string // of the instance; unless it is final, the instance may yet go on
	Step     string // the innermost block that failed, if any
	Code     string
	Message  string
}

func (f *Failure) Error() string {
	text := fmt.Sprintf("instance %s is %s", f.Instance, f.Status)
	if f.Step != "" {
		text += " at step " + f.Step
	}
	if text += ": " + f.Code; f.Message != "" {
		text += ": " + f.Message
	}
	return text
}

func invalidf(format string, args ...any) error {
	return &Error{Code: CodeInvalid, Message: fmt.Sprintf(format, args...)}
}

// present keeps internal types out of what callers can unwrap.
func present(err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return &Error{Code: refusal.Code, Message: refusal.Message}
	}
	if silence, ok := errors.AsType[*api.UnreachableError](err); ok {
		return &Error{Code: CodeUnreachable, Message: silence.Error(), cause: silence.Err}
	}
	return err
}

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

// mayPass is false for a peer that cannot be reached because of how the client is set up.
func mayPass(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	mistaken := untrusted || errors.Is(err, api.ErrNeedsHTTPS) || errors.Is(err, http.ErrSchemeMismatch)
	return hasCode(err, CodeUnavailable, CodeUnreachable) && !mistaken
}
