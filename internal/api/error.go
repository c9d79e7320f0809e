package api

import (
	"errors"
	"fmt"
	"net/http"
)

// The codes of an Error, each with one HTTP status.
const (
	CodeInvalid      = "invalid"            // 400
	CodeUnauthorized = "unauthorized"       // 401
	CodeDenied       = "denied"             // 403
	CodeNotFound     = "not_found"          // 404
	CodeMethod       = "method_not_allowed" // 405
	CodeConflict     = "conflict"           // 409
	CodeTooLarge     = "too_large"          // 413
	CodeOverloaded   = "overloaded"         // 429
	CodeInternal     = "internal"           // 500
	CodeUnavailable  = "unavailable"        // 503
	CodeDiskFull     = "disk_full"          // 503
)

// Error is a refusal, in words that name the cause and the remedy.
type Error struct {
	Code    string `json:"code" doc:"What a program can go by. Each status of an operation lists its codes."`
	Message string `json:"message" doc:"The cause and the remedy, in words that may change."`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error.
func Errorf(code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

type errorBody struct {
	Error *Error `json:"error" doc:"Why the request was refused."`
}

// Temporary reports whether the same request may succeed later.
func (e *Error) Temporary() bool {
	return e.status() == http.StatusTooManyRequests || e.status() == http.StatusServiceUnavailable
}

func (e *Error) status() int {
	switch e.Code {
	case CodeInvalid:
		return http.StatusBadRequest
	case CodeUnauthorized:
		return http.StatusUnauthorized
	case CodeDenied:
		return http.StatusForbidden
	case CodeNotFound:
		return http.StatusNotFound
	case CodeMethod:
		return http.StatusMethodNotAllowed
	case CodeConflict:
		return http.StatusConflict
	case CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case CodeOverloaded:
		return http.StatusTooManyRequests
	case CodeUnavailable, CodeDiskFull:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// ErrNeedsHTTPS is the cause of an UnreachableError if an http URL leads to a peer with TLS.
var ErrNeedsHTTPS = errors.New("the server speaks only HTTPS")

// UnreachableError means that no peer answered a Client. The request may have taken effect.
type UnreachableError struct {
	URL string
	Err error
}

func (e *UnreachableError) Error() string {
	return fmt.Sprintf("no peer answers at %s: %v", e.URL, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }
