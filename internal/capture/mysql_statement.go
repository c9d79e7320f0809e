package capture

import (
	"slices"
	"strings"
)

// statement is what remains to be read of one from the binlog. The server has run it, so it is well formed.
type statement struct{ tokens []token }

type token struct {
	text  string
	quote byte // that it stood in, or 0
}

func (t token) is(word string) bool { return t.quote == 0 && strings.EqualFold(t.text, word) }

// maxTokens is far more than any statement that defines a table has.
const maxTokens = 1 << 18

func scan(text string) *statement {
	s := &statement{}
	for text != "" && len(s.tokens) < maxTokens {
		switch c := text[0]; {
		case c <= ' ':
			text = text[1:]
		case strings.HasPrefix(text, "/*!"), strings.HasPrefix(text, "/*M!"): // the server runs what these hold
			_, text, _ = strings.Cut(text, "!")
			text = strings.TrimLeft(text, "0123456789")
		case strings.HasPrefix(text, "*/"):
			text = text[2:]
		case strings.HasPrefix(text, "/*"):
			_, text, _ = strings.Cut(text[2:], "*/")
		case c == '#', len(text) > 2 && text[:2] == "--" && text[2] <= ' ':
			_, text, _ = strings.Cut(text, "\n")
		case c == '`' || c == '\'' || c == '"':
			var quoted token
			quoted, text = unquote(text)
			s.tokens = append(s.tokens, quoted)
		default:
			end := max(1, len(text)-len(strings.TrimLeftFunc(text, inWord)))
			s.tokens, text = append(s.tokens, token{text: text[:end]}), text[end:]
		}
	}
	return s
}

func inWord(r rune) bool {
	return r == '_' || r == '$' || r >= 0x80 || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z'
}

func unquote(text string) (_ token, rest string) {
	quote, i := text[0], 1
	var out []byte
	for ; i < len(text); i++ {
		c, last := text[i], i == len(text)-1
		switch {
		case c == quote && (last || text[i+1] != quote):
			return token{string(out), quote}, text[i+1:]
		case c == quote:
			i++
		case c == '\\' && quote != '`' && !last:
			i++
			if c = text[i]; strings.IndexByte("0bnrtZ", c) >= 0 {
				c = "\x00\b\n\r\t\x1a"[strings.IndexByte("0bnrtZ", c)]
			}
		}
		out = append(out, c)
	}
	return token{string(out), quote}, ""
}

func (s *statement) next() (t token) {
	if len(s.tokens) > 0 {
		t, s.tokens = s.tokens[0], s.tokens[1:]
	}
	return t
}

// accept reads the words, if all of them come next.
func (s *statement) accept(words ...string) bool {
	if len(s.tokens) < len(words) || !slices.EqualFunc(s.tokens[:len(words)], words, token.is) {
		return false
	}
	s.tokens = s.tokens[len(words):]
	return true
}

// at reports whether one of the words comes next.
func (s *statement) at(words ...string) bool {
	return len(s.tokens) > 0 && slices.ContainsFunc(words, s.tokens[0].is)
}

func (s *statement) skip(words ...string) {
	for s.at(words...) {
		s.next()
	}
}

// skipPast reads up to and including a word, and reports whether there was one.
func (s *statement) skipPast(word string) bool {
	for len(s.tokens) > 0 {
		if s.next().is(word) {
			return true
		}
	}
	return false
}

// tableName reads NAME or SCHEMA.NAME. Text in single quotes is no name.
func (s *statement) tableName(schema string) (_, name string) {
	first := s.next()
	switch {
	case first.quote == '\'':
		return "", ""
	case s.accept("."):
		return first.text, s.next().text
	}
	return schema, first.text
}

// list reads items between commas, up to the end or to the parenthesis that closes the list.
func (s *statement) list() []*statement {
	items := []*statement{{}}
	for depth := 0; len(s.tokens) > 0; {
		t := s.next()
		switch {
		case t.is(")") && depth == 0:
			return items
		case t.is(",") && depth == 0:
			items = append(items, &statement{})
			continue
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		}
		last := items[len(items)-1]
		last.tokens = append(last.tokens, t)
	}
	return items
}
