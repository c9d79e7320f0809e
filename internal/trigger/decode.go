package trigger

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// kinds has each type of source block, with the attributes of its events.
var kinds = map[string]struct {
	fields []string
	decode func(*decoder, *hclsyntax.Body) Source
}{
	"call":      {[]string{"input", "output"}, (*decoder).call},
	ChangesKind: {[]string{"table", "op", "before", "after"}, (*decoder).changes},
	"files":     {[]string{"path", "change", "size"}, (*decoder).files},
	ItemKind:    {[]string{"key", "value", "version", "change"}, (*decoder).item},
	MatchKind:   {[]string{"resource", "change"}, (*decoder).match},
	"webhook":   {[]string{"body", "headers"}, (*decoder).webhook},
}

var schema = source.Schema{
	Required: []string{"process"},
	Optional: []string{"when", "input", "order_by"},
	Single:   slices.Sorted(maps.Keys(kinds)),
}

// Decode returns the triggers of the files' trigger blocks, leaving out those with errors. It reads
// neither the environment nor other files, so it gives the same answer on any machine.
func Decode(files []*source.File) ([]*Trigger, hcl.Diagnostics) {
	return source.DecodeNamed(files, "trigger", func(file *source.File, block *hclsyntax.Block) (*Trigger, hcl.Diagnostics) {
		d := &decoder{file: file, trigger: &Trigger{Stored: file.Store(block)}}
		d.decode(block)
		return d.trigger, d.diags
	})
}

// decoder decodes one trigger block.
type decoder struct {
	file    *source.File
	trigger *Trigger
	fields  []string // of `event`; nil if the source is not known
	diags   hcl.Diagnostics
}

func (d *decoder) report(diags hcl.Diagnostics) (sound bool) {
	d.diags = append(d.diags, diags...)
	return !diags.HasErrors()
}

func (d *decoder) errorf(at hcl.Range, summary, detail string, args ...any) {
	d.diags = append(d.diags, source.Errorf(at, summary, detail, args...))
}

func (d *decoder) decode(block *hclsyntax.Block) {
	t, body := d.trigger, block.Body
	d.report(schema.Check(body, "a trigger block"))
	t.Name, t.Process = block.Labels[0], d.name(body, "process")
	var first *hclsyntax.Block
	for _, b := range body.Blocks {
		switch kind, known := kinds[b.Type]; {
		case known && first == nil:
			first, d.fields = b, kind.fields
			t.Kind, t.Source = b.Type, kind.decode(d, b.Body)
		case known && b.Type != first.Type:
			d.errorf(b.TypeRange, "Conflicting blocks", "A trigger has one source, and this one has a %s block at %s. Write a trigger for each.",
				first.Type, source.Position(first.TypeRange))
		}
	}
	if len(body.Blocks) == 0 {
		d.errorf(block.DefRange(), "Missing block", `A trigger needs a block that says where its events come from: `+
			`files { dir = "..." }, webhook { secret = "..." }, item { pattern = "..." }, match { rule = "..." }, `+
			`changes { source = "...", table = "..." } or call { service = "..." }.`)
	}
	t.When = d.overEvent(body, "when", func(e *expr.Expr) error { _, err := e.Bool(nil); return err })
	t.Input, t.OrderBy = d.overEvent(body, "input", evaluates), d.overEvent(body, "order_by", evaluates)
}

func evaluates(e *expr.Expr) error {
	_, err := e.Eval(nil)
	return err
}

// name reads the literal name of a service or a process.
func (d *decoder) name(body *hclsyntax.Body, attribute string) string {
	written := body.Attributes[attribute]
	if written == nil {
		return ""
	}
	name, diags := source.String(attribute, written.Expr)
	if d.report(diags) {
		d.report(source.CheckName(attribute, name, written.Expr.Range()))
	}
	return name
}

// overEvent decodes an attribute that is evaluated for each event. If it is constant, try is given it.
func (d *decoder) overEvent(body *hclsyntax.Body, name string, try func(*expr.Expr) error) *expr.Expr {
	written := body.Attributes[name]
	if written == nil {
		return nil
	}
	sound, refs := d.report(expr.CheckCalls(written.Expr)), expr.Refs(written.Expr)
	for _, ref := range refs {
		switch {
		case ref.Name != "event":
			d.errorf(ref.Range, "Unknown variable", "There is no variable %q in a trigger, only event.%s", ref.Name, d.meant(ref.Name))
		case d.fields != nil && ref.Field != "" && !slices.Contains(d.fields, ref.Field):
			d.errorf(ref.Range, "Unknown attribute", "The event of a %s block has no attribute %q, only %s.%s",
				d.trigger.Kind, ref.Field, strings.Join(d.fields, ", "), source.DidYouMean(ref.Field, d.fields))
		}
	}
	d.checkChanges(written.Expr)
	d.checkHeaders(written.Expr)
	e := expr.New(written.Expr, d.file.Text)
	if sound && len(refs) == 0 {
		d.invalid(written, try(e))
	}
	return e
}

func (d *decoder) meant(variable string) string {
	if slices.Contains(d.fields, variable) {
		return fmt.Sprintf(" Did you mean event.%s?", variable)
	}
	return source.DidYouMean(variable, []string{"event"})
}

// invalid reports an error from evaluating an attribute, without the position that it begins with.
func (d *decoder) invalid(written *hclsyntax.Attribute, err error) {
	if err != nil {
		_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), expr.New(written.Expr, d.file.Text).File), " ")
		d.errorf(written.Expr.Range(), "Invalid value", "%q cannot be used: %s.", written.Name, strings.TrimSuffix(cause, "."))
	}
}

// setting is an attribute of a source that does not depend on events. It is a string that is not blank.
type setting struct {
	name string
	dir  string // of its file
	expr *expr.Expr
}

// get evaluates the setting on this peer. Its errors begin with the file and line.
func (s setting) get() (string, error) {
	v, err := s.expr.Eval(&expr.Env{Functions: source.PeerFunctions(s.dir, func(string) {})})
	if err != nil {
		return "", err
	}
	switch text, ok := value.Text(v); {
	case !ok:
		return "", s.errorf("%s must be a string, not %s", s.name, value.Describe(v))
	case strings.TrimSpace(text) == "":
		return "", s.errorf("%s must not be empty", s.name)
	default:
		return text, nil
	}
}

func (s setting) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.expr.File, s.expr.Line, fmt.Errorf(format, args...))
}

// peerSetting decodes a setting that may call env() and file().
func (d *decoder) peerSetting(body *hclsyntax.Body, name string) setting {
	return d.setting(body, name, nil)
}

// setting decodes a setting. With read, it must be constant, and read is given its value.
func (d *decoder) setting(body *hclsyntax.Body, name string, read func(string) error) setting {
	written := body.Attributes[name]
	if written == nil {
		return setting{}
	}
	s := setting{name: name, dir: d.file.Dir, expr: expr.New(written.Expr, d.file.Text)}
	usesPeer, diags := source.CheckPeerCalls(written.Expr)
	switch refs := expr.Refs(written.Expr); {
	case !d.report(diags):
	case len(refs) > 0:
		d.errorf(refs[0].Range, "Variable not allowed", "%q is read before there is an event, so it cannot use variables.", name)
	case usesPeer && read != nil:
		d.errorf(written.Expr.Range(), "Constant required", `%q cannot use env() or file(). In a trigger, only "dir" and "secret" can.`, name)
	case !usesPeer:
		text, err := s.get()
		if err == nil && read != nil {
			if err = read(text); err != nil {
				err = s.errorf("%w", err)
			}
		}
		d.invalid(written, err)
	}
	return s
}
