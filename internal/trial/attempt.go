package trial

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	actionDo   = "do"
	actionUndo = "undo"
)

// attempt is one attempt at a mock.
type attempt struct {
	engine.Run
	peer    *peer
	order   int
	started time.Duration // since the instance started
	due     time.Time
	outcome call.Outcome
	status  string
}

func action(undo bool) string {
	if undo {
		return actionUndo
	}
	return actionDo
}

// label names the attempt as the short form in `calls` does.
func (a *attempt) label() string {
	if a.Undoes != "" {
		return actionUndo + " " + a.Step
	}
	return a.Step
}

// json is the attempt as patterns and assertions see it.
func (a *attempt) json() json.RawMessage {
	return object("step", value.String(a.Step), "action", value.String(action(a.Undoes != "")),
		"service", value.String(a.Service), "peer", value.String(a.Peer), "attempt", value.Int(a.Attempt),
		"status", value.String(a.status), "input", a.Input, "at", seconds(a.started))
}

// answer returns what a mock makes of a request, and how long that takes. Used counts the replies.
func (m *mock) answer(request call.Request, used map[*reply]int) (call.Outcome, time.Duration, error) {
	env := &expr.Env{Lookup: func(name string) (json.RawMessage, bool) {
		if name == "input" {
			return request.Input, true
		}
		return object("key", value.String(request.Key), "undoes", value.String(request.Undoes),
			"step", value.String(request.Step), "attempt", value.Int(request.Attempt)), true
	}}
	for _, r := range m.replies {
		if r.times > 0 && used[r] == r.times {
			continue
		}
		if applies, err := evaluate(r.when, env, (*expr.Expr).Bool, true); err != nil {
			return call.Outcome{}, 0, err
		} else if applies {
			used[r]++
			return r.answer(env, request.Timeout)
		}
	}
	return call.Outcome{}, 0, fmt.Errorf(`%s: no reply is left that applies; end with one that has no "when" or "times"`, source.Position(m.at))
}

func (r *reply) answer(env *expr.Env, timeout time.Duration) (call.Outcome, time.Duration, error) {
	took, err := evaluate(r.duration, env, (*expr.Expr).Duration, 0)
	outcome := call.Outcome{Kind: call.Permanent, Code: r.code, Unknown: r.unknown}
	switch {
	case err != nil:
	case timeout > 0 && took > timeout:
		return timedOut("no answer within " + timeout.String()), timeout, nil
	case r.code == "":
		outcome.Kind = call.Succeeded
		outcome.Output, err = evaluate(r.output, env, (*expr.Expr).Eval, value.Null)
	default:
		outcome.Message, err = evaluate(r.message, env, (*expr.Expr).String, "the mock failed")
		if r.transient {
			outcome.Kind = call.Transient
		}
	}
	return outcome, took, err
}

func timedOut(message string) call.Outcome {
	return call.Outcome{Kind: call.Transient, Code: call.CodeTimeout, Message: message, Unknown: true}
}

func statusOf(outcome call.Outcome) string {
	switch {
	case outcome.Kind == call.Succeeded:
		return engine.AttemptCompleted
	case outcome.Unknown:
		return engine.AttemptUnknown
	}
	return engine.AttemptFailed
}

func evaluate[T any](e *expr.Expr, env *expr.Env, read func(*expr.Expr, *expr.Env) (T, error), absent T) (T, error) {
	if e == nil {
		return absent, nil
	}
	return read(e, env)
}

// object builds a value from keys, which are strings, and their values in turn.
func object(pairs ...any) json.RawMessage {
	members := make([]value.Member, len(pairs)/2)
	for i := range members {
		members[i] = value.Member{Key: pairs[2*i].(string), Value: pairs[2*i+1].(json.RawMessage)}
	}
	return value.Object(members...)
}

func seconds(d time.Duration) json.RawMessage {
	text, _ := json.Marshal(d.Seconds()) // a duration is always finite
	return text
}
