package source

import (
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// String reads a literal string. Name is the attribute that holds it.
func String(name string, e hclsyntax.Expression) (string, hcl.Diagnostics) {
	if v := literal(e); v.Type() == cty.String {
		return v.AsString(), nil
	}
	return "", hcl.Diagnostics{Errorf(e.Range(), "Literal required",
		"%q takes a literal string in quotes, with no references or function calls.", name)}
}

// Bool reads a literal true or false. Name is the attribute that holds it.
func Bool(name string, e hclsyntax.Expression) (bool, hcl.Diagnostics) {
	if v := literal(e); v.Type() == cty.Bool {
		return v.True(), nil
	}
	return false, hcl.Diagnostics{Errorf(e.Range(), "Literal required", "%q takes a literal true or false, without quotes.", name)}
}

// literal returns null for what is not a literal. It computes nothing.
func literal(e hclsyntax.Expression) cty.Value {
	switch e := e.(type) {
	case *hclsyntax.LiteralValueExpr:
		return e.Val
	case *hclsyntax.ParenthesesExpr:
		return literal(e.Expression)
	case *hclsyntax.TemplateExpr:
		for _, part := range e.Parts {
			if l, ok := part.(*hclsyntax.LiteralValueExpr); !ok || l.Val.Type() != cty.String {
				return cty.NullVal(cty.DynamicPseudoType)
			}
		}
		v, _ := e.Value(nil) // joining strings cannot fail
		return v
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

// NameRule says in words what ValidName accepts.
const NameRule = `A name has 1 to 128 characters (letters A to Z, digits, "_", "." and "-") and is not only dots.`

var namePattern = regexp.MustCompile(`^\.*[A-Za-z0-9_-][A-Za-z0-9_.-]*$`)

// ValidName reports whether a service, process or signal may have this name, which goes into URLs
// and keys as it is.
func ValidName(name string) bool {
	return len(name) <= 128 && namePattern.MatchString(name)
}

// CheckName reports a name that is not valid. What is "service", "process" or the like.
func CheckName(what, name string, at hcl.Range) hcl.Diagnostics {
	if ValidName(name) {
		return nil
	}
	return hcl.Diagnostics{Errorf(at, "Invalid "+what+" name", "%q cannot be used. %s", name, NameRule)}
}
