package trial

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/process"
)

var (
	testSchema = source.Schema{
		Optional: []string{"process", "input"},
		Blocks:   []string{"mock", "signal"},
		Single:   []string{"expect"},
		Repeated: []string{"cancel", "retry", "assert"},
	}
	eventSchemas = map[string]source.Schema{
		"signal": {Optional: []string{"at", "after", "during", "input"}},
		"cancel": {Optional: []string{"at", "after", "during", "force"}},
		"retry":  {Optional: []string{"at", "skip", "output"}},
	}
)

type decoder struct {
	processes map[string]*plan.Process
	file      *source.File
	test      *Test
	diags     hcl.Diagnostics
}

// Decode checks the test blocks of files against the processes that those files define, all of
// which must have compiled. The tests can be run only if there is no error.
func Decode(files []*source.File, processes []*plan.Process) ([]*Test, hcl.Diagnostics) {
	d := &decoder{processes: map[string]*plan.Process{}}
	for _, p := range processes {
		d.processes[p.Name] = p
	}
	var tests []*Test
	for _, d.file = range files {
		first := map[string]hcl.Range{}
		for _, block := range d.file.Blocks("test") {
			t := d.decodeTest(block)
			if earlier, taken := first[t.Name]; taken {
				d.errorf(t.at, "Duplicate test", "There is already a test %q, at %s.", t.Name, source.Position(earlier))
			}
			first[t.Name], tests = t.at, append(tests, t)
		}
	}
	return tests, d.diags
}

func (d *decoder) decodeTest(block *hclsyntax.Block) *Test {
	t := &Test{
		Name: block.Labels[0], at: block.DefRange(), reachable: map[string]*plan.Process{},
		expect: defaultExpectation, bounds: defaultBounds,
	}
	d.test = t
	if diags := testSchema.Check(block.Body, "a test block"); diags.HasErrors() {
		d.diags = append(d.diags, diags...)
		return t
	}
	if t.process = d.subject(block); t.process == nil {
		return t
	}
	d.reach(t.process)
	t.services = distinct(t.services)
	t.steps = t.serviceSteps()
	d.decodeInput(block.Body)
	for _, inner := range block.Body.Blocks {
		switch inner.Type {
		case "mock":
			d.decodeMock(inner)
		case "expect":
			d.decodeExpect(inner)
		case "assert":
			d.decodeAssert(inner)
		default:
			d.decodeEvent(inner)
		}
	}
	return t
}

// subject returns the process under test, or nil.
func (d *decoder) subject(block *hclsyntax.Block) *plan.Process {
	names := slices.Sorted(maps.Keys(d.processes))
	switch {
	case len(names) == 0:
		d.errorf(block.DefRange(), "No process to test", "None of the given files has a process block. Name that file too, or its folder.")
	case block.Body.Attributes["process"] != nil:
		return d.processes[d.choice(block.Body, "process", "process", names)]
	case len(names) == 1:
		return d.processes[names[0]]
	default:
		d.errorf(block.DefRange(), "Missing attribute", `The files have several processes, so "process" must name one.%s`, hint("", names))
	}
	return nil
}

// reach collects what a process can call. A child that is not in the files passes its input to a
// service of its own name, so that a mock can stand for it.
func (d *decoder) reach(p *plan.Process) {
	t := d.test
	t.reachable[p.Name], t.services = p, append(t.services, p.Called()...)
	for _, name := range p.Children() {
		if t.reachable[name] != nil {
			continue
		}
		if child := d.processes[name]; child != nil {
			d.reach(child)
		} else if standIn, err := process.Call(name); err == nil {
			d.reach(standIn)
		} else {
			d.errorf(t.at, "Unknown process", "The child process %q is not in the files, and cannot be mocked: %v.", name, err)
		}
	}
}

func (d *decoder) decodeInput(body *hclsyntax.Body) {
	input, at := value.Object(), d.test.at
	if body.Attributes["input"] != nil {
		if input, at = d.value(body, "input"), rangeOf(body, "input"); input == nil {
			return
		}
	}
	var err error
	if d.test.input, err = d.test.process.CheckInput(input); err != nil {
		d.errorf(at, "Invalid input", "The process %q refuses this input: %v", d.test.process.Name, err)
	}
}

func (d *decoder) decodeEvent(block *hclsyntax.Block) {
	body, t := block.Body, d.test
	d.check(eventSchemas[block.Type], block, "a "+block.Type+" block")
	d.exclusive(body, "at", "after", "during")
	d.exclusive(body, "after", "during")
	e := &event{at: block.DefRange(), kind: block.Type, force: d.flag(body, "force"), skip: d.flag(body, "skip")}
	if at, ok := constant(d, body, "at", (*expr.Expr).Duration); ok {
		e.time = &at
	}
	var pauses, signals []string
	for b := range t.process.Body.All {
		if b.Kind == plan.Wait {
			signals = append(signals, b.Signal)
		}
		if b.Kind == plan.Wait || b.Kind == plan.Sleep || b.Kind == plan.Step && b.Process != "" {
			pauses = append(pauses, b.Name)
		}
	}
	e.after = d.choice(body, "after", "service step", t.steps)
	e.during = d.choice(body, "during", "step", slices.Concat(t.steps, pauses))
	switch e.kind {
	case "signal":
		e.name, e.payload = block.Labels[0], d.value(body, "input")
		d.known(block.LabelRanges[0], "signal", e.name, distinct(signals))
	case "retry":
		if e.payload = d.value(body, "output"); e.payload != nil && !e.skip {
			d.errorf(rangeOf(body, "output"), "Output without skip", `"output" is the result of what is skipped. Add skip = true.`)
		}
	}
	t.events = append(t.events, e)
}

// serviceSteps returns the names of the blocks that call a service, in any reachable process.
func (t *Test) serviceSteps() []string {
	var names []string
	for _, p := range t.reachable {
		names = append(names, p.Steps(t.services...)...)
	}
	return distinct(names)
}

func blockNames(p *plan.Process) (names []string) {
	for b := range p.Body.All {
		names = append(names, b.Name)
	}
	return names
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
