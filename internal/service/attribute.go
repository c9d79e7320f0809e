package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/value"
)

// reader checks an attribute's value and converts it. Its error continues a sentence that starts with the
// attribute's name, and never quotes a value that may be secret.
type reader[T any] func(json.RawMessage) (T, error)

// attribute is an attribute that may differ from call to call.
type attribute[T any] struct {
	name  string
	expr  *expr.Expr // nil if the attribute is absent or constant
	read  reader[T]
	fixed T // the constant, or the zero value
}

// get evaluates the attribute. After an error, which it leaves in s.err, the result means nothing.
func (a attribute[T]) get(s *scope) T {
	if a.expr == nil || s.err != nil {
		return a.fixed
	}
	v, err := a.expr.Eval(&s.env)
	if err != nil {
		s.err = err
		return a.fixed
	}
	result, err := a.read(v)
	if err != nil {
		s.err = fmt.Errorf("%s:%d: %s %w", a.expr.File, a.expr.Line, a.name, err)
	}
	return result
}

// optional lets null stand for an absent attribute.
func optional[T any](read reader[T]) reader[T] {
	return func(v json.RawMessage) (result T, err error) {
		if value.IsNull(v) {
			return result, nil
		}
		return read(v)
	}
}

func readAny(v json.RawMessage) (json.RawMessage, error) { return v, nil }

// readText also takes a number or a bool, as it is written.
func readText(v json.RawMessage) (string, error) {
	text, ok := value.Text(v)
	switch {
	case strings.ContainsRune(text, 0):
		return "", errors.New("must not contain a NUL character")
	case ok:
		return text, nil
	case value.IsNull(v) || v[0] == '[' || v[0] == '{':
		return "", fmt.Errorf("must be a string, not %s", value.Describe(v))
	}
	return string(v), nil
}

// readTexts reads an object of strings, leaving out those that are null.
func readTexts(v json.RawMessage) (map[string]string, error) {
	members, ok := value.Members(v)
	if !ok {
		return nil, fmt.Errorf(`must be an object such as { name = "text" }, not %s`, value.Describe(v))
	}
	texts := make(map[string]string, len(members))
	for _, m := range members {
		if value.IsNull(m.Value) {
			continue
		}
		text, err := readText(m.Value)
		if err != nil {
			return nil, fmt.Errorf("entry %q %w", head(m.Key), err)
		}
		texts[m.Key] = text
	}
	return texts, nil
}
