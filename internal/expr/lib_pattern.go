package expr

import (
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

var patternFunctions = map[string]builtin{
	"regex":    {2, 2, regex},
	"regexall": {2, 2, regexAll},
	"replace":  {3, 3, replace},
}

const maxPatternLength = 8 << 10

// pattern is a regular expression whose searches are paid for by the character. Counting the text once would
// not do: finding all matches can read it once per match.
type pattern struct {
	first *regexp.Regexp
	// later is given the character before the place to search from, so that ^ and \b keep their meaning.
	// Its first group is the match.
	later        *regexp.Regexp
	stepsPerRune int
}

func (m *machine) pattern(source string) *pattern {
	if p, ok := m.patterns[source]; ok {
		return p
	}
	if len(source) > maxPatternLength {
		m.fail("the pattern is longer than %d KiB", maxPatternLength>>10)
	}
	m.spend(200 + 20*len(source) + 2000*strings.Count(strings.ToLower(source), `\p`))
	if strings.Contains(source, "(?") {
		m.spend(foldSteps(source))
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	m.check(err)
	size := patternSize(tree)
	m.allocate(size, 1024)
	p := &pattern{stepsPerRune: 1 + size*(4+tree.MaxCap())/24}
	p.first, err = regexp.Compile(source)
	m.check(err)
	const skipOne = `\A(?s:.)(?s:.*?)(`
	if p.later, err = regexp.Compile(skipOne + source + `)`); err != nil {
		p.later, err = regexp.Compile(skipOne + source + `\E)`) // the pattern ends inside \Q
	}
	m.check(err)
	if m.patterns == nil {
		m.patterns = map[string]*pattern{}
	}
	m.patterns[source] = p
	return p
}

// foldSteps is the cost of ignoring case in wide ranges of characters, which the parser goes through one by one.
func foldSteps(source string) int {
	if isASCII(source) && !strings.Contains(source, `\x{`) {
		return 0
	}
	return 200_000 * strings.Count(source, "-")
}

// patternSize estimates the instructions that a pattern compiles to.
func patternSize(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += patternSize(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}

// meter is a text that charges for each character read.
type meter struct {
	m     *machine
	rest  string
	steps int
}

func (r *meter) ReadRune() (rune, int, error) {
	if r.rest == "" {
		return 0, 0, io.EOF
	}
	r.m.spend(r.steps)
	c, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
	return c, size, nil
}

// find returns the offsets of the first match at or after from, and of its groups.
func (p *pattern) find(m *machine, s string, from int) []int {
	m.spend(4 + p.stepsPerRune)
	if from == 0 {
		return p.first.FindReaderSubmatchIndex(&meter{m, s, p.stepsPerRune})
	}
	_, before := utf8.DecodeLastRuneInString(s[:from])
	match := p.later.FindReaderSubmatchIndex(&meter{m, s[from-before:], p.stepsPerRune})
	if match == nil {
		return nil
	}
	for i := range match {
		if match[i] >= 0 {
			match[i] += from - before
		}
	}
	return match[2:]
}

// matches yields what regexp's FindAll would return.
func (p *pattern) matches(m *machine, s string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for from, lastEnd := 0, -1; from <= len(s); {
			match := p.find(m, s, from)
			if match == nil || match[1] != lastEnd && !yield(match) {
				return
			}
			if lastEnd = match[1]; lastEnd > from {
				from = lastEnd
			} else {
				_, size := utf8.DecodeRuneInString(s[from:])
				from += max(size, 1)
			}
		}
	}
}

// captures returns the matched text, or the list of the groups, or an object if they have names.
func (p *pattern) captures(m *machine, s string, match []int) val {
	names := p.first.SubexpNames()[1:]
	if len(names) == 0 {
		return s[match[0]:match[1]]
	}
	groups := m.newList(len(names))
	var named []member
	for i, name := range names {
		var group val
		if start := match[2*i+2]; start >= 0 {
			group = s[start:match[2*i+3]]
		}
		if groups = append(groups, group); name != "" {
			m.allocate(1, memberBytes)
			named = append(named, member{name, group})
		}
	}
	if named == nil {
		return groups
	}
	if slices.Contains(names, "") {
		m.fail("a pattern cannot mix named and unnamed groups")
	}
	return m.newObject(named)
}

func regex(m *machine, args list) val {
	p, s := m.pattern(m.string(args[0])), m.string(args[1])
	match := p.find(m, s, 0)
	if match == nil {
		m.fail("the pattern does not match %s", quoted(s))
	}
	return p.captures(m, s, match)
}

func regexAll(m *machine, args list) val {
	p, s := m.pattern(m.string(args[0])), m.string(args[1])
	all := list{}
	for match := range p.matches(m, s) {
		m.allocate(1, elementBytes)
		all = append(all, p.captures(m, s, match))
	}
	return all
}

// replace takes a search text between slashes as a pattern.
func replace(m *machine, args list) val {
	s, search, replacement := m.string(args[0]), m.string(args[1]), m.string(args[2])
	if len(search) < 2 || search[0] != '/' || search[len(search)-1] != '/' {
		return m.replaceAll(s, search, replacement)
	}
	p, references := m.pattern(search[1:len(search)-1]), strings.Count(replacement, "$")
	m.allocate(len(s), 2)
	var out []byte
	end := 0
	for match := range p.matches(m, s) {
		m.spend(references)
		m.allocate(len(replacement), 2)
		m.allocate(references, 2*(match[1]-match[0]))
		out = p.first.ExpandString(append(out, s[end:match[0]]...), replacement, s, match)
		end = match[1]
	}
	return string(append(out, s[end:]...))
}
