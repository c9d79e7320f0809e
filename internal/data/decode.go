package data

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

const (
	defaultConnections = 8
	maxConnections     = 1000
)

var (
	sourceSchema = source.Schema{Required: []string{"driver", "dsn"}, Optional: []string{"topics", "allow", "connections"}}
	drivers      = []string{string(Postgres), string(MySQL), string(SQLite)}
)

// Decode returns the sources of the files' source blocks, leaving out those with errors. It reads neither the
// environment nor other files, and connects to nothing.
func Decode(files []*source.File) ([]*Source, hcl.Diagnostics) {
	return source.DecodeNamed(files, "source", decodeSource)
}

func decodeSource(file *source.File, block *hclsyntax.Block) (*Source, hcl.Diagnostics) {
	body := block.Body
	s := &Source{Name: block.Labels[0], Stored: file.Store(block)}
	var ofDriver, ofDSN, ofTopics, ofAllow hcl.Diagnostics
	s.Driver, ofDriver = decodeDriver(body.Attributes["driver"])
	s.dsnExpr, ofDSN = decodeDSN(file, body.Attributes["dsn"])
	s.Topics, ofTopics = decodeTopics(body.Attributes["topics"])
	s.Allow, ofAllow = source.Allow(body)
	connections, ofConnections := decodeConnections(file, body.Attributes["connections"])
	s.readers = newPool(s, true, connections)
	if s.Driver == SQLite {
		connections = 1 // it has one writer at a time, and others would only poll for its lock
	}
	s.writers = newPool(s, false, connections)
	return s, slices.Concat(sourceSchema.Check(body, "a source block"), ofDriver, ofDSN, ofTopics, ofAllow, ofConnections)
}

func decodeDriver(a *hclsyntax.Attribute) (Driver, hcl.Diagnostics) {
	if a == nil {
		return "", nil
	}
	name, diags := source.String(a.Name, a.Expr)
	if name = strings.ToLower(name); diags == nil && !slices.Contains(drivers, name) {
		diags = hcl.Diagnostics{source.Errorf(a.Expr.Range(), "Unknown driver",
			`There is no driver %.80q. Write "postgres", "mysql" (for MariaDB too) or "sqlite".`, name)}
	}
	return Driver(name), diags
}

func decodeDSN(file *source.File, a *hclsyntax.Attribute) (*expr.Expr, hcl.Diagnostics) {
	if a == nil {
		return nil, nil
	}
	_, diags := source.CheckPeerCalls(a.Expr)
	for _, ref := range expr.Refs(a.Expr) {
		diags = append(diags, source.Errorf(ref.Range, "Unknown variable", `There are no variables here. "dsn" is a string, which may use env() and file().`))
	}
	return expr.New(a.Expr, file.Text), diags
}

func decodeTopics(a *hclsyntax.Attribute) (topics []string, diags hcl.Diagnostics) {
	if a == nil {
		return nil, nil
	}
	list, ok := a.Expr.(*hclsyntax.TupleConsExpr)
	if !ok {
		return nil, hcl.Diagnostics{source.Errorf(a.Expr.Range(), "Literal required", `"topics" takes a literal list of names, such as ["elevators"].`)}
	}
	for _, element := range list.Exprs {
		topic, more := source.String(a.Name, element)
		if more == nil {
			more = source.CheckName("topic", topic, element.Range())
		}
		topics, diags = append(topics, topic), append(diags, more...)
	}
	slices.Sort(topics)
	return slices.Compact(topics), diags
}

func decodeConnections(file *source.File, a *hclsyntax.Attribute) (int, hcl.Diagnostics) {
	if a == nil {
		return defaultConnections, nil
	}
	n, err := strconv.Atoi(string(a.Expr.Range().SliceBytes(file.Text)))
	if err != nil || n < 1 || n > maxConnections {
		return 1, hcl.Diagnostics{source.Errorf(a.Expr.Range(), "Invalid value", `"connections" must be a whole number from 1 to %d.`, maxConnections)}
	}
	return n, nil
}
