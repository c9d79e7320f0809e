package query

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
)

const (
	maxText = 64 << 10
	// standard has the parser read quotes, backslashes and || as standard SQL does.
	standard = mysql.ModeANSIQuotes | mysql.ModeNoBackslashEscapes | mysql.ModePipesAsConcat
)

// Parse compiles a query. Its error is an *Error.
func Parse(text string) (q *Query, err error) {
	if len(text) > maxText {
		return nil, errorAt(0, "the query is past the limit of %d KiB", maxText>>10)
	}
	c := &compiler{Query: &Query{Text: text}}
	c.bare = quoted.ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat("_", len(s)) })
	if at := c.find(`/\*[!T]`); at > 0 {
		return nil, unsupported(at, "a comment that MySQL would run")
	}
	statements, err := c.parse()
	switch {
	case err != nil:
		return nil, err
	case len(statements) != 1:
		return nil, errorAt(c.find(`;`), "the query must be one SELECT, not %d statements", len(statements))
	}
	if c.statement(statements[0]); c.err != nil {
		return nil, c.err
	}
	return c.Query, c.checkJoins(func(column *term) int { return column.relation })
}

// compiler turns the parser's tree into a Query.
type compiler struct {
	*Query
	bare string // the text with its strings, quoted names and comments blotted out
	err  *Error // the first
}

