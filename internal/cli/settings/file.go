package settings

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/spf13/pflag"
	"github.com/zclconf/go-cty/cty"

	"github.com/osiris-hdb/osiris/internal/source"
)

// Block is the type of the block that holds settings. Being a block like the others, it can share
// their files and folders.
const Block = "peer"

// Read parses a file that has settings.
func Read(path string) (*source.File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder: name the file that has the %s block", path, Block)
	}
	files, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	if len(files[0].Blocks(Block)) == 0 {
		return nil, fmt.Errorf("%s has no settings: write them in a block, %s { ... }", path, Block)
	}
	return files[0], nil
}

// Check sets flags to the settings of a file, if it has any, and reports all that is wrong with them.
func Check(flags *pflag.FlagSet, file *source.File) hcl.Diagnostics {
	attributes, diags := fromFile(flags, file)
	for _, a := range attributes {
		if err := a.set(); err != nil {
			diags = append(diags, source.Errorf(a.at, "Invalid setting", "%v.", err))
		}
	}
	return diags
}

type attribute struct {
	setting
	at hcl.Range
}

func fromFile(flags *pflag.FlagSet, file *source.File) (attributes []attribute, diags hcl.Diagnostics) {
	block := source.Child(file.Body, Block)
	if block == nil {
		return nil, nil
	}
	named := map[string]*pflag.Flag{}
	for _, flag := range all(flags) {
		named[attributeName(flag)] = flag
	}
	diags = source.Schema{Optional: slices.Sorted(maps.Keys(named))}.Check(block.Body, "a peer block")
	for _, a := range source.Attributes(block.Body) {
		flag := named[a.Name]
		if flag == nil {
			continue
		}
		texts, wrong := decode(flag, a, file)
		if diags = append(diags, wrong...); wrong.HasErrors() {
			continue
		}
		for i, text := range texts {
			texts[i] = anchor(flag, text, file.Dir)
		}
		attributes = append(attributes, attribute{setting{flag, texts, source.Position(a.NameRange)}, a.Expr.Range()})
	}
	return attributes, diags
}

func attributeName(flag *pflag.Flag) string {
	name := strings.ReplaceAll(flag.Name, "-", "_")
	if repeats(flag) {
		return strings.TrimSuffix(name, "s") + "s"
	}
	return name
}

// decode returns an attribute as it would be written on the command line.
func decode(flag *pflag.Flag, a *hclsyntax.Attribute, file *source.File) ([]string, hcl.Diagnostics) {
	switch {
	case repeats(flag):
		return decodeMany(flag, a)
	case flag.Value.Type() == "bool":
		truth, diags := source.Bool(a.Name, a.Expr)
		return []string{strconv.FormatBool(truth)}, diags
	case numeric(flag):
		if number, ok := a.Expr.(*hclsyntax.LiteralValueExpr); ok && number.Val.Type() == cty.Number {
			return []string{string(number.Range().SliceBytes(file.Text))}, nil
		}
		return nil, hcl.Diagnostics{source.Errorf(a.Expr.Range(), "Literal required", "%q takes a literal number from 0 up, without quotes.", a.Name)}
	}
	text, diags := source.String(a.Name, a.Expr)
	return []string{text}, diags
}

func decodeMany(flag *pflag.Flag, a *hclsyntax.Attribute) (texts []string, diags hcl.Diagnostics) {
	read := func(name string, e hclsyntax.Expression) string {
		text, wrong := source.String(name, e)
		diags = append(diags, wrong...)
		return text
	}
	wrong := func(at hcl.Range, detail string) {
		diags = append(diags, source.Errorf(at, "Invalid setting", "%q %s", a.Name, detail))
	}
	list, isList := a.Expr.(*hclsyntax.TupleConsExpr)
	object, isObject := a.Expr.(*hclsyntax.ObjectConsExpr)
	placeholder, _ := pflag.UnquoteUsage(flag)
	switch pairs := strings.Contains(placeholder, "=") || flag.Value.Type() == "stringToString"; {
	case pairs && isObject:
		for _, item := range object.Items {
			key := hcl.ExprAsKeyword(item.KeyExpr)
			if key == "" {
				key = read(a.Name, item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr).Wrapped)
			}
			if strings.Contains(key, "=") {
				wrong(item.KeyExpr.Range(), `takes no key with "=" in it.`)
			}
			texts = append(texts, key+"="+read(key, item.ValueExpr))
		}
	case pairs:
		wrong(a.Expr.Range(), `takes an object: { key = "value" }`)
	case isList:
		for _, item := range list.Exprs {
			texts = append(texts, read(a.Name, item))
		}
	default:
		wrong(a.Expr.Range(), `takes a list: ["first", "second"]`)
	}
	return texts, diags
}

// anchor makes a path start at dir, and leaves other values alone.
func anchor(flag *pflag.Flag, text, dir string) string {
	placeholder, usage := pflag.UnquoteUsage(flag)
	if path, ok := strings.CutPrefix(text, "@"); ok && strings.Contains(usage, "@file") {
		return "@" + resolve(dir, path)
	}
	if text != "" && slices.Contains([]string{"file", "folder"}, strings.ToLower(placeholder)) {
		return resolve(dir, text)
	}
	return text
}

// resolve also does what a shell would have done to the flag's "~/".
func resolve(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return filepath.Join(home, path[len("~/"):])
	}
	return source.Resolve(dir, path)
}
