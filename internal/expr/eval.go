package expr

import (
	"encoding/json"
	"math"
	"time"

	"github.com/zclconf/go-cty/cty/function"
)

// Env is what an expression can see. Evaluation updates it, so it serves one goroutine at a time.
type Env struct {
	// Lookup returns a variable by the Name of its Ref.
	Lookup func(name string) (json.RawMessage, bool)
	// Blind names a variable into which every reference, however deep, is null: the result of a call whose
	// outcome is unknown.
	Blind string
	// Functions are offered beside the library. They take and return strings, numbers and bools.
	Functions map[string]function.Function
	// Spent grows by the cost of each evaluation: about 1 for a cheap operation or 64 bytes handled.
	Spent int
}

// Eval returns the value of e, which may share memory with a variable. An error is one line that starts with
// the file and line; for a result past the limits it wraps value.ErrTooLarge.
func (e *Expr) Eval(env *Env) (json.RawMessage, error) { return evaluate(e, env, (*machine).result) }

// Bool evaluates a condition.
func (e *Expr) Bool(env *Env) (bool, error) { return evaluate(e, env, (*machine).bool) }

// String evaluates to a string; a number or a bool is converted.
func (e *Expr) String(env *Env) (string, error) { return evaluate(e, env, (*machine).resultString) }

// Int evaluates to a whole number.
func (e *Expr) Int(env *Env) (int, error) { return evaluate(e, env, (*machine).int) }

// Duration evaluates to a string that ParseDuration accepts.
func (e *Expr) Duration(env *Env) (time.Duration, error) {
	return evaluate(e, env, func(m *machine, v val) time.Duration {
		d, err := ParseDuration(m.string(v))
		m.check(err)
		return d
	})
}

// Time evaluates to an RFC 3339 time.
func (e *Expr) Time(env *Env) (time.Time, error) { return evaluate(e, env, (*machine).time) }

func evaluate[T any](e *Expr, env *Env, finish func(*machine, val) T) (result T, err error) {
	if e.IsWithheld() {
		return result, ErrWithheld
	}
	if e.prepare(); e.err != nil {
		return result, e.err
	}
	if env == nil {
		env = &Env{}
	}
	m := newMachine(env, e.program.slots)
	m.line = e.Line
	defer func() {
		env.Spent += min(m.steps, maxSteps, math.MaxInt-env.Spent)
		if stop := recover(); stop != nil {
			err = e.errorAt(m.line, m.explain(stop))
		}
	}()
	v := e.program.run(m)
	m.line = e.Line
	return finish(m, v), nil
}
