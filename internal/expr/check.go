package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// impure are functions of Terraform that would give another answer on another peer or after a restart.
var impure = []string{"timestamp", "plantimestamp", "uuid", "bcrypt", "env", "file", "fileexists", "templatefile"}

// CheckCalls reports what is wrong with e whatever its variables hold: unknown functions, wrong numbers of
// arguments, and number literals out of range. extra names the functions that the Env will add.
func CheckCalls(e hcl.Expression, extra ...string) hcl.Diagnostics {
	tree, ok := e.(hclsyntax.Node)
	if !ok {
		return nil
	}
	return hclsyntax.VisitAll(tree, func(n hclsyntax.Node) hcl.Diagnostics {
		switch n := n.(type) {
		case *hclsyntax.FunctionCallExpr:
			return checkCall(n, extra)
		case *hclsyntax.LiteralValueExpr:
			return checkLiteral(n)
		}
		return nil
	})
}

func checkCall(call *hclsyntax.FunctionCallExpr, extra []string) hcl.Diagnostics {
	f, known := library[call.Name]
	switch {
	case slices.Contains(extra, call.Name):
		return nil
	case slices.Contains(impure, call.Name):
		return problem(call.NameRange, "Call to unknown function", fmt.Sprintf(
			"There is no function named %q here: it would read a clock, a file, the environment or chance. "+
				"Get such a value from the input or from a service.", call.Name))
	case !known:
		detail := fmt.Sprintf("There is no function named %q.", call.Name)
		if nearest := Suggest(call.Name, slices.AppendSeq(slices.Clone(extra), maps.Keys(library))); nearest != "" {
			detail += fmt.Sprintf(" Did you mean %q?", nearest)
		}
		return problem(call.NameRange, "Call to unknown function", detail)
	case call.ExpandFinal && f.run == nil:
		return problem(call.Range(), "Invalid expansion", fmt.Sprintf(`The function %q does not accept "...".`, call.Name))
	case !call.ExpandFinal && f.miscount(len(call.Args)) != "":
		return problem(call.Range(), "Wrong number of arguments",
			fmt.Sprintf("The function %q %s.", call.Name, f.miscount(len(call.Args))))
	}
	return nil
}

func checkLiteral(literal *hclsyntax.LiteralValueExpr) hcl.Diagnostics {
	if literal.Val.Type() != cty.Number || !literal.Val.IsKnown() {
		return nil
	}
	n := literal.Val.AsBigFloat()
	if exponent := n.MantExp(nil); !n.IsInf() && -maxBits <= exponent && exponent <= maxBits {
		return nil
	}
	return problem(literal.Range(), "Number out of range",
		fmt.Sprintf("A number may have %d digits on either side of the point.", maxDigits))
}

func problem(where hcl.Range, summary, detail string) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &where}}
}

// Suggest returns the known name that given is most likely a slip for, or "" if none is near.
func Suggest(given string, known []string) string {
	const (
		longest  = 256 // the distance takes quadratic time
		farthest = 2
	)
	best, least := "", math.MaxInt
	for _, name := range known {
		if len(given) > longest || max(len(name)-len(given), len(given)-len(name)) > farthest {
			continue
		}
		distance := levenshtein.Distance(strings.ToLower(given), strings.ToLower(name), nil)
		if distance > farthest || distance >= min(len(given), len(name)) {
			continue
		}
		score := 2 * distance
		if name[0] != given[0] { // people rarely slip on the first letter
			score++
		}
		if score < least || score == least && name < best {
			best, least = name, score
		}
	}
	return best
}
