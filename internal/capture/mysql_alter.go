package capture

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// A binlog need not name a row's columns, and the server's catalog is ahead of a reader that is behind. So a mark
// has its tables' definitions, and each ALTER TABLE in the binlog is applied to those.

// typeNames has the name that the catalog gives to a type which has several.
var typeNames = map[string]string{
	"bool": "tinyint", "boolean": "tinyint", "int1": "tinyint", "int2": "smallint", "int3": "mediumint", "middleint": "mediumint",
	"integer": "int", "int4": "int", "int8": "bigint", "serial": "bigint", "dec": "decimal", "numeric": "decimal", "fixed": "decimal",
	"real": "double", "float4": "float", "float8": "double", "character": "char", "nchar": "char", "nvarchar": "varchar", "long": "mediumtext",
}

// binaryTypes has what each type of text becomes in the character set "binary".
var binaryTypes = map[string]string{
	"char": "binary", "varchar": "varbinary", "tinytext": "tinyblob", "text": "blob", "mediumtext": "mediumblob", "longtext": "longblob",
}

// notColumns are the reserved words with which ADD and DROP are of something else.
var notColumns = []string{"index", "key", "unique", "fulltext", "spatial", "foreign", "check", "constraint", "primary", "partition"}

func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(strings.ToLower(collation), "_")
	if charset == "uca1400" { // MariaDB's collations for any kind of Unicode
		return ""
	}
	return charset
}

// charset reads a clause that names one, if that comes next.
func (s *statement) charset() (charset string, found bool) {
	if !s.accept("character", "set") && !s.accept("char", "set") && !s.accept("charset") && !s.accept("collate") {
		return "", false
	}
	s.accept("=")
	if name := s.next(); !name.is("default") {
		charset = charsetOf(name.text)
	}
	return charset, true
}

// columnType reads a column's type and attributes, up to its place.
func (s *statement) columnType(charset string, mariaDB bool) (c columnDefinition) {
	if s.accept("national") || s.at("nchar", "nvarchar") {
		charset = "utf8"
	}
	written := strings.ToLower(s.next().text)
	c.Type, c.Unsigned = cmp.Or(typeNames[written], written), written == "serial"
	switch {
	case c.Type == "char" && s.accept("varying"):
		c.Type = "varchar"
	case written == "long" && s.accept("varbinary"):
		c.Type = "mediumblob"
	case c.Type == "json" && mariaDB:
		c.Type, charset = "longtext", "utf8mb4"
	}
	var arguments []string
	if s.accept("(") {
		for _, item := range s.list() {
			arguments = append(arguments, strings.TrimRight(item.next().text, " "))
		}
	}
	for len(s.tokens) > 0 && !s.at("first", "after") {
		if named, found := s.charset(); found {
			charset = cmp.Or(named, charset)
			continue
		}
		switch t := s.next(); {
		case t.is("("):
			s.list()
		case t.is("unsigned"), t.is("zerofill"):
			c.Unsigned = true
		case t.is("unique"):
			s.accept("key")
		case t.is("key"):
			c.Key = true
		}
	}
	if c.Type == "enum" || c.Type == "set" {
		c.Labels = arguments
	}
	if c.setCharset(charset); c.Type == "binary" {
		c.Size = int(number(append(arguments, "1")[0]))
	}
	return c
}

func (c *columnDefinition) setCharset(charset string) {
	if binary, isText := binaryTypes[c.Type]; isText && charset == "binary" {
		c.Type, c.Charset = binary, ""
	} else if isText {
		c.Charset = charset
	}
}

// alteration is an ALTER TABLE being applied. Its clauses name columns as they were before it, but place them among the new.
type alteration struct {
	definition
	mariaDB bool
	old     []string    // the name of each of Columns before, or "" once it is dropped
	placed  []placement // columns that are added or moved
	key     []string    // the columns of a new primary key
}

type placement struct {
	column columnDefinition
	first  bool
	after  string
}

func (t definition) alter(s *statement, mariaDB bool) (definition, error) {
	a := &alteration{definition: t, mariaDB: mariaDB}
	a.Columns = slices.Clone(t.Columns)
	for _, c := range t.Columns {
		a.old = append(a.old, c.Name)
	}
	if s.accept("wait") {
		s.next()
	}
	s.accept("nowait")
	clauses := s.list()
	for _, clause := range clauses { // the table's character set is that of new columns, wherever it stands
		a.takeCharset(*clause)
	}
	for _, clause := range clauses {
		if err := a.apply(clause); err != nil {
			return t, err
		}
	}
	a.finish()
	return a.definition, a.checkCharsets()
}

