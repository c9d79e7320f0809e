package expr

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Ref is one use of a variable.
type Ref struct {
	// Name is the root variable, except that the result of a block is the one name "step.NAME".
	Name string
	// Field is the only member of the variable that this use reads, or empty if it may read all of it.
	Field string
	// Member is the same for the value of Field.
	Member string
	Range  hcl.Range
}

// Refs returns the uses of variables in e, in source order.
func Refs(e hcl.Expression) []Ref {
	var refs []Ref
	for _, t := range e.Variables() {
		name, rest := splitVariable(t)
		ref := Ref{Name: name, Range: t.SourceRange()}
		// Beyond ASCII, a name may match a key that is spelt with other code points.
		if field := firstName(rest); isASCII(field) {
			ref.Field = field
		}
		if ref.Field != "" {
			ref.Member = firstName(rest[1:])
		}
		refs = append(refs, ref)
	}
	return refs
}

// splitVariable returns the name to look up, and the steps into its value.
func splitVariable(t hcl.Traversal) (string, hcl.Traversal) {
	root := t.RootName()
	if block := firstName(t[1:]); root == "step" && block != "" {
		return "step." + block, t[2:]
	}
	return root, t[1:]
}

func firstName(steps hcl.Traversal) string {
	if len(steps) == 0 {
		return ""
	}
	switch step := steps[0].(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String && !step.Key.IsNull() {
			return step.Key.AsString()
		}
	}
	return ""
}
