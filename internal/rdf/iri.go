package rdf

import (
	"regexp"
	"strings"
)

// iriParts splits a reference into scheme, authority, path, query and fragment, each with its delimiter.
var iriParts = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]*:)?(//[^/?#]*)?([^?#]*)(\?[^#]*)?(#.*)?$`)

func absolute(reference string) bool {
	for i, c := range []byte(reference) {
		if !isLetter(c) && (i == 0 || !isDigit(c) && !strings.Contains("+.-", string(c))) {
			return c == ':' && i > 0
		}
	}
	return false
}

// resolve follows RFC 3986. Package url would also escape, which makes another IRI.
func resolve(base, reference string) string {
	if absolute(reference) {
		return reference
	}
	b, r := iriParts.FindStringSubmatch(base), iriParts.FindStringSubmatch(reference)
	authority, path, query := b[2], r[3], r[4]
	switch {
	case r[2] != "":
		authority = r[2]
	case path == "":
		if query == "" {
			query = b[4]
		}
		return b[1] + authority + b[3] + query + r[5]
	case path[0] == '/':
	case authority != "" && b[3] == "":
		path = "/" + path
	default:
		path = b[3][:strings.LastIndexByte(b[3], '/')+1] + path
	}
	return b[1] + authority + withoutDots(path) + query + r[5]
}

func withoutDots(path string) string {
	segments := strings.Split(path, "/")
	var kept []string
	for i, segment := range segments {
		if segment == ".." && (len(kept) > 1 || len(kept) == 1 && kept[0] != "") {
			kept = kept[:len(kept)-1]
		}
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
		} else if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return strings.Join(kept, "/")
}

// localName is what rules call a class or a property.
func localName(iri string) string {
	iri = strings.TrimRight(iri, "/#:")
	if at := strings.LastIndexAny(iri, "#/"); at >= 0 {
		return iri[at+1:]
	}
	return iri[strings.LastIndexByte(iri, ':')+1:]
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }

// isNameStart is the grammars' PN_CHARS_BASE.
func isNameStart(r rune) bool {
	if r < 0x80 {
		return r > 0 && isLetter(byte(r))
	}
	for _, span := range [][2]rune{
		{0xC0, 0xD6}, {0xD8, 0xF6}, {0xF8, 0x2FF}, {0x370, 0x37D}, {0x37F, 0x1FFF}, {0x200C, 0x200D},
		{0x2070, 0x218F}, {0x2C00, 0x2FEF}, {0x3001, 0xD7FF}, {0xF900, 0xFDCF}, {0xFDF0, 0xFFFD}, {0x10000, 0xEFFFF},
	} {
		if span[0] <= r && r <= span[1] {
			return true
		}
	}
	return false
}

// isLabelStart is what a local name or a blank node's label may begin with.
func isLabelStart(r rune) bool { return isNameStart(r) || r == '_' || '0' <= r && r <= '9' }

// isNamePart is the grammars' PN_CHARS.
func isNamePart(r rune) bool {
	return isLabelStart(r) || r == '-' || r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}
