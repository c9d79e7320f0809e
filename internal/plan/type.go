package plan

import (
	"encoding/json"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Type is an input's type; nil is `any`. HCL's own package for types is of no use here, because it
// converts values and evaluates defaults without a bound.
type Type struct {
	keyword  string
	elements []*Type // one for a list, set or map
	names    []string
	fields   map[string]field
}

type field struct {
	of       *Type
	fallback json.RawMessage // nil: required
}

func (t *Type) add(name string, f field) {
	if t.fields == nil {
		t.fields = map[string]field{}
	}
	t.names, t.fields[name] = append(t.names, name), f
}

// TypeReader reads the types and defaults of one process's inputs.
type TypeReader struct {
	Text        []byte // what the expressions were parsed from
	Diagnostics hcl.Diagnostics

	size int // of the defaults so far
}

var (
	primitives   = []string{"string", "number", "bool"}
	collections  = []string{"list", "set", "map"}
	typeKeywords = slices.Concat(primitives, collections, []string{"any", "tuple", "object"})
)

func (r *TypeReader) invalid(e hcl.Expression, detail string, args ...any) {
	r.Diagnostics = append(r.Diagnostics, source.Errorf(e.Range(), "Invalid type", detail, args...))
}

// Type reads a type in Terraform's syntax.
func (r *TypeReader) Type(e hcl.Expression) *Type {
	keyword := hcl.ExprAsKeyword(e)
	if call, ok := e.(*hclsyntax.FunctionCallExpr); ok {
		if keyword = call.Name; len(call.Args) == 1 && !call.ExpandFinal {
			if t := r.constructor(keyword, call.Args[0]); t != nil {
				return t
			}
		}
	} else if keyword == "any" {
		return nil
	} else if slices.Contains(primitives, keyword) {
		return &Type{keyword: keyword}
	}
	switch {
	case keyword == "optional":
		r.invalid(e, "Only an attribute of an object can be optional, as in object({ a = optional(string) }). An input is made optional by its default.")
	case keyword == "" || slices.Contains(typeKeywords, keyword):
		r.invalid(e, "A type is written without quotes, as string, number, bool, any, list(T), set(T), map(T), tuple([T, ...]) or object({ NAME = T, ... }).")
	default:
		r.invalid(e, "There is no type %q.%s", keyword, source.DidYouMean(keyword, typeKeywords))
	}
	return nil
}

// constructor returns nil if the keyword does not take such an argument.
func (r *TypeReader) constructor(keyword string, argument hcl.Expression) *Type {
	t := &Type{keyword: keyword}
	tuple, isTuple := argument.(*hclsyntax.TupleConsExpr)
	object, isObject := argument.(*hclsyntax.ObjectConsExpr)
	switch {
	case slices.Contains(collections, keyword):
		t.elements = []*Type{r.Type(argument)}
	case keyword == "tuple" && isTuple:
		for _, e := range tuple.Exprs {
			t.elements = append(t.elements, r.Type(e))
		}
	case keyword == "object" && isObject:
		for _, item := range object.Items {
			r.attribute(t, item)
		}
	default:
		return nil
	}
	return t
}

func (r *TypeReader) attribute(object *Type, item hclsyntax.ObjectConsItem) {
	name := hcl.ExprAsKeyword(item.KeyExpr)
	if key, ok := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); ok && name == "" {
		name, _ = source.String("", key.Wrapped) // "" is refused below
	}
	if _, repeated := object.fields[name]; repeated || name == "" {
		r.invalid(item.KeyExpr, "Each attribute of an object type needs a literal name of its own.")
		return
	}
	call, ok := item.ValueExpr.(*hclsyntax.FunctionCallExpr)
	if !ok || call.Name != "optional" || len(call.Args) == 0 || len(call.Args) > 2 {
		object.add(name, field{of: r.Type(item.ValueExpr)})
		return
	}
	f := field{of: r.Type(call.Args[0]), fallback: value.Null}
	if len(call.Args) == 2 {
		f.fallback = r.Default(f.of, call.Args[1])
	}
	object.add(name, f)
}

// Default evaluates a default and checks it against its type, which null always fits.
func (r *TypeReader) Default(t *Type, e hcl.Expression) json.RawMessage {
	refuse := func(at hcl.Range, detail string, args ...any) json.RawMessage {
		r.Diagnostics = append(r.Diagnostics, source.Errorf(at, "Invalid default", detail, args...))
		return value.Null
	}
	if refs := expr.Refs(e); len(refs) > 0 {
		return refuse(refs[0].Range, "A default is a constant, so it cannot read %s.", refs[0].Name)
	}
	if diags := expr.CheckCalls(e); diags.HasErrors() || r.size > value.MaxSize {
		r.Diagnostics = append(r.Diagnostics, diags...)
		return value.Null
	}
	v, err := expr.New(e, r.Text).Eval(&expr.Env{})
	if err == nil && !value.IsNull(v) {
		v, err = t.conform("default", v)
	}
	if err != nil {
		return refuse(e.Range(), "%v.", err)
	}
	if r.size += len(v); r.size > value.MaxSize {
		return refuse(e.Range(), "The limit for the defaults of all inputs together is %d MiB.", value.MaxSize>>20)
	}
	return v
}
