package value

import "bytes"

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// first returns the byte that tells the type of v.
func first(v []byte) byte {
	for _, c := range v {
		if !isSpace(c) {
			return c
		}
	}
	return 'n'
}

// skipGap returns the position of the next token at or after i, passing white space and separators.
func skipGap(v []byte, i int) int {
	for i < len(v) && (v[i] == ',' || v[i] == ':' || isSpace(v[i])) {
		i++
	}
	return i
}

// endOfString returns the position after the string that opens at i.
func endOfString(v []byte, i int) int {
	for i++; ; i++ {
		n := bytes.IndexByte(v[i:], '"')
		if n < 0 {
			return len(v)
		}
		i += n
		escaped := false
		for j := i - 1; v[j] == '\\'; j-- {
			escaped = !escaped
		}
		if !escaped {
			return i + 1
		}
	}
}

// endOfValue returns the position after the value that starts at i. It is always past i.
func endOfValue(v []byte, i int) int {
	switch v[i] {
	case '"':
		return endOfString(v, i)
	case '[', '{':
		end, _ := endOfNest(v, i, len(v))
		return end
	}
	for i++; i < len(v); i++ {
		if c := v[i]; c == ',' || c == ']' || c == '}' || isSpace(c) {
			break
		}
	}
	return i
}

// endOfNest returns the position after the list or object that opens at i; false if it nests deeper than limit.
func endOfNest(v []byte, i, limit int) (int, bool) {
	for depth := 0; i < len(v); i++ {
		switch v[i] {
		case '"':
			i = endOfString(v, i) - 1
		case '[', '{':
			if depth++; depth > limit {
				return i, false
			}
		case ']', '}':
			if depth--; depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(v), true
}

func tooDeep(v []byte) bool {
	if c := first(v); c != '[' && c != '{' {
		return false
	}
	_, ok := endOfNest(v, 0, MaxDepth)
	return !ok
}

// cursor walks the direct children of a list or object; those of an object are keys and values in turn.
type cursor struct {
	text []byte
	at   int
}

// enter returns a cursor inside v, if v opens with that bracket.
func enter(v []byte, bracket byte) (cursor, bool) {
	if first(v) != bracket {
		return cursor{}, false
	}
	return cursor{v, skipGap(v, 0) + 1}, true
}

// next returns the next child, or nil at the end. Its capacity is clipped, so that an append cannot reach the parent.
func (c *cursor) next() []byte {
	start := skipGap(c.text, c.at)
	if start >= len(c.text) || c.text[start] == ']' || c.text[start] == '}' {
		return nil
	}
	c.at = endOfValue(c.text, start)
	return c.text[start:c.at:c.at]
}

// nextMember returns the next quoted key and its value, or nils at the end.
func (c *cursor) nextMember() (key, v []byte) {
	key, v = c.next(), c.next()
	if len(key) < 2 || v == nil {
		return nil, nil
	}
	return key, v
}
