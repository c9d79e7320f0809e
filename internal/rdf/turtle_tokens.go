package rdf

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// end stands for the character after the last.
const end = -1

func (t *turtle) peek() rune {
	if t.at == len(t.text) {
		return end
	}
	r, _ := utf8.DecodeRuneInString(t.text[t.at:])
	return r
}

// next passes over spaces and comments, and peeks.
func (t *turtle) next() rune {
	for comment := false; t.at < len(t.text); t.at++ {
		switch c := t.text[t.at]; {
		case c == '\n' || c == '\r':
			comment = false
		case c == '#':
			comment = true
		case !comment && c != ' ' && c != '\t':
			return t.peek()
		}
	}
	return end
}

func (t *turtle) take(mark rune) bool {
	if t.next() != mark {
		return false
	}
	t.at++
	return true
}

func (t *turtle) expect(mark rune, what string) {
	if !t.take(mark) {
		t.unexpected(what)
	}
}

func (t *turtle) unexpected(what string) {
	found := t.text[t.at:]
	if found == "" {
		t.fail(len(strings.TrimRightFunc(t.text, unicode.IsSpace)), "expected %s, but the document ends", what)
	}
	if space := strings.IndexFunc(found, unicode.IsSpace); space > 0 {
		found = found[:space]
	}
	t.fail(t.at, "expected %s, but found %.40q", what, found)
}

// word reads a name, which has no dot at its end. It may be empty.
func (t *turtle) word(first func(rune) bool) string {
	start, stop := t.at, t.at
	for i, r := range t.text[start:] {
		if i == 0 && !first(r) || r != '.' && !isNamePart(r) {
			break
		} else if r != '.' {
			stop = start + i + utf8.RuneLen(r)
		}
	}
	t.at = stop
	return t.text[start:stop]
}

func exactly(a, b string) bool { return a == b }

// keyword takes a word that is not a prefix.
func (t *turtle) keyword(word string, same func(a, b string) bool) bool {
	at := t.at
	if same(t.word(isNameStart), word) && t.peek() != ':' {
		return true
	}
	t.at = at
	return false
}

func (t *turtle) directive(word string) bool {
	rest, found := strings.CutPrefix(t.text[t.at:], word)
	if found = found && (rest == "" || !isLetter(rest[0])); found {
		t.at += len(word)
	}
	return found
}

// local reads what follows a prefix.
func (t *turtle) local() string {
	var name []byte
	for start, stop, length := t.at, t.at, 0; ; {
		r, rest := t.peek(), t.text[t.at:]
		switch {
		case r == '\\' && len(rest) > 1 && strings.IndexByte(`_~.-!$&'()*+,;=/?#@%`, rest[1]) >= 0:
			name, t.at = append(name, rest[1]), t.at+2
		case r == '%' && len(rest) > 2 && isHex(rest[1]) && isHex(rest[2]):
			name, t.at = append(name, rest[:3]...), t.at+3
		case r == ':' || isLabelStart(r) || t.at > start && (r == '.' || isNamePart(r)):
			name, t.at = utf8.AppendRune(name, r), t.at+utf8.RuneLen(r)
		default:
			t.at = stop
			return string(name[:length])
		}
		if r != '.' {
			stop, length = t.at, len(name)
		}
	}
}

func (t *turtle) blankLabel() string {
	at := t.at
	if strings.HasPrefix(t.text[at:], "_:") {
		t.at += 2
		if label := t.word(isLabelStart); label != "" {
			return t.name(at, t.scope+label)
		}
	}
	t.at = at
	t.unexpected("a blank node such as _:b1")
	return ""
}

func (t *turtle) iriRef() string {
	t.expect('<', "an IRI in <…>")
	start := t.at - 1
	var text []byte
	for r := t.peek(); r != '>'; r = t.peek() {
		at := t.at
		switch r {
		case end, '\n':
			t.fail(start, `this IRI has no closing ">"`)
		case '\\':
			r = t.codePoint()
		default:
			t.at += utf8.RuneLen(r)
		}
		if r <= ' ' || strings.ContainsRune("<>\"{}|^`\\", r) {
			t.fail(at, "an IRI cannot hold %q; write %%%02X", r, r)
		}
		text = utf8.AppendRune(text, r)
	}
	t.at++
	if t.base == "" && !absolute(string(text)) {
		t.fail(start, "N-Triples has only absolute IRIs; if this is Turtle, end the name with .ttl")
	}
	return t.name(start, resolve(t.base, t.name(start, string(text))))
}

// codePoint reads \uXXXX or \UXXXXXXXX.
func (t *turtle) codePoint() rune {
	rest, digits := t.text[t.at:], 0
	if strings.HasPrefix(rest, `\u`) {
		digits = 4
	} else if strings.HasPrefix(rest, `\U`) {
		digits = 8
	}
	if digits > 0 && len(rest) >= 2+digits {
		if code, err := strconv.ParseUint(rest[2:2+digits], 16, 31); err == nil && utf8.ValidRune(rune(code)) {
			t.at += 2 + digits
			return rune(code)
		}
	}
	t.fail(t.at, `%.*s is not an escape that is allowed here; in a string, write \\ for a backslash`, 2+digits, rest)
	return end
}

func (t *turtle) quoted() string {
	start := t.at
	quote := t.text[start : start+1]
	if long := strings.Repeat(quote, 3); strings.HasPrefix(t.text[start:], long) {
		quote = long
	}
	var text []byte
	for t.at += len(quote); !strings.HasPrefix(t.text[t.at:], quote); {
		switch rest := t.text[t.at:]; {
		case rest == "" || len(quote) == 1 && (rest[0] == '\n' || rest[0] == '\r'):
			t.fail(start, "this string has no closing %s", quote)
		case rest[0] != '\\':
			text, t.at = append(text, rest[0]), t.at+1
		case len(rest) > 1 && strings.IndexByte(escapes, rest[1]) >= 0:
			text, t.at = append(text, escaped[strings.IndexByte(escapes, rest[1])]), t.at+2
		default:
			text = utf8.AppendRune(text, t.codePoint())
		}
	}
	t.at += len(quote)
	return string(text)
}

const escapes, escaped = `tbnrf"'\`, "\t\b\n\r\f\"'\\"

var (
	languageTag = regexp.MustCompile(`^@[a-zA-Z]+(-[a-zA-Z0-9]+)*`)
	numeral     = regexp.MustCompile(`^[+-]?((\d+\.?\d*|\.\d+)[eE][+-]?\d+|\d*\.\d+|\d+)`)
)

func (t *turtle) match(token *regexp.Regexp, what string) string {
	text := token.FindString(t.text[t.at:])
	if text == "" {
		t.unexpected(what)
	}
	t.at += len(text)
	return text
}

func (t *turtle) language() string { return t.match(languageTag, "a language such as @en")[1:] }

func (t *turtle) number() term {
	value := term{text: t.match(numeral, "a value"), literal: true, datatype: nsXSD + "integer"}
	if strings.ContainsAny(value.text, "eE") {
		value.datatype = nsXSD + "double"
	} else if strings.Contains(value.text, ".") {
		value.datatype = nsXSD + "decimal"
	}
	return value
}
