package data

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/value"
)

// What follows is the part of the mapping to JSON that all drivers share.

func appendText(out, text []byte) []byte { return value.AppendString(out, string(text)) }

// appendNumber keeps every digit. What JSON has no number for, such as NaN, becomes a string.
func appendNumber(out, text []byte) []byte {
	for len(text) > 1 && text[0] == '0' && isDigit(text[1]) { // MySQL's ZEROFILL
		text = text[1:]
	}
	if len(text) == 0 || !isDigit(text[len(text)-1]) {
		return appendText(out, text)
	}
	return append(out, text...)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// appendFloat writes the shortest text that reads back as the same number, as PostgreSQL does.
func appendFloat(out []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(out, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(out, `"-Infinity"`...)
	case size != 0 && (size < 1e-4 || size >= 1e15):
		return strconv.AppendFloat(out, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(out, f, 'f', -1, bits)
}

func appendBinary(out, raw []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(out, '"'), raw), '"')
}

// appendJSON falls back on a string for text that is no value, or is past the limits of one.
func appendJSON(out, text []byte) []byte {
	parsed, err := value.Parse(text)
	if err != nil {
		return appendText(out, text)
	}
	return append(out, parsed...)
}

// appendDateTime turns "2024-05-01 09:30:00.500" into "2024-05-01T09:30:00.5", and adds a suffix.
func appendDateTime(out, text []byte, suffix string) []byte {
	return value.AppendString(out, string(bytes.Replace(trimFraction(text), []byte(" "), []byte("T"), 1))+suffix)
}

func trimFraction(text []byte) []byte {
	if !bytes.Contains(text, []byte(".")) {
		return text
	}
	return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
}

// scalar returns an argument as nil, a bool, an int64 or a string. The string has the digits of any other number,
// or the JSON of a list or an object.
func scalar(arg json.RawMessage) any {
	if text, ok := value.Text(arg); ok {
		return text
	}
	if value.IsNull(arg) {
		return nil
	}
	text := string(arg)
	if text == "true" || text == "false" {
		return text == "true"
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	return text
}

func checkArgs(wanted, given int) error {
	if wanted != given {
		return refusal(stateBadArgs, "the statement has %d placeholders, and args has %d values", wanted, given)
	}
	return nil
}
