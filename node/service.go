package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/telemetry"
	"github.com/osiris-hdb/osiris/internal/value"
)

const codeBadInput = "bad_input"

// Service is a Go function that a peer provides. Func makes one.
type Service struct {
	Concurrency int               // how many calls run at once; by default 64
	Timeout     time.Duration     // of one attempt, unless the step sets its own; by default a minute
	Labels      map[string]string // merged over the peer's
	Cost        float64           // for steps that prefer "cost"
	Allow       []string          // the roles that it admits, beside admin; nil admits all

	name string
	run  func(context.Context, call.Request) (json.RawMessage, error)
}

// Error is a failure with a code that a process can tell apart from others.
type Error struct {
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Call describes the attempt that a service's function is making.
type Call struct {
	Key      string // the same on every attempt of a call, and different for every other call
	Undoes   string // in a compensation, the Key of the call that it undoes
	Instance string
	Step     string
	Attempt  int // from 1
}

type callKey struct{}

// CallFrom returns the call of the context that a service's function was given.
func CallFrom(ctx context.Context) Call {
	c, _ := ctx.Value(callKey{}).(Call)
	return c
}

// Func makes a service of a function, whose input and output travel as JSON.
//
// An *Error from it is permanent, and so is an input that does not decode ("bad_input"). Any other
// error is transient, so a step's `retry` applies. The function may run more than once for one call;
// CallFrom gives the key by which to tell. OpenTelemetry finds the attempt's span in the context.
func Func[In, Out any](name string, fn func(context.Context, In) (Out, error)) Service {
	return Service{name: name, run: func(ctx context.Context, r call.Request) (json.RawMessage, error) {
		var input In
		if raw, ok := any(&input).(*json.RawMessage); ok {
			*raw = bytes.Clone(r.Input)
		} else if err := value.Decode(r.Input, &input); err != nil {
			return nil, service.Failure{Code: codeBadInput, Message: err.Error()}
		}
		c := Call{Key: r.Key, Undoes: r.Undoes, Instance: r.Instance, Step: r.Step, Attempt: r.Attempt}
		output, err := fn(context.WithValue(telemetry.WithTraceparent(ctx, r.Traceparent), callKey{}, c), input)
		if permanent, ok := errors.AsType[*Error](err); ok {
			return nil, service.Failure{Code: permanent.Code, Message: permanent.Message}
		}
		if err != nil {
			return nil, err
		}
		if raw, ok := any(&output).(*json.RawMessage); ok {
			return *raw, nil // it is checked like any other output
		}
		text, err := json.Marshal(output)
		if err != nil {
			return nil, service.Failure{Code: call.CodeBadOutput, Message: err.Error(), Unknown: true}
		}
		return text, nil
	}}
}

func (s Service) build() (*service.Service, error) {
	switch {
	case s.run == nil:
		return nil, api.Errorf(api.CodeInvalid, "a Service has no function; make it with node.Func")
	case !source.ValidName(s.name):
		return nil, api.Errorf(api.CodeInvalid, "%q cannot name a service. %s", s.name, source.NameRule)
	case call.Builtin(s.name):
		return nil, api.Errorf(api.CodeInvalid, "%q cannot name a service: names that begin with %q are those of built-in ones", s.name, call.BuiltinPrefix)
	case slices.ContainsFunc(s.Allow, func(role string) bool { return !access.ValidName(role) }):
		return nil, api.Errorf(api.CodeInvalid, "the Allow of the service %q cannot be %q. %s", s.name, s.Allow, access.NameRule)
	case s.Concurrency < 0 || s.Timeout < 0 || !(s.Cost >= 0):
		return nil, api.Errorf(api.CodeInvalid, "the Concurrency, Timeout and Cost of the service %q cannot be negative", s.name)
	}
	built := service.Func(s.name, s.run)
	built.Timeout = cmp.Or(s.Timeout, built.Timeout)
	built.Offer.Concurrency = cmp.Or(s.Concurrency, built.Offer.Concurrency)
	built.Offer.Cost, built.Offer.Labels = s.Cost, s.Labels
	if s.Allow != nil {
		built.Offer.Allow = access.NewAllow(s.Allow)
	}
	return built, nil
}
