package flow

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/value"
)

// attributes reads a block's optional attributes. It keeps the first error, and reads no further.
type attributes struct {
	env *expr.Env
	err error
}

func read[T any](a *attributes, e *expr.Expr, fallback T, eval func(*expr.Expr, *expr.Env) (T, error)) T {
	if e == nil || a.err != nil {
		return fallback
	}
	result, err := eval(e, a.env)
	if err != nil {
		a.err = err
		return fallback
	}
	return result
}

func (a *attributes) value(e *expr.Expr, fallback json.RawMessage) json.RawMessage {
	return orNull(read(a, e, fallback, (*expr.Expr).Eval))
}

func (a *attributes) bool(e *expr.Expr, fallback bool) bool {
	return read(a, e, fallback, (*expr.Expr).Bool)
}

func (a *attributes) string(e *expr.Expr, fallback string) string {
	return read(a, e, fallback, (*expr.Expr).String)
}

func (a *attributes) duration(e *expr.Expr, fallback time.Duration) time.Duration {
	return read(a, e, fallback, (*expr.Expr).Duration)
}

// limit reads a time-out, where 0 stands for none, so one that is written as zero is the least there is.
func (a *attributes) limit(e *expr.Expr, fallback time.Duration) time.Duration {
	if e == nil {
		return fallback
	}
	return max(1, a.duration(e, 0))
}

func (a *attributes) time(e *expr.Expr) time.Time {
	return read(a, e, time.Time{}, (*expr.Expr).Time)
}

func (a *attributes) int(e *expr.Expr, name string, least, fallback int) int {
	n := read(a, e, fallback, (*expr.Expr).Int)
	if e != nil && n < least {
		a.reject(e, "%s must be at least %d, not %d", name, least, n)
	}
	return n
}

func (a *attributes) reject(e *expr.Expr, format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf("%s:%d: %w", e.File, e.Line, fmt.Errorf(format, args...))
	}
}

func orNull(v json.RawMessage) json.RawMessage {
	if len(v) == 0 {
		return value.Null
	}
	return v
}
