package data

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/value"
)

// The OIDs of PostgreSQL's types, which are the same on every server.
const (
	oidBool, oidBytea                  = 16, 17
	oidInt8, oidInt2, oidInt4, oidOID  = 20, 21, 23, 26
	oidText, oidJSON, oidJSONB         = 25, 114, 3802
	oidFloat4, oidFloat8, oidNumeric   = 700, 701, 1700
	oidTimestamp, oidTimestampWithZone = 1114, 1184
)

// elementOIDs has, for the arrays of built-in types, a type whose values are written like their elements.
var elementOIDs = map[uint32]uint32{
	1000: oidBool, 1001: oidBytea, 1005: oidInt2, 1007: oidInt4, 1016: oidInt8, 1028: oidOID, 1021: oidFloat4, 1022: oidFloat8,
	1231: oidNumeric, 199: oidJSON, 3807: oidJSONB, 1115: oidTimestamp, 1185: oidTimestampWithZone,
	// name, text, char, varchar, inet, date, time, interval, uuid
	1003: oidText, 1009: oidText, 1014: oidText, 1015: oidText, 1041: oidText, 1182: oidText, 1183: oidText, 1187: oidText, 2951: oidText,
}

// AppendPostgres appends the JSON of a value in PostgreSQL's text format, from a session with PostgresConfig.
// Nil is NULL. The OID of a domain must be resolved to that of its base type first.
func AppendPostgres(out []byte, oid uint32, text []byte) []byte {
	if text == nil {
		return append(out, value.Null...)
	}
	switch oid {
	case oidBool:
		if string(text) == "t" {
			return append(out, "true"...)
		}
		return append(out, "false"...)
	case oidInt2, oidInt4, oidInt8, oidOID, oidFloat4, oidFloat8, oidNumeric:
		return appendNumber(out, text)
	case oidJSON, oidJSONB:
		return appendJSON(out, text)
	case oidBytea:
		if raw, err := hex.AppendDecode(nil, bytes.TrimPrefix(text, []byte(`\x`))); err == nil {
			return appendBinary(out, raw)
		}
	case oidTimestamp:
		return appendDateTime(out, text, "")
	case oidTimestampWithZone:
		for _, zone := range []string{"-07", "-07:00", "-07:00:00"} {
			if t, err := time.Parse(time.DateTime+zone, string(text)); err == nil {
				return value.AppendString(out, t.UTC().Format(time.RFC3339Nano))
			}
		}
	}
	if element, isArray := elementOIDs[oid]; isArray {
		return appendArray(out, element, text)
	}
	return appendText(out, text)
}

// appendArray reads such as {{1,NULL},{"a \"b\"",c}}, perhaps after its bounds.
func appendArray(out []byte, oid uint32, text []byte) []byte {
	for i := max(0, bytes.IndexByte(text, '{')); i < len(text); i++ {
		switch text[i] {
		case '{':
			out = append(out, '[')
		case '}':
			out = append(out, ']')
		case ',':
			out = append(out, ',')
		case '"':
			element := []byte{}
			for i++; i < len(text)-1 && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
				element = append(element, text[i])
			}
			out = AppendPostgres(out, oid, element)
		default:
			element := text[i : i+max(1, bytes.IndexAny(text[i:], ",}"))]
			if i += len(element) - 1; string(element) == "NULL" {
				element = nil
			}
			out = AppendPostgres(out, oid, element)
		}
	}
	return out
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// postgresArg is the reverse of AppendPostgres, so that a value which was read can be written.
func postgresArg(oid uint32, arg json.RawMessage) ([]byte, error) {
	text, isText := value.Text(arg)
	element, isArray := elementOIDs[oid]
	switch {
	case value.IsNull(arg):
		return nil, nil
	case isText && oid == oidBytea:
		raw, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, refusal(stateBadValue, "an argument of type bytea must be base64: %v", err)
		}
		return hex.AppendEncode([]byte(`\x`), raw), nil
	case isText && (oid == oidJSON || oid == oidJSONB) && !json.Valid([]byte(text)):
		return arg, nil
	case isText:
		return append([]byte{}, text...), nil
	case !isArray || arg[0] != '[':
		return arg, nil
	}
	var parts []string
	for item := range value.EachElement(arg) {
		nested, itemOID := item[0] == '[' && element != oidJSON && element != oidJSONB, element
		if nested {
			itemOID = oid
		}
		switch part, err := postgresArg(itemOID, item); {
		case err != nil:
			return nil, err
		case part == nil:
			parts = append(parts, "NULL")
		case nested:
			parts = append(parts, string(part))
		default:
			parts = append(parts, `"`+arrayEscapes.Replace(string(part))+`"`)
		}
	}
	return []byte("{" + strings.Join(parts, ",") + "}"), nil
}