var (
	quoted   = regexp.MustCompile("'[^']*'|\"[^\"]*\"|`[^`]*`|--[^\n]*|(?s:/\\*[^!T].*?\\*/)")
	near     = regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"(?:\(total length (\d+)\))? ?[^"]*$`)
	twoNames = regexp.MustCompile(`(?i)\b(FROM|JOIN)\s+\w+\.\w+$`)
)

// foreign is what other dialects have, and the parser takes for a syntax error or an alias.
var foreign = []struct{ pattern, name string }{
	{`\bFULL\s+(OUTER\s+)?JOIN\b`, "a FULL JOIN"},
	{`\bDISTINCT\s+ON\b`, "DISTINCT ON"},
	{`\bIS\s+(NOT\s+)?DISTINCT\s+FROM\b`, "IS DISTINCT FROM"},
	{`\bSIMILAR\s+TO\b`, "SIMILAR TO"},
	{`::`, "a CAST with ::"},
}

// find returns where the query first has a pattern, or 0. The parser keeps the places of expressions only.
func (c *compiler) find(pattern string) int {
	if at := regexp.MustCompile(`(?i)` + pattern).FindStringIndex(c.bare); at != nil {
		return at[0]
	}
	return 0
}

func (c *compiler) word(word string) int {
	return c.find(`\b` + strings.ReplaceAll(regexp.QuoteMeta(word), " ", `\s+`) + `\b`)
}

func (c *compiler) fail(err *Error) { c.err = cmp.Or(c.err, err) }

func (c *compiler) parse() (statements []ast.StmtNode, err error) {
	for _, f := range foreign {
		if at := c.find(f.pattern); at > 0 {
			return nil, unsupported(at, f.name)
		}
	}
	defer func() {
		if recover() != nil { // as its decimals do past their size
			err = errorAt(0, "the query cannot be read; if it has a number of more than 65 digits, put that in quotes")
		}
	}()
	p := parser.New()
	p.SetSQLMode(standard)
	if statements, _, err = p.ParseSQL(c.Text); err == nil {
		return statements, nil
	}
	found := near.FindStringSubmatch(err.Error())
	if found == nil {
		return nil, errorAt(0, "the query cannot be read: %v", err)
	}
	rest, _ := strconv.Atoi(found[2])
	at := max(0, len(c.Text)-cmp.Or(rest, len(found[1])))
	if strings.HasPrefix(found[1], ".") && twoNames.MatchString(c.Text[:at]) {
		return nil, errorAt(at, `a table in another schema is written SOURCE."SCHEMA.TABLE"`)
	}
	if line, _, _ := strings.Cut(strings.TrimSpace(found[1]), "\n"); line != "" {
		return nil, errorAt(at, "there is a syntax error at %.40q; a name that is a keyword needs double quotes", line)
	}
	return nil, errorAt(len(strings.TrimRight(c.Text, " \t\n")), "there is a syntax error: the query ends too early")
}

func (c *compiler) statement(statement ast.StmtNode) {
	s, isSelect := statement.(*ast.SelectStmt)
	if _, isSet := statement.(*ast.SetOprStmt); isSet {
		name := cmp.Or(regexp.MustCompile(`(?i)\b(UNION|INTERSECT|EXCEPT)\b`).FindString(c.bare), "UNION")
		c.fail(unsupported(c.word(name), strings.ToUpper(name)))
		return
	} else if !isSelect || s.Kind != ast.SelectStmtKindSelect {
		c.fail(errorAt(0, "the query must be a SELECT, not %.40s", strings.Fields(c.Text)[0]))
		return
	}
	for _, clause := range []struct {
		present bool
		name    string
	}{
		{s.With != nil, "WITH"}, {s.Distinct, "DISTINCT"}, {s.GroupBy != nil, "GROUP BY"}, {s.Having != nil, "HAVING"},
		{len(s.WindowSpecs) > 0, "WINDOW"}, {s.OrderBy != nil, "ORDER BY"}, {s.Limit != nil, "LIMIT"}, {s.SelectIntoOpt != nil, "INTO"},
		{s.LockInfo != nil && s.LockInfo.LockType != ast.SelectLockNone, "FOR UPDATE"},
	} {
		if clause.present {
			c.fail(unsupported(c.word(clause.name), clause.name))
		}
	}
	if s.From == nil {
		c.fail(errorAt(0, "the query needs a table: FROM SOURCE.TABLE"))
	}
	if c.err != nil {
		return
	}
	if c.relations(s.From.TableRefs); c.err != nil {
		return
	}
	for _, f := range s.Fields.Fields {
		c.field(f)
	}
	if s.Where != nil {
		c.where = c.condition(s.Where).conjuncts()
	}
}

func (c *compiler) relations(node ast.ResultSetNode) {
	switch node := node.(type) {
	case *ast.Join:
		c.join(node)
	case *ast.TableSource:
		if name, isTable := node.Source.(*ast.TableName); isTable {
			c.table(name, cmp.Or(node.AsName.O, name.Name.O))
			return
		}
		c.fail(unsupported(c.find(`\(\s*SELECT\b`), "a subquery"))
	default:
		c.fail(unsupported(c.word("FROM"), "this kind of table"))
	}
}

func (c *compiler) join(j *ast.Join) {
	if c.relations(j.Left); j.Right == nil {
		return
	}
	before := len(c.from)
	c.relations(j.Right)
	switch {
	case c.err != nil:
	case j.NaturalJoin:
		c.fail(unsupported(c.word("NATURAL"), "a NATURAL JOIN"))
	case j.Tp == ast.RightJoin:
		c.fail(unsupported(c.word("RIGHT"), "a RIGHT JOIN (swap the tables, and write LEFT JOIN)"))
	case len(c.from) > before+1 && (j.On != nil || len(j.Using) > 0):
		c.fail(unsupported(c.from[before].at, "a nested join"))
	default:
		r := &c.from[before]
		if r.outer = j.Tp == ast.LeftJoin; j.On != nil {
			r.on = c.condition(j.On.Expr).conjuncts()
		}
		for _, name := range j.Using {
			left := &term{op: column, at: r.at, name: name.Name.O, relation: unknown, scope: before}
			right := &term{op: column, at: r.at, name: name.Name.O, relation: before, scope: before + 1}
			c.want(left)
			c.want(right)
			r.on, r.using = append(r.on, comparison(r.at, equal, left, right)), append(r.using, name.Name.L)
		}
	}
}

func (c *compiler) table(name *ast.TableName, alias string) {
	at := c.find(`\b` + regexp.QuoteMeta(name.Schema.O) + `\s*\.\s*` + regexp.QuoteMeta(name.Name.O) + `\b`)
	switch {
	case name.Schema.O == "":
		c.fail(errorAt(c.word(name.Name.O), "the table %s needs its source: write SOURCE.%[1]s", name.Name.O))
	case name.TableSample != nil || name.AsOf != nil || len(name.PartitionNames) > 0:
		c.fail(unsupported(at, "TABLESAMPLE, AS OF or PARTITION"))
	case c.aliased(alias) != unknown:
		c.fail(errorAt(at, "two tables are called %s; give each a name of its own, as in %s.%s AS other", alias, name.Schema.O, name.Name.O))
	}
	table := slices.IndexFunc(c.Tables, func(t Table) bool { return t.Source == name.Schema.O && t.Name == name.Name.O })
	if table < 0 {
		table, c.Tables = len(c.Tables), append(c.Tables, Table{Source: name.Schema.O, Name: name.Name.O})
	}
	c.from = append(c.from, relation{table: table, alias: alias, at: at})
}

func (c *compiler) aliased(alias string) int {
	return slices.IndexFunc(c.from, func(r relation) bool { return strings.EqualFold(r.alias, alias) })
}

// column takes a source and a table that may be empty, and for a star a name that is.
func (c *compiler) column(at int, source, table, name string) *term {
	t := &term{op: column, at: at, name: name, relation: unknown, scope: len(c.from)}
	if table != "" {
		t.relation = c.aliased(table)
		if t.relation == unknown || source != "" && source != c.Tables[c.from[t.relation].table].Source {
			c.fail(errorAt(at, "no table is called %s at this point of the query", strings.TrimPrefix(source+"."+table, ".")))
		}
	}
	c.want(t)
	return t
}

func (c *compiler) field(f *ast.SelectField) {
	if f.WildCard != nil {
		c.fields = append(c.fields, field{column: c.column(f.Offset, f.WildCard.Schema.O, f.WildCard.Table.O, "")})
		return
	}
	t := c.condition(f.Expr)
	if t.op != column {
		c.fail(unsupported(f.Offset, "a constant or an expression in its select list"))
	}
	name := cmp.Or(f.AsName.O, t.name)
	if slices.ContainsFunc(c.fields, func(f field) bool { return f.name == name }) {
		c.fail(twice(f.Offset, name))
	}
	c.fields = append(c.fields, field{column: t, name: name})
}

func twice(at int, name string) *Error {
	return errorAt(at, "two columns are called %s; list the columns, and rename one with AS", name)
}
