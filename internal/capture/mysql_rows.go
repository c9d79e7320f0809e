package capture

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/osiris-hdb/osiris/internal/data"
)

// definition is what it takes to read the rows of one of MySQL's tables from the binlog.
type definition struct {
	Schema  string             `cbor:"1,keyasint"`
	Name    string             `cbor:"2,keyasint"`
	Charset string             `cbor:"3,keyasint,omitempty"` // of columns that are added without one
	Columns []columnDefinition `cbor:"4,keyasint"`
}

type columnDefinition struct {
	Name     string   `cbor:"1,keyasint"`
	Type     string   `cbor:"2,keyasint"`
	Key      bool     `cbor:"3,keyasint,omitempty"`
	Unsigned bool     `cbor:"4,keyasint,omitempty"`
	Charset  string   `cbor:"5,keyasint,omitempty"` // of text
	Size     int      `cbor:"6,keyasint,omitempty"` // of a BINARY
	Labels   []string `cbor:"7,keyasint,omitempty"` // of an ENUM or a SET
}

// charsets has nil for those that need no decoding.
var charsets = map[string]encoding.Encoding{
	"": nil, "utf8": nil, "utf8mb3": nil, "utf8mb4": nil, "ascii": nil,
	"latin1": charmap.Windows1252, "latin2": charmap.ISO8859_2, "latin5": charmap.ISO8859_9, "latin7": charmap.ISO8859_13,
	"greek": charmap.ISO8859_7, "hebrew": charmap.ISO8859_8, "koi8r": charmap.KOI8R, "koi8u": charmap.KOI8U, "macroman": charmap.Macintosh,
	"cp850": charmap.CodePage850, "cp852": charmap.CodePage852, "cp866": charmap.CodePage866, "tis620": charmap.Windows874,
	"cp1250": charmap.Windows1250, "cp1251": charmap.Windows1251, "cp1256": charmap.Windows1256, "cp1257": charmap.Windows1257,
	"gbk": simplifiedchinese.GBK, "gb2312": simplifiedchinese.GBK, "gb18030": simplifiedchinese.GB18030, "big5": traditionalchinese.Big5,
	"sjis": japanese.ShiftJIS, "cp932": japanese.ShiftJIS, "ujis": japanese.EUCJP, "eucjpms": japanese.EUCJP, "euckr": korean.EUCKR,
	"ucs2": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "utf16": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"utf16le": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "utf32": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
}

func (t definition) checkCharsets() error {
	for _, c := range t.Columns {
		if _, known := charsets[c.Charset]; !known {
			return fmt.Errorf("the column %s.%s has the character set %s, which cannot be read from the binlog; convert it to utf8mb4", t.Name, c.Name, c.Charset)
		}
	}
	return nil
}

func (t definition) qualified() string { return mysqlQuote(t.Schema) + "." + mysqlQuote(t.Name) }

func (t definition) table(given string) *Table {
	table := &Table{Name: given}
	for _, c := range t.Columns {
		table.Columns = append(table.Columns, Column{Name: c.Name, Type: c.Type, Key: c.Key})
	}
	return table
}

// fits compares the definition with as much as the binlog says of the table.
func (t *definition) fits(logged *replication.TableMapEvent, mariaDB bool) bool {
	if len(logged.ColumnType) < len(t.Columns) {
		return false
	}
	for _, extra := range logged.ColumnType[len(t.Columns):] {
		if !mariaDB || extra != protocol.MYSQL_TYPE_LONGLONG { // the hidden hash of a long unique key
			return false
		}
	}
	for i, name := range logged.ColumnNameString() {
		if i < len(t.Columns) && !strings.EqualFold(name, t.Columns[i].Name) || i >= len(t.Columns) && !strings.HasPrefix(name, "DB_ROW_HASH_") {
			return false
		}
	}
	return true
}

func (t *definition) parseRow(row *rowBuilder, values []any, leftOut []int) Row {
	for i := range t.Columns {
		if c := &t.Columns[i]; !slices.Contains(leftOut, i) {
			row.text = data.AppendMySQL(row.text, c.Type, c.shown(values[i]))
		}
		row.next()
	}
	return row.take()
}

// shown turns a value as the binlog has it into what a query would give.
func (c *columnDefinition) shown(v any) any {
	switch v := v.(type) {
	case int8:
		return c.integer(int64(v), 8)
	case int16:
		return c.integer(int64(v), 16)
	case int32:
		if c.Type == "mediumint" {
			return c.integer(int64(v), 24)
		}
		return c.integer(int64(v), 32)
	case int64:
		return c.coded(v)
	case string:
		return c.bytes([]byte(v))
	case []byte:
		return c.bytes(v)
	}
	return v
}

// integer mends one that was read as signed, for want of the binlog's optional metadata.
func (c *columnDefinition) integer(n int64, bits int) any {
	if c.Unsigned && n < 0 {
		return uint64(n) << (64 - bits) >> (64 - bits)
	}
	return n
}

func (c *columnDefinition) coded(n int64) any {
	switch c.Type {
	case "bit":
		return uint64(n)
	case "enum":
		if n < 1 || n > int64(len(c.Labels)) {
			return ""
		}
		return c.Labels[n-1]
	case "set":
		var chosen []string
		for i, label := range c.Labels {
			if n>>i&1 != 0 {
				chosen = append(chosen, label)
			}
		}
		return strings.Join(chosen, ",")
	}
	return c.integer(n, 64)
}

func (c *columnDefinition) bytes(raw []byte) any {
	padded := func(size int) []byte { return slices.Concat(raw, make([]byte, max(0, size-len(raw)))) } // the binlog drops zeros at the end
	switch c.Type {
	case "binary":
		return padded(c.Size)
	case "uuid":
		return uuid.UUID(padded(16)).String()
	case "inet4":
		return netip.AddrFrom4([4]byte(padded(4))).String()
	case "inet6":
		return netip.AddrFrom16([16]byte(padded(16))).String()
	}
	if c.Charset == "latin1" { // MySQL's has control characters in the gaps of Windows'
		text := make([]byte, 0, len(raw))
		for _, b := range raw {
			r := charmap.Windows1252.DecodeByte(b)
			if r == utf8.RuneError {
				r = rune(b)
			}
			text = utf8.AppendRune(text, r)
		}
		return text
	}
	if charset := charsets[c.Charset]; charset != nil {
		raw, _ = charset.NewDecoder().Bytes(raw) // these replace what they cannot read
	}
	return raw
}
