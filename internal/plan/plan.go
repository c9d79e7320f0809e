// Package plan is the checked form of a process, as peers store, send and run it.
package plan

import (
	"encoding/json"
	"sync"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

// Process is a whole definition, or a fragment of one: the same skeleton, with the expressions
// that its holder never evaluates withheld. It is read-only once linked.
//
// Places number the definition in file order, from 1. Each sequence and block has one place where
// it begins (At) and one where it ends (End), and whatever it contains lies strictly between them.
//
// Pointers are tagged omitzero, since omitempty would drop a withheld expression and `retry {}`.
type Process struct {
	Name        string     `cbor:"1,keyasint,omitempty"`
	Hash        string     `cbor:"2,keyasint,omitempty"` // of the whole definition's meaning, not its layout
	Description string     `cbor:"3,keyasint,omitempty"`
	Inputs      []Input    `cbor:"4,keyasint,omitempty"`
	Timeout     *expr.Expr `cbor:"5,keyasint,omitzero"`
	Body        *Sequence  `cbor:"6,keyasint,omitzero"`
	// Uses says where each variable ("input", "step.NAME", "each", "loop", "error") is read, in
	// order of place, so that a token can drop what nothing reads any more.
	Uses     map[string][]Use `cbor:"7,keyasint,omitempty"`
	Fragment bool             `cbor:"8,keyasint,omitempty"`
	Reads    *expr.Expr       `cbor:"9,keyasint,omitzero"`
	Writes   *expr.Expr       `cbor:"10,keyasint,omitzero"`
	Schedule *Schedule        `cbor:"11,keyasint,omitzero"` // not in a fragment
	Failover bool             `cbor:"12,keyasint,omitempty"`
	// Source is the block as it was written, for people. It is not in the Hash, nor in a fragment.
	Source source.Stored `cbor:"13,keyasint,omitzero"`
	Allow  access.Allow  `cbor:"14,keyasint,omitempty"`

	blocks    map[int]*Block
	sequences map[int]*Sequence
	inputType func() (*Type, error)
}

// Input is one typed field of a process's input.
type Input struct {
	Name        string          `cbor:"1,keyasint,omitempty"`
	Type        string          `cbor:"2,keyasint,omitempty"` // in Terraform's syntax
	Default     json.RawMessage `cbor:"3,keyasint,omitempty"` // nil: required
	Description string          `cbor:"4,keyasint,omitempty"`
}

// Use is one read of a variable. A block's compensation and a loop's `while` read at the block's
// End, its other expressions at its At. A case's `when` reads at its At, an `output` at its End.
type Use struct {
	At    int    `cbor:"1,keyasint,omitempty"`
	Field string `cbor:"2,keyasint,omitempty"` // the only attribute that is read; "" for the whole value
}

// Sequence is the body of a process, branch, case, option, each or loop.
type Sequence struct {
	Name   string     `cbor:"1,keyasint,omitempty"` // of a branch, case or option
	At     int        `cbor:"2,keyasint,omitempty"`
	End    int        `cbor:"3,keyasint,omitempty"`
	When   *expr.Expr `cbor:"4,keyasint,omitzero"`  // of a case
	On     []string   `cbor:"5,keyasint,omitempty"` // of an option; empty: any error
	Blocks []*Block   `cbor:"6,keyasint,omitempty"`
	Output *expr.Expr `cbor:"7,keyasint,omitzero"`

	Parent *Block `cbor:"-"` // nil for the process's body
	Index  int    `cbor:"-"` // in Parent.Bodies
}

// Kind is a block's keyword.
type Kind string

// The kinds of block.
const (
	Step     Kind = "step"
	Start    Kind = "start"
	Let      Kind = "let"
	Parallel Kind = "parallel"
	Each     Kind = "each"
	Choose   Kind = "choose"
	Try      Kind = "try"
	Loop     Kind = "loop"
	Wait     Kind = "wait"
	Sleep    Kind = "sleep"
	Fail     Kind = "fail"
	Gather   Kind = "gather"
)

// Block is one named block. Fields are named for their attributes and are zero where one is not
// set; the process's `defaults` are already applied.
type Block struct {
	Kind   Kind        `cbor:"1,keyasint,omitempty"`
	Name   string      `cbor:"2,keyasint,omitempty"`
	At     int         `cbor:"3,keyasint,omitempty"`
	End    int         `cbor:"4,keyasint,omitempty"`
	When   *expr.Expr  `cbor:"5,keyasint,omitzero"`
	Bodies []*Sequence `cbor:"6,keyasint,omitempty"` // branches, cases or options; the one body of each or loop

	Service         string      `cbor:"7,keyasint,omitempty"`
	Process         string      `cbor:"8,keyasint,omitempty"`
	Input           *expr.Expr  `cbor:"9,keyasint,omitzero"`
	Timeout         *expr.Expr  `cbor:"10,keyasint,omitzero"`
	ProviderTimeout *expr.Expr  `cbor:"11,keyasint,omitzero"`
	Retry           *Retry      `cbor:"12,keyasint,omitzero"`
	Compensate      *Compensate `cbor:"13,keyasint,omitzero"`
	Pivot           bool        `cbor:"14,keyasint,omitempty"`
	AtMostOnce      *expr.Expr  `cbor:"15,keyasint,omitzero"`
	Where           *expr.Expr  `cbor:"16,keyasint,omitzero"`
	Prefer          *expr.Expr  `cbor:"17,keyasint,omitzero"`
	SamePeerAs      string      `cbor:"18,keyasint,omitempty"`
	Anchor          bool        `cbor:"19,keyasint,omitempty"` // some same_peer_as names this step
	ReadOnly        bool        `cbor:"-"`                     // only checks and tests read it

	Value       *expr.Expr `cbor:"20,keyasint,omitzero"`
	Need        *expr.Expr `cbor:"21,keyasint,omitzero"`
	Items       *expr.Expr `cbor:"22,keyasint,omitzero"`
	Concurrency *expr.Expr `cbor:"23,keyasint,omitzero"`
	State       *expr.Expr `cbor:"24,keyasint,omitzero"`
	While       *expr.Expr `cbor:"25,keyasint,omitzero"`
	Max         *expr.Expr `cbor:"26,keyasint,omitzero"`
	Signal      string     `cbor:"27,keyasint,omitempty"`
	Duration    *expr.Expr `cbor:"28,keyasint,omitzero"`
	Until       *expr.Expr `cbor:"29,keyasint,omitzero"`
	Code        *expr.Expr `cbor:"30,keyasint,omitzero"`
	Message     *expr.Expr `cbor:"31,keyasint,omitzero"`

	Reads  *expr.Expr `cbor:"32,keyasint,omitzero"`
	Writes *expr.Expr `cbor:"33,keyasint,omitzero"`

	Parent *Sequence `cbor:"-"`
	Index  int       `cbor:"-"` // in Parent.Blocks
}

// Retry is a step's `retry` block.
type Retry struct {
	Attempts   *expr.Expr `cbor:"1,keyasint,omitzero"`
	Backoff    *expr.Expr `cbor:"2,keyasint,omitzero"`
	MaxBackoff *expr.Expr `cbor:"3,keyasint,omitzero"`
	Forever    bool       `cbor:"4,keyasint,omitempty"`
}

// Compensate is a step's `compensate` block.
type Compensate struct {
	Service    string     `cbor:"1,keyasint,omitempty"`
	Input      *expr.Expr `cbor:"2,keyasint,omitzero"`
	When       *expr.Expr `cbor:"3,keyasint,omitzero"`
	SamePeerAs string     `cbor:"4,keyasint,omitempty"`
}

// Link sets the parents and indexes, which are not stored. Call it on a new or decoded Process.
func (p *Process) Link() {
	p.blocks, p.sequences = map[int]*Block{}, map[int]*Sequence{}
	p.inputType = sync.OnceValues(p.parseInputs)
	p.link(p.Body)
}

func (p *Process) link(s *Sequence) {
	p.sequences[s.At] = s
	for i, b := range s.Blocks {
		b.Parent, b.Index = s, i
		p.blocks[b.At] = b
		for j, body := range b.Bodies {
			body.Parent, body.Index = b, j
			p.link(body)
		}
	}
}

// Block returns the block that begins at a place, or nil.
func (p *Process) Block(at int) *Block { return p.blocks[at] }

// Sequence returns the sequence that begins at a place, or nil.
func (p *Process) Sequence(at int) *Sequence { return p.sequences[at] }

// All yields the blocks of the sequence at any depth, in file order.
func (s *Sequence) All(yield func(*Block) bool) { s.walk(yield) }

func (s *Sequence) walk(yield func(*Block) bool) bool {
	for _, b := range s.Blocks {
		if !yield(b) {
			return false
		}
		for _, body := range b.Bodies {
			if !body.walk(yield) {
				return false
			}
		}
	}
	return true
}
