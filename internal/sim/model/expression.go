package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// expression is HCL together with its meaning. Values are what encoding/json makes: numbers are float64.
type expression struct {
	source string
	eval   func(*variables) (value any, ok bool)
}

// variables is a list of bindings, the innermost first.
type variables struct {
	name  string
	value any
	outer *variables
}

func (v *variables) with(name string, value any) *variables { return &variables{name, value, v} }

func (v *variables) get(name string) any {
	for v.name != name {
		v = v.outer
	}
	return v.value
}

func literal(value any) *expression {
	source := Canonical(value)
	value = parse([]byte(source))
	return &expression{source, func(*variables) (any, bool) { return value, true }}
}

func variable(name string) *expression {
	return &expression{name, func(v *variables) (any, bool) { return v.get(name), true }}
}

// attribute fails unless e is an object that has it.
func (e *expression) attribute(name string) *expression {
	return &expression{e.source + "." + name, func(v *variables) (any, bool) {
		value, _ := e.eval(v)
		members, _ := value.(map[string]any)
		member, ok := members[name]
		return member, ok
	}}
}

func (e *expression) or(fallback any) *expression {
	other := literal(fallback)
	return &expression{fmt.Sprintf("try(%s, %s)", e.source, other.source), func(v *variables) (any, bool) {
		if value, ok := e.eval(v); ok {
			return value, true
		}
		return other.eval(v)
	}}
}

// apply wraps e in HCL, of which format has one %s, that means f.
func (e *expression) apply(format string, f func(any) any) *expression {
	return &expression{fmt.Sprintf(format, e.source), func(v *variables) (any, bool) {
		value, ok := e.eval(v)
		if !ok {
			return nil, false
		}
		return f(value), true
	}}
}

func tuple(elements ...*expression) *expression {
	var sources []string
	for _, e := range elements {
		sources = append(sources, e.source)
	}
	return &expression{"[" + strings.Join(sources, ", ") + "]", func(v *variables) (any, bool) {
		values := []any{}
		for _, e := range elements {
			value, ok := e.eval(v)
			if !ok {
				return nil, false
			}
			values = append(values, value)
		}
		return values, true
	}}
}

type fields map[string]*expression

func object(members fields) *expression {
	var sources []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		sources = append(sources, name+" = "+members[name].source)
	}
	return &expression{"{ " + strings.Join(sources, ", ") + " }", func(v *variables) (any, bool) {
		values := map[string]any{}
		for name, e := range members {
			value, ok := e.eval(v)
			if !ok {
				return nil, false
			}
			values[name] = value
		}
		return values, true
	}}
}

// template joins texts and expressions that cannot fail.
func template(parts ...any) *expression {
	source := ""
	for _, part := range parts {
		if e, ok := part.(*expression); ok {
			part = "${" + e.source + "}"
		}
		source += fmt.Sprint(part)
	}
	return &expression{`"` + source + `"`, func(v *variables) (any, bool) {
		text := ""
		for _, part := range parts {
			if e, ok := part.(*expression); ok {
				part, _ = e.eval(v)
			}
			text += fmt.Sprint(part)
		}
		return text, true
	}}
}
