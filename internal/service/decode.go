package service

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/source"
)

// Stored is a service block as written: enough to load the service again after a restart.
type Stored struct {
	File string `cbor:"1,keyasint,omitempty"`
	Dir  string `cbor:"2,keyasint,omitempty"`
	Line int    `cbor:"3,keyasint,omitempty"`
	Text string `cbor:"4,keyasint,omitempty"`
}

// Load returns the service that was stored.
func Load(stored Stored) (*Service, error) {
	// Blank lines put the block where it stood, for the sake of error messages.
	text := strings.Repeat("\n", max(stored.Line-1, 0)) + stored.Text
	file, diags := source.Parse(stored.File, stored.Dir, []byte(text))
	files := []*source.File{file}
	services, more := Decode(files)
	if err := source.AsError(append(diags, more...), files); err != nil {
		return nil, err
	}
	if len(services) != 1 {
		return nil, fmt.Errorf("%s:%d: expected one stored service block, found %d", stored.File, stored.Line, len(services))
	}
	return services[0], nil
}

// Decode returns the services of the files' service blocks, leaving out those with errors. It reads neither the
// environment nor other files, so it gives the same answer on any machine.
func Decode(files []*source.File) ([]*Service, hcl.Diagnostics) {
	var services []*Service
	var diags hcl.Diagnostics
	first := map[string]hcl.Range{}
	for _, file := range files {
		for _, block := range file.Blocks("service") {
			if len(block.Labels) != 1 {
				continue // source.Parse has reported it
			}
			name, at := block.Labels[0], block.LabelRanges[0]
			d := &decoder{file: file, diags: source.CheckName("service", name, at)}
			if earlier, seen := first[name]; seen {
				d.errorf(at, "Duplicate service", "The service %q is already defined at %s.", name, source.Position(earlier))
			} else {
				first[name] = at
			}
			if service := d.service(block); !d.diags.HasErrors() {
				services = append(services, service)
			}
			diags = append(diags, d.diags...)
		}
	}
	return services, diags
}

var serviceSchema = source.Schema{
	Optional:    []string{"concurrency", "timeout", "rate", "labels", "cost"},
	Single:      []string{"exec", "http"},
	Unavailable: []string{"allow"},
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
	s := &Service{Stored: Stored{
		File: d.file.Name,
		Dir:  d.file.Dir,
		Line: block.Range().Start.Line,
		Text: string(block.Range().SliceBytes(d.file.Text)),
	}}
	concurrency, timeout := defaultConcurrency, defaultTimeout
	program, endpoint := source.Child(body, "exec"), source.Child(body, "http")
	if program != nil {
		s.Runner = &scoped{d.file.Dir, d.exec(program.Body).run}
		concurrency, timeout = runtime.NumCPU(), defaultExecTimeout
	}
	s.Offer.Service = block.Labels[0]
	s.Offer.Concurrency = cmp.Or(setting(d, body, "concurrency", readConcurrency), concurrency)
	s.Offer.Labels = setting(d, body, "labels", readTexts)
	s.Offer.Cost = setting(d, body, "cost", readCost)
	s.Timeout = cmp.Or(setting(d, body, "timeout", readTimeout), timeout)
	s.Interval = setting(d, body, "rate", readRate)
	if endpoint != nil {
		s.Runner = &scoped{d.file.Dir, d.http(endpoint.Body, s.Offer.Concurrency).run}
	}
	switch {
	case program != nil && endpoint != nil:
		d.errorf(endpoint.TypeRange, "Conflicting blocks",
			"A service has an exec block or an http block, not both. The exec block is at %s.", source.Position(program.TypeRange))
	case s.Runner == nil && len(body.Blocks) == 0:
		d.errorf(block.DefRange(), "Missing block",
			`A service needs a block that says how to run it: exec { command = [...] } or http { url = "..." }.`)
	}
	return s
}
