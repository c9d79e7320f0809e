package data

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxMessage     = 2 << 10
	shortestSecret = 4 // hiding less would only garble messages
)

// The SQLSTATEs that this package gives by itself, or looks for.
const (
	stateBadValue   = "22023"
	stateReadOnly   = "25006"
	stateBadSyntax  = "42601"
	stateBadArgs    = "07001"
	stateNoTable    = "42P01"
	stateNoTableToo = "42S02" // as MySQL has it
)

// Error is a failure of a statement or of a connection.
type Error struct {
	State     string // the SQLSTATE; empty if the connection failed
	Message   string
	Transient bool // another attempt may succeed
	Unknown   bool // it may have taken effect

	cause error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// refusal is a statement's failure, which leaves the connection usable.
func refusal(state, format string, args ...any) *Error {
	// The classes are those of connections, conflicts, resources and the operator's intervention.
	transient := slices.Contains([]string{"08", "40", "53", "57"}, state[:min(2, len(state))]) && state != "08P01" || state == "55P03"
	return &Error{State: state, Message: fmt.Sprintf(format, args...), Transient: transient}
}

func unconnected(cause error) *Error {
	return &Error{Message: "cannot connect: " + cause.Error(), Transient: true, cause: cause}
}

func disconnected(cause error) *Error {
	return &Error{Message: "the connection was lost: " + cause.Error(), Transient: true, cause: cause}
}

// stateOf is empty for all but a refusal.
func stateOf(err error) string {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.State
	}
	return ""
}

// Explain returns an error that is fit to be shown: one line, of bounded length, without the password. It is an
// *Error that wraps the given one, or nil for nil. It does not name the source.
func (s *Source) Explain(err error) error {
	if err == nil {
		return nil
	}
	explained := Error{}
	if failure, ok := errors.AsType[*Error](err); ok {
		explained = *failure
	}
	text := err.Error()
	if password := s.password(); len(password) >= shortestSecret {
		text = strings.ReplaceAll(text, password, "[hidden]")
	}
	if len(text) > maxMessage {
		text = text[:maxMessage] + "..."
	}
	explained.Message, explained.cause = strings.ToValidUTF8(strings.Join(strings.Fields(text), " "), "\uFFFD"), err
	return &explained
}
