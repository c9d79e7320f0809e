// Package process turns the process blocks of HCL files into checked definitions, and definitions
// into the fragments that providers hold. It does no I/O.
//
// Compiling runs in phases, each of which reports all that it finds: decoding against the schema,
// resolving names, and, if those found no error, the termination check.
package process

import (
	"fmt"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/process/internal/termination"
)

// Compile checks every process block of the files. It returns the processes that have no error, in
// file order; the diagnostics may also hold warnings.
func Compile(files []*source.File) ([]*plan.Process, hcl.Diagnostics) {
	var processes []*plan.Process
	var diags hcl.Diagnostics
	first := map[string]hcl.Range{}
	for _, file := range files {
		for _, block := range file.Blocks("process") {
			if len(block.Labels) != 1 {
				continue // source.Parse has reported it
			}
			c := newCompiler(file)
			c.claim(first, "process", block)
			if p := c.compile(block); p != nil {
				processes = append(processes, p)
			}
			diags = append(diags, c.diags...)
		}
	}
	return processes, diags
}

// Call returns a process of one step, which passes its whole input to the service. The process and
// the step have the service's name.
func Call(service string) (*plan.Process, error) {
	if !source.ValidName(service) {
		return nil, fmt.Errorf("%q is not a service name. %s", service, source.NameRule)
	}
	const template = "process %[1]q {\n step %[1]q {\n  service = %[1]q\n  input = input\n }\n}\n"
	file, diags := source.Parse("call", "", fmt.Appendf(nil, template, service))
	files := []*source.File{file}
	processes, more := Compile(files)
	if err := source.AsError(append(diags, more...), files); err != nil {
		return nil, err
	}
	return processes[0], nil
}

// compiler holds what is known of one process while it is compiled.
type compiler struct {
	file  *source.File
	diags hcl.Diagnostics

	place    int // the last one given out
	defaults defaults
	expanded int // bytes that defaults have added

	inputs  map[string]hcl.Range // where each name is declared
	names   map[string]hcl.Range
	blocks  map[string]*plan.Block // nil for a name whose block is in error
	ranges  map[*plan.Block]hcl.Range
	reads   []read
	anchors []anchor

	suggestions int
}

func newCompiler(file *source.File) *compiler {
	return &compiler{
		file:   file,
		inputs: map[string]hcl.Range{},
		names:  map[string]hcl.Range{},
		blocks: map[string]*plan.Block{},
		ranges: map[*plan.Block]hcl.Range{},
	}
}

func (c *compiler) compile(block *hclsyntax.Block) *plan.Process {
	p := c.process(block)
	p.Link()
	p.Schedule = c.schedule(p, source.Child(block.Body, "schedule"))
	for _, r := range c.reads {
		c.resolve(r)
	}
	for _, a := range c.anchors {
		c.resolveAnchor(a)
	}
	if !c.diags.HasErrors() {
		c.report(termination.Check(p, c.ranges))
	}
	if c.diags.HasErrors() {
		return nil
	}
	p.Hash = hash(p)
	p.Uses = uses(p)
	p.Source = c.file.Store(block)
	p.Source.File, p.Source.Dir = filepath.Base(c.file.Name), "" // the cluster need not know its author's folders
	return p
}

func (c *compiler) process(block *hclsyntax.Block) *plan.Process {
	body := block.Body
	p := &plan.Process{Name: block.Labels[0]}
	c.report(source.CheckName("process", p.Name, block.LabelRanges[0]))
	c.check(block, processSchema)
	p.Description = c.text(body, "description")
	p.Failover = c.flag(body, "failover")
	allow, diags := source.Allow(body)
	p.Allow = allow
	c.report(diags)
	p.Inputs = c.typedInputs(body)
	a := c.attributes(body, scope{outside: true})
	p.Timeout = a.expr("timeout", isDuration)
	p.Reads, p.Writes = a.names()
	c.readDefaults(source.Child(body, "defaults"))
	p.Body = c.sequence(body, scope{})
	return p
}

func (c *compiler) nextPlace() int {
	c.place++
	return c.place
}

func (c *compiler) report(diags hcl.Diagnostics) { c.diags = append(c.diags, diags...) }

func (c *compiler) errorf(at hcl.Range, summary, detail string, args ...any) {
	c.diags = append(c.diags, source.Errorf(at, summary, detail, args...))
}

func (c *compiler) warnf(at hcl.Range, summary, detail string, args ...any) {
	c.diags = append(c.diags, source.Warnf(at, summary, detail, args...))
}
