package query

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var null = []byte("null")

// Null returns a row of NULLs.
func Null(width int) Row {
	row := make(Row, width)
	for i := range row {
		row[i] = null
	}
	return row
}

// A domain is how two values are compared. Where those of two columns differ, the later one here counts.
type domain int

const (
	texts domain = iota
	paddedTexts
	uuids
	numbers
	instants
)

// domainOf takes the name of a type in PostgreSQL or MySQL.
func domainOf(columnType string) domain {
	switch strings.TrimSuffix(columnType, " unsigned") {
	case "bpchar", "char":
		return paddedTexts
	case "uuid":
		return uuids
	case "bool", "boolean", "int2", "int4", "int8", "oid", "numeric", "float4", "float8",
		"tinyint", "smallint", "mediumint", "int", "integer", "bigint", "decimal", "float", "double", "year":
		return numbers
	case "date", "timestamp", "timestamptz", "datetime":
		return instants
	}
	return texts
}

// datum is a value in a domain.
type datum struct {
	beyond int      // where it is in the order of -Infinity, all finite values (0), Infinity and NaN
	number *big.Rat // also of an instant, in seconds
	text   string
}

func (a datum) compare(b datum) int {
	if a.number != nil && b.number != nil {
		return a.number.Cmp(b.number)
	}
	return cmp.Or(cmp.Compare(a.beyond, b.beyond), strings.Compare(a.text, b.text))
}

var (
	// numeral bounds the exponent, whose digits would all be worked out.
	numeral = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)
	beyond  = map[string]int{"-infinity": -1, "infinity": 1, "nan": 2}
	layouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04:05Z07", "2006-01-02T15:04"}
)

// read reports false for NULL, and for what is no value of the domain.
func (d domain) read(value []byte) (datum, bool) {
	if bytes.Equal(value, null) {
		return datum{}, false
	}
	text := textOf(value)
	switch d {
	case texts:
		return datum{text: text}, true
	case paddedTexts:
		return datum{text: strings.TrimRight(text, " ")}, true
	case uuids:
		return datum{text: strings.ToLower(text)}, true
	case numbers:
		if number := numberOf(strings.TrimSpace(text)); number != nil {
			return datum{number: number}, true
		}
	case instants:
		for _, layout := range layouts {
			if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
				seconds := big.NewRat(int64(at.Nanosecond()), int64(time.Second))
				return datum{number: seconds.Add(seconds, big.NewRat(at.Unix(), 1))}, true
			}
		}
	}
	place, found := beyond[strings.ToLower(text)]
	return datum{beyond: place}, found
}

func numberOf(text string) *big.Rat {
	switch {
	case text == "true": // MySQL's booleans are 1 and 0
		return big.NewRat(1, 1)
	case text == "false":
		return new(big.Rat)
	case !numeral.MatchString(text):
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

// canonical returns bytes that are the same for exactly the equal values.
func (d domain) canonical(value []byte) ([]byte, bool) {
	if d == numbers && isNatural(value) {
		return value, true
	}
	switch v, ok := d.read(value); {
	case v.number != nil:
		return []byte(v.number.RatString()), true
	case v.beyond != 0:
		return []byte{byte(v.beyond)}, true
	default:
		return []byte(v.text), ok
	}
}

func isNatural(value []byte) bool {
	for _, digit := range value {
		if digit < '0' || digit > '9' {
			return false
		}
	}
	return true
}

// textOf returns the content of a JSON string, and any other value as it is written.
func textOf(value []byte) (text string) {
	switch {
	case len(value) < 2 || value[0] != '"':
		return string(value)
	case bytes.IndexByte(value, '\\') < 0:
		return string(value[1 : len(value)-1])
	}
	_ = json.Unmarshal(value, &text) // it is a string
	return text
}