func (a *alteration) takeCharset(s statement) {
	converts := s.accept("convert", "to")
	for !s.at("add", "change", "modify", "alter", "drop", "rename") && len(s.tokens) > 0 {
		if charset, found := s.charset(); found {
			a.Charset = cmp.Or(charset, a.Charset)
		} else {
			s.next()
		}
	}
	for i := 0; converts && i < len(a.Columns); i++ {
		a.Columns[i].setCharset(a.Charset)
	}
}

func (a *alteration) oldIndex(name string) int {
	return slices.IndexFunc(a.old, func(old string) bool { return strings.EqualFold(old, name) })
}

func (t definition) index(name string) int {
	return slices.IndexFunc(t.Columns, func(c columnDefinition) bool { return strings.EqualFold(c.Name, name) })
}

func (a *alteration) apply(s *statement) error {
	switch {
	case s.accept("drop", "partition"), s.accept("truncate", "partition"), s.accept("exchange", "partition"), s.accept("convert", "partition"),
		s.accept("convert", "table"), s.at("discard", "import"), s.accept("add", "system", "versioning"):
		return errors.New("an ALTER TABLE has changed its rows, and the binlog does not say how")
	case s.accept("drop", "primary", "key"):
		for i := range a.Columns {
			a.Columns[i].Key = false
		}
	case s.accept("add"):
		a.add(s)
	case s.accept("drop"):
		if !s.at(notColumns...) && !s.accept("period", "for") {
			if i := a.oldIndex(s.existing().next().text); i >= 0 {
				a.old[i] = ""
			}
		}
	case s.accept("change"):
		a.redefine(s.existing().next().text, s)
	case s.accept("modify"):
		ahead := *s.existing()
		a.redefine(ahead.next().text, s)
	case s.accept("rename", "column"):
		if i := a.oldIndex(s.existing().next().text); i >= 0 && s.accept("to") {
			a.Columns[i].Name = s.next().text
		}
	case s.accept("rename") && !s.at("index", "key"):
		return errors.New("it was renamed")
	}
	return nil
}

// existing reads the words that may come before a column's name.
func (s *statement) existing() *statement {
	s.accept("column")
	_ = s.accept("if", "exists") || s.accept("if", "not", "exists")
	return s
}

func (a *alteration) add(s *statement) {
	switch {
	case s.at(notColumns...), s.accept("period", "for"), s.accept("vector", "index"), s.accept("vector", "key"):
		if s.skipPast("primary") && s.skipPast("(") {
			for _, part := range s.list() {
				a.key = append(a.key, part.next().text)
			}
		}
	case s.existing().accept("("):
		for _, item := range s.list() {
			a.add(item)
		}
	default:
		a.placed = append(a.placed, a.read(s))
	}
}

func (a *alteration) read(s *statement) placement {
	name := s.next().text
	p := placement{column: s.columnType(a.Charset, a.mariaDB)}
	if p.column.Name, p.first = name, s.accept("first"); s.accept("after") {
		p.after = s.next().text
	}
	return p
}

func (a *alteration) redefine(old string, s *statement) {
	i, p := a.oldIndex(old), a.read(s)
	if i < 0 {
		return
	}
	p.column.Key = p.column.Key || a.Columns[i].Key
	if a.Columns[i] = p.column; p.first || p.after != "" {
		a.old[i], a.placed = "", append(a.placed, p)
	}
}

func (a *alteration) finish() {
	for i := len(a.old) - 1; i >= 0; i-- {
		if a.old[i] == "" {
			a.Columns = slices.Delete(a.Columns, i, i+1)
		}
	}
	for _, p := range a.placed {
		at := len(a.Columns)
		if after := a.index(p.after); p.first || after >= 0 {
			at = after + 1
		}
		if a.index(p.column.Name) < 0 { // else it was IF NOT EXISTS
			a.Columns = slices.Insert(a.Columns, at, p.column)
		}
	}
	for _, name := range a.key {
		if i := a.index(name); i >= 0 {
			a.Columns[i].Key = true
		}
	}
}
