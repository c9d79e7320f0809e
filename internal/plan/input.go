package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// CheckInput checks valid JSON against the typed inputs of a whole definition, and returns it with
// the defaults filled in. Nothing is converted. No input is the same as {}.
func (p *Process) CheckInput(input json.RawMessage) (json.RawMessage, error) {
	if len(input) == 0 {
		input = value.Object()
	}
	if len(p.Inputs) == 0 {
		return input, nil
	}
	t, err := p.inputType()
	if err != nil {
		return nil, err
	}
	return t.conform("input", input)
}

func (p *Process) parseInputs() (*Type, error) {
	object := &Type{keyword: "object"}
	for _, input := range p.Inputs {
		r := TypeReader{Text: []byte(input.Type)}
		e, diags := hclsyntax.ParseExpression(r.Text, "type", hcl.InitialPos)
		if !diags.HasErrors() {
			object.add(input.Name, field{of: r.Type(e), fallback: input.Default})
			diags = r.Diagnostics
		}
		if diags.HasErrors() {
			return nil, fmt.Errorf("damaged type of input %q: %w", input.Name, diags)
		}
	}
	return object, nil
}

// misfit is a problem somewhere in a value. Its path grows on the way out, so that a value that
// fits costs none.
type misfit struct{ path, problem string }

func misfitf(problem string, args ...any) *misfit {
	return &misfit{problem: fmt.Sprintf(problem, args...)}
}

func (m *misfit) under(key string) *misfit {
	if len(key) <= maxKey && hclsyntax.ValidIdentifier(key) {
		m.path = "." + key + m.path
	} else {
		m.path = fmt.Sprintf("[%.*q]%s", maxKey, key, m.path)
	}
	return m
}

const maxKey = 128 // characters of a key that are quoted in an error

// conform returns v with its defaults. Root names it in errors.
func (t *Type) conform(root string, v json.RawMessage) (json.RawMessage, error) {
	filled, m := t.check(v)
	if m != nil {
		return nil, fmt.Errorf("%s%s %s", root, m.path, m.problem)
	}
	if filled == nil {
		return v, nil
	}
	if err := value.Check(filled); err != nil {
		return nil, fmt.Errorf("%s with its defaults: %w", root, err)
	}
	return filled, nil
}

// check returns nil if v fits as it is.
func (t *Type) check(v json.RawMessage) (json.RawMessage, *misfit) {
	if t == nil {
		return nil, nil
	}
	if want, got := value.Describe(specimens[t.keyword]), value.Describe(v); want != got {
		return nil, misfitf("must be %s, but is %s", want, got)
	}
	switch t.keyword {
	case "list", "set", "tuple":
		return t.checkElements(v)
	case "map", "object":
		return t.checkMembers(v)
	}
	return nil, nil
}

// specimens has a value of the JSON type that each keyword asks for.
var specimens = map[string]json.RawMessage{
	"string": []byte(`""`), "number": []byte("0"), "bool": []byte("true"),
	"list": []byte("[]"), "set": []byte("[]"), "tuple": []byte("[]"),
	"map": []byte("{}"), "object": []byte("{}"),
}

// growth notes the parts of a list or object that were given defaults.
type growth struct{ size int }

func (g *growth) replace(part *json.RawMessage, filled json.RawMessage) {
	if filled != nil {
		*part, g.size = filled, g.size+len(filled)
	}
}

// full lets a check stop before defaults, repeated for many parts, exhaust memory.
func (g *growth) full() bool { return g.size > value.MaxSize }

func (t *Type) checkElements(v json.RawMessage) (json.RawMessage, *misfit) {
	elements, _ := value.Elements(v)
	if t.keyword == "tuple" && len(elements) != len(t.elements) {
		return nil, misfitf("must have %d elements, but has %d", len(t.elements), len(elements))
	}
	var g growth
	seen := map[string]bool{}
	for i := 0; i < len(elements) && !g.full(); i++ {
		filled, m := t.elements[i%len(t.elements)].check(elements[i])
		g.replace(&elements[i], filled)
		if m == nil && t.keyword == "set" {
			digest := value.Digest(elements[i])
			if seen[digest] {
				m = misfitf("repeats an earlier element, which a set does not allow")
			}
			seen[digest] = true
		}
		if m != nil {
			m.path = fmt.Sprintf("[%d]%s", i, m.path)
			return nil, m
		}
	}
	if g.size == 0 {
		return nil, nil
	}
	return value.List(elements...), nil
}

func (t *Type) checkMembers(v json.RawMessage) (json.RawMessage, *misfit) {
	members, _ := value.Members(v)
	var g growth
	for i := 0; i < len(members) && !g.full(); i++ {
		filled, m := t.checkMember(members[i])
		if m != nil {
			return nil, m.under(members[i].Key)
		}
		g.replace(&members[i].Value, filled)
	}
	if len(members) < len(t.names) {
		given := make(map[string]bool, len(members))
		for _, member := range members {
			given[member.Key] = true
		}
		for _, name := range t.names {
			switch f := t.fields[name]; {
			case given[name]:
			case f.fallback == nil:
				return nil, misfitf("is required, but missing").under(name)
			default:
				members = append(members, value.Member{Key: name, Value: f.fallback})
				g.size += len(f.fallback)
			}
		}
	}
	if g.size == 0 {
		return nil, nil
	}
	return value.Object(members...), nil
}

func (t *Type) checkMember(member value.Member) (json.RawMessage, *misfit) {
	if t.keyword == "map" {
		return t.elements[0].check(member.Value)
	}
	f, known := t.fields[member.Key]
	switch {
	case !known:
		return nil, misfitf("is not a known field.%s", t.hint(member.Key))
	case f.of != nil && f.fallback != nil && value.IsNull(member.Value):
		return f.fallback, nil
	}
	return f.of.check(member.Value)
}

func (t *Type) hint(key string) string {
	const listed = 20
	if hint := source.DidYouMean(key, t.names); hint != "" || len(t.names) == 0 || len(t.names) > listed {
		return hint
	}
	return " The fields are: " + strings.Join(slices.Sorted(slices.Values(t.names)), ", ")
}
