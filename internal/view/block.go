package view

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
)

// Block is a view block. It does not change once decoded.
type Block struct {
	Name   string
	Stored source.Stored

	query *query.Query
}

// Decode returns the files' view blocks, leaving out those with errors. It connects to nothing, so whether their
// tables and columns exist shows only later.
func Decode(files []*source.File) ([]*Block, hcl.Diagnostics) {
	return source.DecodeNamed(files, "view", decode)
}

func decode(file *source.File, block *hclsyntax.Block) (*Block, hcl.Diagnostics) {
	diags := source.Schema{Required: []string{"query"}}.Check(block.Body, "a view block")
	written := block.Body.Attributes["query"]
	if written == nil {
		return nil, diags
	}
	text, more := source.String("query", written.Expr)
	if more != nil {
		return nil, append(diags, more...)
	}
	q, err := query.Parse(text)
	if refusal, refused := errors.AsType[*query.Error](err); refused {
		sentence := strings.ToUpper(refusal.Message[:1]) + refusal.Message[1:]
		diags = append(diags, source.Errorf(locate(file, written.Expr.Range(), text, refusal.Offset), "Invalid query", "%s.", sentence))
	}
	return &Block{Name: block.Labels[0], Stored: file.Store(block), query: q}, diags
}

// locate finds in a file the word at an offset of a query. If escapes hide it, it returns the whole string.
func locate(file *source.File, whole hcl.Range, text string, offset int) hcl.Range {
	lineStart := strings.LastIndexByte(text[:offset], '\n') + 1
	line, _, _ := strings.Cut(text[lineStart:], "\n")
	written, from := whole.SliceBytes(file.Text), 0
	if bytes.HasPrefix(written, []byte("<<")) { // its lines are the query's, but for their indentation
		for range 1 + strings.Count(text[:offset], "\n") {
			from += bytes.IndexByte(written[from:], '\n') + 1
		}
	}
	found := bytes.Index(written[from:], []byte(line))
	if found < 0 {
		return whole
	}
	position := func(offset int) hcl.Pos {
		before := file.Text[:whole.Start.Byte+from+found+offset-lineStart]
		column := len(bytes.Runes(before[bytes.LastIndexByte(before, '\n')+1:]))
		return hcl.Pos{Byte: len(before), Line: 1 + bytes.Count(before, []byte("\n")), Column: 1 + column}
	}
	word, _, _ := strings.Cut(line[offset-lineStart:], " ")
	return hcl.Range{Filename: whole.Filename, Start: position(offset), End: position(offset + len(word))}
}
