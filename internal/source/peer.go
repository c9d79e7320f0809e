package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/value"
)

// MissingError says that this peer lacks a variable or a file, which another may have.
type MissingError struct{ error }

// PeerFunctions returns env() and file() for a registered block whose file is in dir. They tell note
// of whatever they return.
func PeerFunctions(dir string, note func(text string)) map[string]function.Function {
	offer := func(read func(name string) (string, error)) function.Function {
		return function.New(&function.Spec{
			Params: []function.Parameter{{Name: "name", Type: cty.String}},
			Type:   function.StaticReturnType(cty.String),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				text, err := read(args[0].AsString())
				if err != nil {
					return cty.NilVal, err
				}
				note(text)
				return cty.StringVal(text), nil
			},
		})
	}
	return map[string]function.Function{
		"env":  offer(readEnv),
		"file": offer(func(name string) (string, error) { return readText(dir, name) }),
	}
}

// CheckPeerCalls is expr.CheckCalls for an expression that may call env() and file(), and reports
// whether it does.
func CheckPeerCalls(e hclsyntax.Expression) (found bool, diags hcl.Diagnostics) {
	names := []string{"env", "file"}
	diags = hclsyntax.VisitAll(e, func(n hclsyntax.Node) hcl.Diagnostics {
		c, ok := n.(*hclsyntax.FunctionCallExpr)
		if !ok || !slices.Contains(names, c.Name) {
			return nil
		}
		if found = true; len(c.Args) == 1 {
			return nil
		}
		return hcl.Diagnostics{Errorf(c.Range(), "Wrong number of arguments",
			`The function %q takes 1 argument, not %d. For a default, write try(%[1]s("NAME"), "default").`, c.Name, len(c.Args))}
	})
	return found, append(expr.CheckCalls(e, names...), diags...)
}

// Resolve returns path as seen from dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func readEnv(name string) (string, error) {
	text, ok := os.LookupEnv(name)
	if !ok {
		return "", MissingError{fmt.Errorf("the variable %q is not set in the peer's environment", name)}
	}
	return text, nil
}

func readText(dir, name string) (string, error) {
	path := Resolve(dir, name)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", MissingError{err}
	case !info.Mode().IsRegular(): // a pipe could block for ever
		return "", fmt.Errorf("%q is not a regular file", name)
	case info.Size() > value.MaxSize:
		return "", fmt.Errorf("%q: %w", name, value.CheckSize(value.MaxSize+1))
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return "", MissingError{err}
	}
	if !utf8.Valid(text) {
		return "", fmt.Errorf("%q is not UTF-8 text", name)
	}
	return strings.TrimPrefix(string(text), "\uFEFF"), nil
}
