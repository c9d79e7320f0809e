package value

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// Digest returns a hash that is equal for values that differ only in the order of keys, white space, escapes
// or the spelling of numbers.
func Digest(v json.RawMessage) string {
	c := cursor{text: orNull(v)}
	sum := sha256.Sum256(c.appendCanonical(nil))
	return hex.EncodeToString(sum[:])
}

// appendCanonical consumes one value, reading each byte once however deep it lies.
func (c *cursor) appendCanonical(out []byte) []byte {
	c.at = skipGap(c.text, c.at)
	switch first(c.text[c.at:]) {
	case '[':
		out = append(out, '[')
		for c.at++; !c.leave(); {
			out = append(c.appendCanonical(out), ',')
		}
		return append(out, ']')
	case '{':
		return c.appendCanonicalObject(out)
	case '"':
		text, _ := Text(c.next())
		return AppendString(out, text)
	case 't', 'f', 'n':
		return append(out, c.next()...)
	}
	return appendCanonicalNumber(out, c.next())
}

func (c *cursor) appendCanonicalObject(out []byte) []byte {
	members := map[string][]byte{}
	for c.at++; !c.leave(); {
		key, _ := Text(c.next())
		members[key] = c.appendCanonical(nil)
	}
	// A hash stands for the members, so that enclosing objects do not copy them again.
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(members)) {
		hash.Write(String(key))
		hash.Write(append(members[key], ','))
	}
	return hash.Sum(append(out, '{'))
}

// leave consumes the end of the current list or object, if that is what comes next.
func (c *cursor) leave() bool {
	c.at = skipGap(c.text, c.at)
	if c.at == len(c.text) {
		return true
	}
	if c.text[c.at] != ']' && c.text[c.at] != '}' {
		return false
	}
	c.at++
	return true
}

// appendCanonicalNumber writes significant digits and an exponent, without ever expanding the number.
func appendCanonicalNumber(out, number []byte) []byte {
	mantissa, exponent := number, int64(0)
	if e := bytes.IndexAny(number, "eE"); e >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(string(number[e+1:]), 10, 62); err != nil {
			return append(append(out, '~'), number...) // too long to shift: such numbers compare as spelt
		}
		mantissa = number[:e]
	}
	mantissa, negative := bytes.CutPrefix(mantissa, []byte("-"))
	whole, fraction, _ := bytes.Cut(mantissa, []byte("."))
	digits := bytes.TrimLeft(slices.Concat(whole, fraction), "0")
	significant := bytes.TrimRight(digits, "0")
	if len(significant) == 0 {
		return append(out, '0')
	}
	if negative {
		out = append(out, '-')
	}
	out = append(append(out, significant...), 'e')
	return strconv.AppendInt(out, exponent+int64(len(digits)-len(significant)-len(fraction)), 10)
}
