//go:build unix

package data

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
)

// Each value is written through args and read back. Without "out" it must come back as it went in.
func TestValues(t *testing.T) {
	type column struct{ kind, in, out string }
	const awkward = `"'); DROP TABLE t; -- \\ \" é 🛗 <a>"`
	columns := map[Driver][]column{
		Postgres: {
			{"bigint", "-9223372036854775808", ""}, {"numeric", "12345678901234567890.123456789010", ""}, {"numeric", `"NaN"`, ""},
			{"float8", "0.30000000000000004", ""}, {"real", "0.1", ""}, {"float8", `"-Infinity"`, ""}, {"float8", "1e+300", ""},
			{"bool", "false", ""}, {"text", awkward, ""}, {"text", `""`, ""}, {"text", "null", ""}, {"text", "1.10", `"1.10"`},
			{"bytea", `"AP8Q"`, ""}, {"bytea", `""`, ""}, {"date", `"2024-02-29"`, ""}, {"time", `"09:30:00.5"`, ""}, {"interval", `"P1DT2H"`, ""},
			{"timestamp", `"2024-05-01T09:30:00.25"`, ""}, {"timestamp", `"infinity"`, ""},
			{"timestamptz", `"2024-05-01T09:30:00+05:30"`, `"2024-05-01T04:00:00Z"`},
			{"jsonb", `{"a":[1.10,9007199254740993,null]}`, ""}, {"json", `"{\n\"a\": 1}"`, `{"a":1}`}, {"jsonb", `"word"`, ""},
			{"uuid", `"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"`, ""},
			{"int[]", "[[1,null],[3,4]]", ""}, {"text[]", `["NULL",null,"","a,{b}",` + awkward + `]`, ""}, {"int[]", "[]", ""},
			{"bytea[]", `["AP8Q"]`, ""}, {"jsonb[]", `[[1],{"a":"b"}]`, ""}, {"int[]", `"[0:1]={5,6}"`, "[5,6]"},
		},
		MySQL: {
			{"bigint", "-9223372036854775808", ""}, {"bigint unsigned", "18446744073709551615", ""},
			{"decimal(32,12)", "12345678901234567890.123456789010", ""}, {"decimal(8,2) zerofill", "0.5", "0.50"},
			{"double", "0.30000000000000004", ""}, {"float", "0.1", ""}, {"boolean", "true", "1"}, {"bit(12)", "2049", ""}, {"year", "2024", ""},
			{"text", awkward, ""}, {"varchar(5)", `""`, ""}, {"text", "null", ""}, {"enum('a','b')", `"b"`, ""}, {"varchar(5) collate utf8mb4_bin", `"é"`, ""},
			{"blob", `"hi"`, `"aGk="`}, {"varbinary(4)", `"hi"`, `"aGk="`}, {"date", `"2024-02-29"`, ""}, {"time(3)", `"-100:30:00.5"`, ""},
			{"datetime(6)", `"2024-05-01T09:30:00.25"`, ""}, {"datetime(6)", `"2024-05-01T09:30:00"`, ""},
			{"timestamp null", `"2024-05-01T09:30:00"`, `"2024-05-01T09:30:00Z"`}, {"json", `{"a":1.10}`, `"{\"a\":1.10}"`},
		},
		SQLite: {
			{"integer", "-9223372036854775808", ""}, {"real", "0.30000000000000004", ""}, {"", "1.5", ""}, {"", `"1.5"`, ""},
			{"text", "12345678901234567890.123456789010", `"12345678901234567890.123456789010"`}, {"boolean", "true", ""},
			{"text", awkward, ""}, {"text", `"a\u0000b"`, ""}, {"text", `""`, ""}, {"text", "null", ""},
			{"datetime", `"2024-05-01 09:30:00"`, ""}, {"json", `{"a":[1.10]}`, ""}, {"json", `"{"`, ""},
		},
	}
	eachDriver(t, func(t *testing.T, b bed) {
		var definitions, places, args, fields []string
		for i, c := range columns[b.Driver] {
			definitions, places = append(definitions, fmt.Sprintf("c%d %s", i, c.kind)), append(places, fmt.Sprint("$", i+1))
			if b.Driver != Postgres {
				places[i] = "?"
			}
			args, fields = append(args, c.in), append(fields, fmt.Sprintf(`"c%d":%s`, i, cmp.Or(c.out, c.in)))
		}
		b.do("CREATE TABLE t ("+strings.Join(definitions, ",")+")", "")
		b.do("INSERT INTO t VALUES ("+strings.Join(places, ",")+")", strings.Join(args, ","))
		equal(t, "a service's row", b.do("SELECT * FROM t", ""), `{"rows":[{`+strings.Join(fields, ",")+`}],"affected":0}`)

		binary := map[Driver]string{Postgres: `'\x00ff'::bytea`, MySQL: "x'00ff'", SQLite: "x'00ff'"}[b.Driver]
		rows, err := b.read(t.Context(), "SELECT 1 AS id, 2 AS id, 3 AS id_2, "+binary+" AS _source")
		equal(t, "a query's row", fmt.Sprint(rows, err), `{"_source":"s","id":1,"id_3":2,"id_2":3,"_source_2":"AP8="}<nil>`)
	})
}
