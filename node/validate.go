package node

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/graph"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/trigger"
	"github.com/osiris-hdb/osiris/internal/view"
	"github.com/osiris-hdb/osiris/process"
)

const (
	maxProblems = 200
	// caveatTime is short because somebody is typing. Past it, the cluster's warnings are left out.
	caveatTime = time.Second
)

func (p *peer) Validate(ctx context.Context, given api.File) (api.Validation, error) {
	if err := checkSize(given); err != nil {
		return api.Validation{}, err
	}
	var v api.Validation
	file, diags := source.Parse(given.Name, "", []byte(given.Text))
	if !diags.HasErrors() {
		v.Formatted = string(source.Format(file))
	}
	files, ruler := []*source.File{file}, source.NewRuler(file)
	plans, ofProcesses := process.Compile(files)
	_, ofServices := service.Decode(files)
	_, ofTriggers := trigger.Decode(files)
	_, ofSources := data.Decode(files)
	_, ofViews := view.Decode(files)
	diags = slices.Concat(diags, ofProcesses, ofServices, ofTriggers, ofSources, ofViews)

	written := map[string]*hclsyntax.Block{}
	for _, block := range slices.Backward(file.Blocks("process")) { // of two with one name, the first is compiled
		if len(block.Labels) == 1 {
			written[block.Labels[0]] = block
		}
	}
	for _, whole := range plans {
		d := define(whole)
		graph.Locate(&d.Graph, written[whole.Name], ruler)
		v.Processes = append(v.Processes, d)
	}
	diags = append(diags, p.locateCaveats(ctx, plans, written)...)
	v.Valid = !diags.HasErrors()
	v.Problems, v.MoreProblems = problems(diags, file, ruler)
	return v, nil
}

// locateCaveats returns the warnings that a deploy would give, each at the places that cause it.
func (p *peer) locateCaveats(ctx context.Context, plans []*plan.Process, written map[string]*hclsyntax.Block) (diags hcl.Diagnostics) {
	ctx, cancel := context.WithTimeout(ctx, caveatTime)
	defer cancel()
	places := map[string]map[mention][]hcl.Range{}
	for _, c := range p.caveats(ctx, plans) {
		if places[c.process] == nil {
			places[c.process] = map[mention][]hcl.Range{}
			findMentions(written[c.process].Body, places[c.process])
		}
		for _, at := range places[c.process][c.about] {
			diags = append(diags, source.Warnf(at, c.summary, "%s.", c.text))
		}
	}
	return diags
}

func findMentions(body *hclsyntax.Body, places map[mention][]hcl.Range) {
	for _, name := range []string{"service", "process", "failover", "allow"} {
		if a := body.Attributes[name]; a != nil {
			text, _ := source.String(name, a.Expr) // "" for a flag or a list
			places[mention{name, text}] = append(places[mention{name, text}], a.Expr.Range())
		}
	}
	for _, block := range body.Blocks {
		if block.Type == string(plan.Step) {
			places[mention{block.Type, block.Labels[0]}] = block.LabelRanges
		}
		findMentions(block.Body, places)
	}
}

// problems lists diagnostics in file order. If there are too many, it keeps errors before warnings.
func problems(diags hcl.Diagnostics, file *source.File, ruler *source.Ruler) (listed []api.Diagnostic, more int) {
	if more = max(0, len(diags)-maxProblems); more > 0 {
		slices.SortStableFunc(diags, func(a, b *hcl.Diagnostic) int { return cmp.Compare(a.Severity, b.Severity) })
	}
	for _, found := range source.Problems(diags[:len(diags)-more], []*source.File{file}) {
		listed = append(listed, api.Diagnostic{Severity: found.Severity, Summary: found.Summary, Detail: found.Detail, Range: ruler.Range(found.At)})
	}
	return listed, more
}
