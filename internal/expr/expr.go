// Package expr evaluates HCL expressions over raw JSON.
//
// HCL parses; evaluation is this package's own, because HCL's normalises strings, rounds numbers, evaluates
// both sides of a condition and has no bound on time or memory. An expression is compiled once into closures
// (compile.go). They work on values that stay raw JSON until something computes on them (val.go), and charge
// their work to a budget that counts steps and bytes, never time, so that every peer gets the same answer
// (machine.go).
package expr

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// ErrWithheld is the result of evaluating an expression that this peer does not hold.
var ErrWithheld = errors.New("the expression is not part of this fragment")

// Expr is an expression that can be stored and sent. It is safe for concurrent use and must not be copied.
type Expr struct {
	Source string `cbor:"1,keyasint,omitempty"`
	File   string `cbor:"2,keyasint,omitempty"`
	Line   int    `cbor:"3,keyasint,omitempty"`

	once    sync.Once
	program *program
	refs    []Ref
	err     error
}

// New returns the expression e, which was parsed from the file contents src.
func New(e hcl.Expression, src []byte) *Expr {
	where := e.Range()
	return &Expr{
		Source: strings.ReplaceAll(string(where.SliceBytes(src)), "\r\n", "\n"),
		File:   filepath.Base(where.Filename),
		Line:   where.Start.Line,
	}
}

// Parse returns the expression written in source, as if it stood at that line of that file.
func Parse(source, file string, line int) (*Expr, error) {
	e := &Expr{Source: strings.ReplaceAll(source, "\r\n", "\n"), File: file, Line: line}
	if e.prepare(); e.err != nil {
		return nil, e.err
	}
	return e, nil
}

// Withheld returns the stand-in for an expression that a fragment does not hold.
func Withheld() *Expr { return &Expr{} }

// IsWithheld reports whether e is a stand-in. A nil expression is absent, not withheld.
func (e *Expr) IsWithheld() bool { return e != nil && e.Source == "" }

// Refs returns the variables that e reads. Callers must not modify the result.
func (e *Expr) Refs() []Ref {
	if e == nil || e.IsWithheld() {
		return nil
	}
	e.prepare()
	return e.refs
}

func (e *Expr) prepare() {
	e.once.Do(func() {
		tree, text, err := e.parse()
		if e.err = err; err == nil {
			e.program, e.refs = compile(tree, text), Refs(tree)
		}
	})
}

// parse returns the syntax tree and the text that its ranges refer to.
func (e *Expr) parse() (hclsyntax.Expression, []byte, error) {
	// The line end closes a heredoc that comes last.
	text := []byte(e.Source + "\n")
	tree, diags := hclsyntax.ParseExpression(text, e.File, hcl.Pos{Line: e.Line, Column: 1})
	for _, d := range diags {
		if d.Severity != hcl.DiagError {
			continue
		}
		line := e.Line
		if d.Subject != nil {
			line = d.Subject.Start.Line
		}
		return nil, nil, e.errorAt(line, fmt.Errorf("%s: %s", d.Summary, oneLine(d.Detail)))
	}
	return tree, text, nil
}

func (e *Expr) errorAt(line int, err error) error {
	return fmt.Errorf("%s:%d: %w", e.File, line, err)
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
