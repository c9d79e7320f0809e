package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/source"
)

const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitNoPeer      = 3
	exitStuck       = 4
	exitInterrupted = 130 // as a shell reports Ctrl-C
)

// exitError gives an error its exit code.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func exitf(code int, format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), code}
}

func usagef(format string, args ...any) error { return exitf(exitUsage, format, args...) }

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if _, ok := errors.AsType[*source.Error](err); ok || refused(err, api.CodeInvalid, api.CodeTooLarge, api.CodeUnauthorized) {
		return exitUsage
	}
	if unreachable(err) {
		return exitNoPeer
	}
	return exitFailed
}

func refused(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && slices.Contains(codes, refusal.Code)
}

func unreachable(err error) bool {
	_, ok := errors.AsType[*api.UnreachableError](err)
	return ok
}

// report shows an error on stderr, and under --json on stdout too. It returns the exit code.
func (a *app) report(err error) int {
	if refused(err, api.CodeUnauthorized) {
		err = a.explainUnauthorized(err)
	}
	code, text := exitCode(err), err.Error()
	if a.json && !a.answered {
		_ = a.printJSON(newFailure(err)) // stderr still gets the error
	}
	if a.jsonLog {
		jsonLogger(hclog.Error).Error(text, "code", newFailure(err).Error.Code, "exit", code)
		return code
	}
	label := render.Cell{Text: "Error", Colour: render.Red}
	if code == exitInterrupted || strings.HasPrefix(text, "Error: ") || strings.HasPrefix(text, "Warning: ") {
		label = render.Cell{} // diagnostics bring their own labels
	}
	a.log.Message(label, text)
	return code
}

// failure is the HTTP API's shape of an error, plus the places in files that caused it.
type failure struct {
	Error    *api.Error       `json:"error"`
	Problems []source.Problem `json:"problems,omitempty"`
}

func newFailure(err error) failure {
	codes := map[int]string{exitUsage: api.CodeInvalid, exitNoPeer: "unreachable", exitInterrupted: "interrupted"}
	f := failure{Error: &api.Error{Code: cmp.Or(codes[exitCode(err)], "failed"), Message: err.Error()}}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		f.Error.Code = refusal.Code
	}
	if wrong, ok := errors.AsType[*source.Error](err); ok {
		f.Problems = source.Problems(wrong.Diagnostics, wrong.Files)
	}
	return f
}

// asksForJSON finds the flag on a command line that could not be parsed.
func asksForJSON(args []string) bool { return slices.Contains(args, "--json") }
