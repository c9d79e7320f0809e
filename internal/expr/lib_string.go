package expr

import (
	"path"
	"strings"

	"github.com/zclconf/go-cty/cty/function/stdlib"
)

var stringFunctions = map[string]builtin{
	"upper":       rewrite(strings.ToUpper),
	"lower":       rewrite(strings.ToLower),
	"trimspace":   rewrite(strings.TrimSpace),
	"chomp":       rewrite(func(s string) string { return strings.TrimRight(s, "\r\n") }),
	"title":       viaCty(stdlib.TitleFunc),
	"strrev":      viaCty(stdlib.ReverseFunc),
	"substr":      viaCty(stdlib.SubstrFunc),
	"trimprefix":  ofTwoStrings(strings.TrimPrefix),
	"trimsuffix":  ofTwoStrings(strings.TrimSuffix),
	"startswith":  ofTwoStrings(strings.HasPrefix),
	"endswith":    ofTwoStrings(strings.HasSuffix),
	"strcontains": {2, 2, func(m *machine, a list) val { return m.count(m.string(a[0]), m.string(a[1])) > 0 }},
	"trim":        {2, 2, trim},
	"split":       {2, 2, split},
	"join":        {2, many, func(m *machine, a list) val { return m.join(m.string(a[0]), m.concat(a[1:])) }},
	"indent":      {2, 2, indent},
	"basename":    rewrite(path.Base),
	"dirname":     rewrite(path.Dir),
}

// rewrite offers a function that passes over a string once, and makes it three times as long at most.
func rewrite(f func(string) string) builtin {
	return builtin{1, 1, func(m *machine, args list) val {
		s := m.string(args[0])
		m.spend(len(s) / 8)
		m.allocate(len(s), 1)
		result := f(s)
		m.allocate(max(0, len(result)-len(s)), 1)
		return result
	}}
}

func ofTwoStrings[T any](f func(a, b string) T) builtin {
	return builtin{2, 2, func(m *machine, args list) val { return f(m.string(args[0]), m.string(args[1])) }}
}

// count returns how often part occurs in s, and pays for searching twice.
func (m *machine) count(s, part string) int {
	m.spend(len(s) / 32 * (1 + len(part)/1024))
	return strings.Count(s, part)
}

func trim(m *machine, args list) val {
	s, cutset := m.string(args[0]), m.string(args[1])
	m.spend(len(s) / 16)
	if isASCII(cutset) {
		return strings.Trim(s, cutset)
	}
	return strings.TrimFunc(s, func(r rune) bool {
		m.read(len(cutset))
		return strings.ContainsRune(cutset, r)
	})
}

func split(m *machine, args list) val {
	separator, s := m.string(args[0]), m.string(args[1])
	parts := m.newList(m.count(s, separator) + 1)
	for part := range strings.SplitSeq(s, separator) {
		parts = append(parts, part)
	}
	return parts
}

func (m *machine) join(separator string, parts list) string {
	m.allocate(len(parts), 16)
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = m.string(part)
	}
	return m.joinStrings(separator, texts)
}

func (m *machine) joinStrings(separator string, texts []string) string {
	size := 0
	for _, text := range texts {
		size = min(size+len(text), maxBytes+1)
	}
	m.allocate(size, 1)
	m.allocate(max(0, len(texts)-1), len(separator))
	return strings.Join(texts, separator)
}

func (m *machine) replaceAll(s, old, replacement string) string {
	count := m.count(s, old)
	m.spend(count / 2)
	m.allocate(count, len(replacement))
	m.allocate(len(s), 1)
	return strings.ReplaceAll(s, old, replacement)
}

func indent(m *machine, args list) val {
	spaces := m.int(args[0])
	if spaces < 0 {
		m.fail("the number of spaces must not be negative")
	}
	m.allocate(spaces, 2)
	return m.replaceAll(m.string(args[1]), "\n", "\n"+strings.Repeat(" ", spaces))
}

// countCharacters counts as people do: a letter with its accents is one.
func (m *machine) countCharacters(s string) val {
	if m.read(len(s)); isASCII(s) {
		return int64(len(s) - strings.Count(s, "\r\n"))
	}
	return m.callCty(stdlib.StrlenFunc, list{s})
}
