package rules

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Parse reads a rule and splits it into subrules. Errors are *Error.
func Parse(text string) (_ *Rule, err error) {
	if len(text) > maxText {
		return nil, errorAt(text, maxText, "the rule is past the limit of %d KiB; split it", maxText>>10)
	}
	defer func() {
		if cause := recover(); cause != nil {
			fault, ours := cause.(*Error)
			if !ours {
				panic(cause)
			}
			err = fault
		}
	}()
	p := &parser{text: strings.TrimPrefix(text, "\uFEFF")}
	p.rule()
	return &p.Rule, nil
}

// parser unwinds at a fault by a panic, which Parse recovers.
type parser struct {
	Rule
	text               string
	at                 int
	comparisons, depth int
}

func (p *parser) fail(at int, format string, args ...any) {
	panic(errorAt(p.text, at, format, args...))
}

// rest passes over spaces, and returns what is left.
func (p *parser) rest() string {
	rest := strings.TrimLeftFunc(p.text[p.at:], unicode.IsSpace)
	p.at = len(p.text) - len(rest)
	return rest
}

func (p *parser) unexpected(what string) {
	if p.rest() == "" {
		p.fail(len(strings.TrimRightFunc(p.text, unicode.IsSpace)), "expected %s, but the rule ends", what)
	}
	p.fail(p.at, "expected %s, but found %.40q", what, strings.Fields(p.rest())[0])
}

func (p *parser) take(mark string) bool {
	found := strings.HasPrefix(p.rest(), mark)
	if found {
		p.at += len(mark)
	}
	return found
}

// word returns the name that comes next, without taking it.
func (p *parser) word() string {
	rest := p.rest()
	for i, r := range rest {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '-') {
			return rest[:i]
		}
	}
	return rest
}

func (p *parser) keyword(keyword string) bool {
	word := p.word()
	return strings.EqualFold(word, keyword) && p.take(word)
}

func (p *parser) name(what string) string {
	word := p.word()
	if word == "" {
		p.unexpected(what)
	}
	p.at += len(word)
	return word
}

func (p *parser) rule() {
	if !p.keyword("search") {
		p.unexpected(`"search", as in: search Peer p register p`)
	}
	for p.declare(); p.take(","); {
		p.declare()
	}
	if !p.keyword("register") && !p.keyword("select") {
		p.unexpected(`"register" or ","`)
	}
	name := p.name("the variable to register")
	if p.registered = p.variable(name); p.registered < 0 {
		p.fail(p.at-len(name), `expected the variable to register, but %.40q is not declared after "search"; give one that is, such as %s`,
			name, p.variables[0].name)
	}
	p.rest()
	at, next := p.at, `"where"`
	if p.keyword("where") {
		p.where, next = p.any(), `"AND" or "OR"`
	}
	if p.take(";"); p.rest() != "" {
		p.unexpected(next)
	}
	if countAlternatives(p.where) > maxAlternatives {
		p.fail(at, "with its ORs multiplied out, the rule is past the limit of %d alternatives; split it", maxAlternatives)
	}
	for _, comparisons := range alternatives(p.where) {
		b := p.split(comparisons)
		if len(b.core) > maxVariables {
			p.fail(at, "the rule compares more than %d resources with each other, counting those on its paths; simplify it", maxVariables)
		}
		p.branches = append(p.branches, b)
	}
}

var reserved = []string{"search", "register", "select", "where", "and", "or", "contains"}

func (p *parser) declare() {
	class := p.name("a class")
	if strings.HasPrefix(p.text[p.at:], ":") {
		p.fail(p.at, "a class goes by its local name; leave out the prefix")
	}
	name := p.word()
	switch {
	case name == "" || slices.Contains(reserved, strings.ToLower(name)):
		p.unexpected("a variable after the class " + class)
	case p.variable(name) >= 0:
		p.fail(p.at, "the variable %.40q is declared twice", name)
	case len(p.variables) == maxVariables:
		p.fail(p.at, "the rule is past the limit of %d variables", maxVariables)
	}
	p.at += len(name)
	p.variables = append(p.variables, variable{class, name})
}

// variable returns -1 for a name that is not declared.
func (p *parser) variable(name string) int {
	return slices.IndexFunc(p.variables, func(v variable) bool { return v.name == name })
}

func (p *parser) any() *condition {
	return p.series("or", func() *condition { return p.series("and", p.condition) })
}

func (p *parser) series(joint string, part func() *condition) *condition {
	c := &condition{any: joint == "or"}
	for more := true; more; more = p.keyword(joint) {
		if next := part(); next.parts != nil && next.any == c.any {
			c.parts = append(c.parts, next.parts...)
		} else {
			c.parts = append(c.parts, next)
		}
	}
	if len(c.parts) == 1 {
		return c.parts[0]
	}
	return c
}

func (p *parser) condition() *condition {
	if p.take("(") {
		if p.depth++; p.depth > maxNesting {
			p.fail(p.at-1, "the rule is past the limit of %d levels of parentheses", maxNesting)
		}
		inner := p.any()
		if p.depth--; !p.take(")") {
			p.unexpected(`")", "AND" or "OR"`)
		}
		return inner
	}
	at := p.at
	if p.comparisons++; p.comparisons > maxComparisons {
		p.fail(at, "the rule is past the limit of %d comparisons; split it", maxComparisons)
	}
	c := &condition{left: p.operand(), op: p.operator(), right: p.operand()}
	if c.left.variable == constant && c.right.variable == constant {
		p.fail(at, "this compares two constants; one side must be a variable or a path")
	}
	return c
}

func (p *parser) operator() operator {
	if p.keyword(string(contains)) {
		return contains
	}
	for _, op := range []operator{atMost, atLeast, unequal, less, greater, equal} {
		if p.take(string(op)) {
			return op
		}
	}
	p.unexpected("one of = != < <= > >= contains")
	return ""
}

var numeral = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?`)

func (p *parser) operand() operand {
	rest := p.rest()
	if number := numeral.FindString(rest); number != "" {
		p.at += len(number)
		return operand{variable: constant, text: number}
	}
	if strings.HasPrefix(rest, "'") || strings.HasPrefix(rest, `"`) {
		return operand{variable: constant, text: p.quoted(rest[:1])}
	}
	const wanted = "a path, a number or a text in '…'"
	name := p.name(wanted)
	o := operand{variable: p.variable(name)}
	if word := strings.ToLower(name); o.variable < 0 && (word == "true" || word == "false") {
		return operand{variable: constant, text: word}
	} else if o.variable < 0 {
		p.fail(p.at-len(name), `expected %s, but %.40q is not declared after "search"; a text goes in quotes, and a property after its variable, as in %s.%.40s`,
			wanted, name, p.variables[0].name, name)
	}
	for p.take(".") {
		if len(o.path) > 0 && p.take("?") {
			continue
		}
		if len(o.path) == maxPath {
			p.fail(p.at, "the path is past the limit of %d properties", maxPath)
		}
		o.path = append(o.path, p.name("a property"))
		p.take("?")
	}
	return o
}

// quoted takes a doubled quote as one, as SQL does.
func (p *parser) quoted(quote string) string {
	start := p.at
	var pieces []string
	for strings.HasPrefix(p.text[p.at:], quote) {
		piece, _, closed := strings.Cut(p.text[p.at+1:], quote)
		if !closed {
			p.fail(start, "this text has no closing %s; inside a text, write it twice", quote)
		} else if !utf8.ValidString(piece) {
			p.fail(start, "this text is not UTF-8")
		}
		pieces, p.at = append(pieces, piece), p.at+len(piece)+2
	}
	return strings.Join(pieces, quote)
}
