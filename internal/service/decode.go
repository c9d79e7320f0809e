package service

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/source"
)

// Decode returns the services of the files' service blocks, leaving out those with errors. It reads neither the
// environment nor other files, so it gives the same answer on any machine.
func Decode(files []*source.File) ([]*Service, hcl.Diagnostics) {
	return source.DecodeNamed(files, "service", func(file *source.File, block *hclsyntax.Block) (*Service, hcl.Diagnostics) {
		d := &decoder{file: file}
		s := d.service(block)
		return s, d.diags
	})
}

var serviceSchema = source.Schema{
	Optional: []string{"concurrency", "timeout", "rate", "labels", "cost", "allow"},
	Single:   []string{"exec", "http", "sql"},
}

// decoder decodes one service block.
type decoder struct {
	file  *source.File
	diags hcl.Diagnostics
}

func (d *decoder) errorf(at hcl.Range, summary, detail string, args ...any) {
	d.diags = append(d.diags, source.Errorf(at, summary, detail, args...))
}

func (d *decoder) service(block *hclsyntax.Block) *Service {
	body := block.Body
	d.diags = append(d.diags, serviceSchema.Check(body, "a service block")...)
	s := &Service{Stored: d.file.Store(block)}
	concurrency, timeout := defaultConcurrency, defaultTimeout
	program, endpoint := source.Child(body, "exec"), source.Child(body, "http")
	if program != nil {
		s.Runner = &scoped{d.file.Dir, d.exec(program.Body).run}
		concurrency, timeout = runtime.NumCPU(), defaultExecTimeout
	}
	if s.Offer.Service = block.Labels[0]; call.Builtin(s.Offer.Service) {
		d.errorf(block.LabelRanges[0], "Reserved name", "Names that begin with %q are those of built-in services. Choose another.", call.BuiltinPrefix)
	}
	s.Offer.Concurrency = cmp.Or(setting(d, body, "concurrency", readConcurrency), concurrency)
	s.Offer.Labels = setting(d, body, "labels", readTexts)
	s.Offer.Cost = setting(d, body, "cost", readCost)
	allow, diags := source.Allow(body)
	s.Offer.Allow, d.diags = allow, append(d.diags, diags...)
	s.Timeout = cmp.Or(setting(d, body, "timeout", readTimeout), timeout)
	s.Interval = setting(d, body, "rate", readRate)
	if endpoint != nil {
		s.Runner = &scoped{d.file.Dir, d.http(endpoint.Body, s.Offer.Concurrency).run}
	}
	statement := source.Child(body, "sql")
	if statement != nil {
		s.SQL = d.sql(statement.Body)
		s.Runner = &scoped{d.file.Dir, s.SQL.run}
	}
	switch ways := slices.DeleteFunc([]*hclsyntax.Block{program, endpoint, statement}, func(b *hclsyntax.Block) bool { return b == nil }); {
	case len(ways) > 1:
		d.errorf(ways[1].TypeRange, "Conflicting blocks",
			"A service has either the %s block or the %s block, not both. The %[1]s block is at %[3]s.", ways[0].Type, ways[1].Type, source.Position(ways[0].TypeRange))
	case s.Runner == nil && len(body.Blocks) == 0:
		d.errorf(block.DefRange(), "Missing block",
			`A service needs a block that says how to run it: exec { command = [...] }, http { url = "..." } or sql { ... }.`)
	}
	return s
}
