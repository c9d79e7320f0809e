// Package source reads HCL files as people save them, and reports what is wrong with them.
package source

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// MaxSize is the size of the largest file, in bytes.
const MaxSize = 4 << 20

// File is one parsed file.
type File struct {
	Name string // as shown in messages; for a file that Read found, also its path
	Dir  string // absolute
	Raw  []byte // as saved
	Text []byte // UTF-8 with LF line ends and no byte-order mark; ranges point into it
	Body *hclsyntax.Body

	encoding encoding
}

var topLevel = Schema{
	Blocks: []string{"process", "service", "trigger", "source", "view", "test"},
	Single: []string{"peer"},
}

// Parse always returns a File. Its Body is empty if the syntax is wrong.
func Parse(name, dir string, text []byte) (*File, hcl.Diagnostics) {
	f := &File{Name: name, Dir: dir, Raw: text, Body: &hclsyntax.Body{}}
	start := hcl.Range{Filename: name, Start: hcl.InitialPos, End: hcl.InitialPos}
	if len(text) > MaxSize {
		return f, hcl.Diagnostics{Errorf(start, "File too large",
			"The limit for a file is %d MiB. Split it, or pass large values as input.", MaxSize>>20)}
	}
	var ok bool
	if f.Text, f.encoding, ok = decode(text); !ok {
		return f, hcl.Diagnostics{Errorf(start, "Invalid character encoding",
			"The file begins as UTF-16 but is not valid UTF-16. Save it as UTF-8.")}
	}
	if diag := checkNesting(name, f.Text); diag != nil {
		return f, hcl.Diagnostics{diag}
	}
	parsed, diags := hclsyntax.ParseConfig(f.Text, name, hcl.InitialPos)
	if diags.HasErrors() {
		return f, explainInvisible(diags, f.Text)
	}
	f.Body = parsed.Body.(*hclsyntax.Body)
	diags = append(diags, topLevel.Check(f.Body, "a file")...)
	if len(f.Body.Blocks) == 0 && diags.HasErrors() { // it has only attributes
		diags[0].Detail += " If these are a peer's settings, put them in a block: peer { ... }"
	}
	return f, diags
}

// Blocks returns the top-level blocks of one type, in file order.
func (f *File) Blocks(blockType string) []*hclsyntax.Block {
	var blocks []*hclsyntax.Block
	for _, b := range f.Body.Blocks {
		if b.Type == blockType {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// Format lays out a file that parsed without errors, keeping its encoding and line ends. The
// result equals f.Raw if there is nothing to change.
func Format(f *File) []byte {
	return f.encoding.encode(hclwrite.Format(f.Text))
}

// Position returns "file:line".
func Position(r hcl.Range) string {
	return fmt.Sprintf("%s:%d", r.Filename, r.Start.Line)
}
