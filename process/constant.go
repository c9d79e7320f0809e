package process

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// isConstant reports whether an expression reads nothing and costs little more than its length.
// Calls and `for` can cost far more, so they are left to run time.
func isConstant(e hclsyntax.Expression) bool {
	cheap := true
	_ = hclsyntax.VisitAll(e, func(n hclsyntax.Node) hcl.Diagnostics { // only the visitor could fail it
		switch n.(type) {
		case *hclsyntax.FunctionCallExpr, *hclsyntax.ForExpr:
			cheap = false
		}
		return nil
	})
	return cheap && len(e.Variables()) == 0
}

// rule says what is wrong with a constant.
type rule func(*expr.Expr) error

var (
	isBool     = evaluates((*expr.Expr).Bool)
	isDuration = evaluates((*expr.Expr).Duration)
	isTime     = evaluates((*expr.Expr).Time)
	isString   = evaluates((*expr.Expr).String)
)

func evaluates[T any](eval func(*expr.Expr, *expr.Env) (T, error)) rule {
	return func(e *expr.Expr) error {
		_, err := eval(e, &expr.Env{})
		return err
	}
}

func atLeast(least int) rule {
	return func(e *expr.Expr) error {
		n, err := e.Int(&expr.Env{})
		if err == nil && n < least {
			return fmt.Errorf("it must be at least %d, but is %d", least, n)
		}
		return err
	}
}

func ofBranches(branches int) rule {
	return func(e *expr.Expr) error {
		n, err := e.Int(&expr.Env{})
		if err == nil && (n < 1 || n > branches) {
			return fmt.Errorf("it must be from 1 to the number of branches, %d, but is %d", branches, n)
		}
		return err
	}
}

func isPreference(e *expr.Expr) error {
	known := names{"load", "cost", "latency"}
	s, err := e.String(&expr.Env{})
	if err == nil && !slices.Contains(known, s) {
		return fmt.Errorf(`it must be "load", "cost" or "latency".%s`, source.DidYouMean(s, known))
	}
	return err
}

func isCode(e *expr.Expr) error {
	s, err := e.String(&expr.Env{})
	if err == nil && s == "" {
		return errors.New("an error code cannot be empty")
	}
	return err
}

func isCollection(e *expr.Expr) error {
	v, err := e.Eval(&expr.Env{})
	if err == nil && v[0] != '[' && v[0] != '{' {
		return fmt.Errorf("it must be a list or a map, but is %s", value.Describe(v))
	}
	return err
}

func isNames(e *expr.Expr) error {
	list, err := e.Eval(&expr.Env{})
	if err == nil {
		_, err = locks.ParseNames(list)
	}
	return err
}

// sentence turns a rule's error into the detail of a diagnostic, which has the position already.
func sentence(e *expr.Expr, err error) string {
	s := strings.TrimPrefix(err.Error(), fmt.Sprintf("%s:%d: ", e.File, e.Line))
	if !strings.HasSuffix(s, ".") && !strings.HasSuffix(s, "?") {
		s += "."
	}
	if first := s[0]; 'a' <= first && first <= 'z' && !strings.HasPrefix(s, e.File) {
		s = strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}
