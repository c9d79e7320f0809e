package source

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// The parser and the evaluator recurse, and a stack overflow cannot be recovered from.
const (
	maxBrackets  = 512  // room for a value nested 256 deep inside blocks nested 64 deep
	maxOperators = 4096 // each one deepens the tree of its expression
	maxDigits    = 4096 // reading a number takes quadratic time
)

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// bracket is an open bracket, quote or template sequence.
type bracket struct {
	closer    hclsyntax.TokenType
	byLine    bool // a line end separates its items, as a comma does
	operators int  // in its current item
}

// depth bounds from above how deep the syntax tree is at a token.
type depth struct {
	open      []bracket
	operators int
}

func checkNesting(name string, text []byte) *hcl.Diagnostic {
	tokens, _ := hclsyntax.LexConfig(text, name, hcl.InitialPos) // the parser repeats these errors
	d := depth{open: []bracket{{closer: hclsyntax.TokenEOF, byLine: true}}}
	for i, t := range tokens {
		d.advance(t, tokens[i+1:])
		switch {
		case len(d.open) > maxBrackets:
			return Errorf(t.Range, "Nested too deeply",
				"The limit for brackets, quotes and blocks inside one another is %d.", maxBrackets)
		case d.operators > maxOperators:
			return Errorf(t.Range, "Expression nested too deeply",
				"The limit for operators in one expression is %d. Split it into several let blocks.", maxOperators)
		case t.Type == hclsyntax.TokenNumberLit && len(t.Bytes) > maxDigits:
			return Errorf(t.Range, "Number too long", "The limit for a number in a file is %d digits.", maxDigits)
		}
	}
	return nil
}

func (d *depth) advance(t hclsyntax.Token, rest hclsyntax.Tokens) {
	top := &d.open[len(d.open)-1]
	count := func(n int) { top.operators += n; d.operators += n }
	switch t.Type {
	case top.closer:
		count(-top.operators)
		d.open = d.open[:len(d.open)-1]
	case hclsyntax.TokenComma:
		count(-top.operators)
	case hclsyntax.TokenNewline, hclsyntax.TokenComment:
		if top.byLine && bytes.HasSuffix(t.Bytes, lf) {
			count(-top.operators)
		}
	case hclsyntax.TokenTemplateControl:
		switch nextWord(rest) {
		case "if", "for":
			count(1)
		case "endif", "endfor":
			count(-min(1, top.operators))
		}
	case hclsyntax.TokenPlus, hclsyntax.TokenMinus, hclsyntax.TokenStar, hclsyntax.TokenSlash,
		hclsyntax.TokenPercent, hclsyntax.TokenAnd, hclsyntax.TokenOr, hclsyntax.TokenBang,
		hclsyntax.TokenEqualOp, hclsyntax.TokenNotEqual, hclsyntax.TokenLessThan, hclsyntax.TokenLessThanEq,
		hclsyntax.TokenGreaterThan, hclsyntax.TokenGreaterThanEq, hclsyntax.TokenQuestion,
		hclsyntax.TokenDot, hclsyntax.TokenOBrack:
		count(1)
	}
	if closer, opens := closers[t.Type]; opens {
		byLine := t.Type == hclsyntax.TokenOBrace && nextWord(rest) != "for"
		d.open = append(d.open, bracket{closer: closer, byLine: byLine})
	}
}

func nextWord(tokens hclsyntax.Tokens) string {
	for _, t := range tokens {
		if t.Type != hclsyntax.TokenNewline && t.Type != hclsyntax.TokenComment {
			return string(t.Bytes)
		}
	}
	return ""
}
