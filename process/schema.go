package process

import (
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

type names = []string

var (
	kinds = names{"step", "start", "let", "parallel", "each", "choose", "try", "loop", "wait", "sleep", "fail", "gather"}

	processSchema = source.Schema{
		Optional: names{"description", "timeout", "failover", "allow", "output", "reads", "writes"},
		Blocks:   append(names{"input"}, kinds...),
		Single:   names{"defaults", "schedule"},
	}
	inputSchema      = source.Schema{Optional: names{"type", "default", "description"}}
	defaultsSchema   = source.Schema{Optional: names{"timeout", "provider_timeout"}, Single: names{"retry"}}
	retrySchema      = source.Schema{Optional: names{"attempts", "backoff", "max_backoff", "forever"}}
	compensateSchema = source.Schema{Required: names{"service"}, Optional: names{"input", "when", "same_peer_as"}}

	blockSchemas = map[plan.Kind]source.Schema{
		plan.Step: {
			Optional: names{"service", "process", "input", "when", "timeout", "provider_timeout", "pivot",
				"at_most_once", "where", "prefer", "same_peer_as", "read_only", "reads", "writes"},
			Single: names{"retry", "compensate"},
		},
		plan.Start:    {Required: names{"process"}, Optional: names{"input", "when"}},
		plan.Let:      {Required: names{"value"}, Optional: names{"when"}},
		plan.Parallel: {Optional: names{"need", "when"}, Blocks: names{"branch"}},
		plan.Each:     {Required: names{"items"}, Optional: names{"concurrency", "when", "output"}, Blocks: kinds},
		plan.Choose:   {Optional: names{"when"}, Blocks: names{"case"}},
		plan.Try:      {Optional: names{"when"}, Blocks: names{"option"}},
		plan.Loop:     {Required: names{"while"}, Optional: names{"state", "max", "when", "output"}, Blocks: kinds},
		plan.Wait:     {Required: names{"signal"}, Optional: names{"timeout", "when"}},
		plan.Sleep:    {Optional: names{"duration", "until", "when"}},
		plan.Fail:     {Required: names{"code"}, Optional: names{"message", "when"}},
		plan.Gather:   {Required: names{"service"}, Optional: names{"input", "where", "timeout", "need", "when"}},
	}

	armSchemas = map[string]source.Schema{
		"branch": {Optional: names{"output"}, Blocks: kinds},
		"case":   {Optional: names{"when", "output"}, Blocks: kinds},
		"option": {Optional: names{"on", "output"}, Blocks: kinds},
	}
)

func (c *compiler) check(block *hclsyntax.Block, schema source.Schema) {
	c.report(schema.Check(block.Body, "this "+block.Type+" block"))
}

const maxLabel = 128

// claim enters a block's name among those taken, and reports whether it was free.
func (c *compiler) claim(taken map[string]hcl.Range, what string, block *hclsyntax.Block) bool {
	name, at := block.Labels[0], block.LabelRanges[0]
	if first, found := taken[name]; found {
		c.errorf(at, "Duplicate "+what+" name", "The name %q is already used at %s. Rename one of the two.",
			name, source.Position(first))
		return false
	}
	taken[name] = at
	return true
}

// label returns a name that is local to the process. It may go into a header, but not into a URL.
func (c *compiler) label(block *hclsyntax.Block) string {
	name := block.Labels[0]
	if name == "" || len(name) > maxLabel || strings.ContainsFunc(name, unicode.IsControl) {
		c.errorf(block.LabelRanges[0], "Invalid name", "A name has 1 to %d bytes and no control characters.", maxLabel)
	}
	return name
}
