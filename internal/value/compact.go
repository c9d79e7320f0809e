package value

import "bytes"

// isCompact reports whether text is one JSON value with no white space, within MaxDepth. That is what
// most programs write, and this is several times quicker than encoding/json. It does not check UTF-8.
func isCompact(text []byte) bool { return skipValue(text, 0, MaxDepth) == len(text) }

// invalid is the position that the functions below return for a mistake.
const invalid = -1

func byteAt(text []byte, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

func skipValue(text []byte, i, depth int) int {
	switch c := byteAt(text, i); c {
	case '"':
		return skipString(text, i)
	case '[', '{':
		return skipNest(text, i, depth)
	case 't', 'f', 'n':
		for _, word := range [...]string{"true", "false", "null"} {
			if word[0] == c && bytes.HasPrefix(text[i:], []byte(word)) {
				return i + len(word)
			}
		}
		return invalid
	}
	return skipNumber(text, i)
}

func skipNest(text []byte, i, depth int) int {
	closing := text[i] + 2 // for both kinds of bracket
	if depth == 0 {
		return invalid
	}
	if byteAt(text, i+1) == closing {
		return i + 2
	}
	for {
		if i++; closing == '}' {
			if i = skipString(text, i); byteAt(text, i) != ':' {
				return invalid
			}
			i++
		}
		switch i = skipValue(text, i, depth-1); byteAt(text, i) {
		case closing:
			return i + 1
		case ',':
		default:
			return invalid
		}
	}
}

func skipString(text []byte, i int) int {
	if byteAt(text, i) != '"' {
		return invalid
	}
	for i++; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			return i + 1
		case c < ' ':
			return invalid
		case c != '\\':
		case byteAt(text, i+1) == 'u':
			if i += 5; i >= len(text) || len(bytes.Trim(text[i-3:i+1], "0123456789abcdefABCDEF")) > 0 {
				return invalid
			}
		default:
			if i++; bytes.IndexByte([]byte(`"\/bfnrt`), byteAt(text, i)) < 0 {
				return invalid
			}
		}
	}
	return invalid
}

func skipNumber(text []byte, i int) int {
	if byteAt(text, i) == '-' {
		i++
	}
	if byteAt(text, i) == '0' {
		i++
	} else {
		i = skipDigits(text, i)
	}
	if byteAt(text, i) == '.' {
		i = skipDigits(text, i+1)
	}
	if byteAt(text, i)|0x20 == 'e' {
		if i++; byteAt(text, i) == '+' || byteAt(text, i) == '-' {
			i++
		}
		i = skipDigits(text, i)
	}
	return i
}

func skipDigits(text []byte, from int) int {
	i := from
	for byteAt(text, i)-'0' <= 9 {
		i++
	}
	if i == from {
		return invalid
	}
	return i
}
