package data

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/osiris-hdb/osiris/internal/value"
)

// AppendMySQL appends the JSON of a value from a session with MySQLConfig, or from the binlog. The type is named as the
// driver or information_schema's DATA_TYPE does. The value is nil, an integer, a float, or the string or bytes that the
// server would show: a TIMESTAMP in UTC, an ENUM or a SET by its words.
func AppendMySQL(out []byte, typeName string, v any) []byte {
	var text []byte
	switch v := v.(type) {
	case nil:
		return append(out, value.Null...)
	case int64:
		return strconv.AppendInt(out, v, 10)
	case int, int8, int16, int32, uint, uint8, uint16, uint32, uint64:
		return fmt.Append(out, v)
	case float32:
		return appendFloat(out, float64(v), 32)
	case float64:
		return appendFloat(out, v, 64)
	case []byte:
		text = v
	default:
		text = fmt.Append(nil, v)
	}
	switch strings.TrimPrefix(strings.ToUpper(typeName), "UNSIGNED ") {
	case "TINYINT", "SMALLINT", "MEDIUMINT", "INT", "BIGINT", "YEAR", "DECIMAL", "FLOAT", "DOUBLE":
		return appendNumber(out, text)
	case "BIT":
		var bits uint64
		for _, b := range text {
			bits = bits<<8 | uint64(b)
		}
		return strconv.AppendUint(out, bits, 10)
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "VECTOR",
		"GEOMETRY", "POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION", "GEOMCOLLECTION":
		return appendBinary(out, text)
	case "JSON":
		return appendJSON(out, text)
	case "TIME":
		return appendText(out, trimFraction(text))
	case "DATETIME":
		return appendDateTime(out, text, "")
	case "TIMESTAMP":
		return appendDateTime(out, text, "Z")
	}
	return appendText(out, text)
}
