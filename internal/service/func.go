package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/call"
)

// codeError is the code of a Go function's error that has none of its own.
const codeError = "error"

// Failure is the error by which a Go function fails for good.
type Failure struct {
	Code, Message string
	Unknown       bool // it may have taken effect
}

func (f Failure) Error() string { return f.Code + ": " + f.Message }

// Func returns a service that calls fn. A Failure from fn is permanent and any other error transient; a panic is
// transient with an unknown outcome. If fn outlives its context, it is left to finish unheard.
func Func(name string, fn func(context.Context, call.Request) (json.RawMessage, error)) *Service {
	return &Service{
		Offer:   call.Offer{Service: name, Concurrency: defaultConcurrency},
		Timeout: defaultTimeout,
		Runner:  funcRunner(fn),
	}
}

type funcRunner func(context.Context, call.Request) (json.RawMessage, error)

func (fn funcRunner) Run(ctx context.Context, request call.Request) (outcome call.Outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			outcome = lost(codeError, head(fmt.Sprintf("the function panicked: %v", cause)))
		}
	}()
	return returned(fn(ctx, request))
}

func returned(output json.RawMessage, err error) call.Outcome {
	if err == nil {
		if output, err = parseJSON(output); err != nil {
			return unreadable(err)
		}
		return call.Outcome{Kind: call.Succeeded, Output: output}
	}
	failure := new(Failure)
	if errors.As(err, failure) || errors.As(err, &failure) {
		return call.Outcome{Kind: call.Permanent, Code: cmp.Or(failure.Code, codeError), Message: head(failure.Message), Unknown: failure.Unknown}
	}
	return call.Outcome{Kind: call.Transient, Code: codeError, Message: head(err.Error())}
}
