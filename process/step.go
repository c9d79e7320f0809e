package process

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// maxExpanded bounds what defaults add to a definition, in bytes: each step holds its own copy.
const maxExpanded = 16 << 20

// defaults is the process's `defaults` block.
type defaults struct {
	timeout, providerTimeout *expr.Expr
	retry                    *plan.Retry
}

func (c *compiler) readDefaults(block *hclsyntax.Block) {
	if block == nil {
		return
	}
	c.check(block, defaultsSchema)
	a := c.attributes(block.Body, scope{outside: true})
	c.defaults = defaults{a.expr("timeout", isDuration), a.expr("provider_timeout", isDuration), c.retry(a)}
}

func (c *compiler) step(b *plan.Block, block *hclsyntax.Block, a attributes) {
	c.exactlyOne(block, "service", "process")
	b.Service, b.Process = c.service(a.body), c.name(a.body, "process")
	b.Input, b.Pivot = a.expr("input", nil), c.flag(a.body, "pivot")
	if b.ReadOnly = c.flag(a.body, "read_only"); b.ReadOnly && (b.Pivot || source.Child(a.body, "compensate") != nil) {
		c.errorf(a.body.Attributes["read_only"].NameRange, "Read-only step with an effect",
			"A step that changes nothing is no pivot, and has nothing to compensate. Remove one of the two from %q.", b.Name)
	}
	b.ReadOnly = b.ReadOnly || slices.Contains(readingBuiltins, b.Service)
	b.Timeout = a.expr("timeout", isDuration)
	b.Reads, b.Writes = a.names()
	b.ProviderTimeout = cmp.Or(a.expr("provider_timeout", isDuration), c.defaults.providerTimeout)
	if b.Process != "" && b.Service == "" {
		c.refuseOnChild(a.body)
	} else {
		b.Timeout, b.Retry = cmp.Or(b.Timeout, c.defaults.timeout), cmp.Or(c.retry(a), c.defaults.retry)
		b.Where, b.Prefer = a.where(), a.expr("prefer", isPreference)
		b.SamePeerAs = c.samePeerAs(a.body, b.At)
		if b.AtMostOnce = a.expr("at_most_once", isBool); a.isFalse("at_most_once") {
			b.AtMostOnce = nil // so that the step can be assured
		}
	}
	c.expand(block.DefRange(), c.defaults.sizeIn(b))
}

func (c *compiler) refuseOnChild(body *hclsyntax.Body) {
	const advice = "%q is about calling a service, and this step runs a process. Set it on the steps of that process."
	for _, name := range (names{"at_most_once", "where", "prefer", "same_peer_as"}) {
		if a := body.Attributes[name]; a != nil {
			c.errorf(a.NameRange, "Not allowed on a child step", advice, name)
		}
	}
	if retry := source.Child(body, "retry"); retry != nil { // harmless: a child has no transient errors
		c.warnf(retry.TypeRange, `"retry" has no effect on a child step`, advice, "retry")
	}
}

func (c *compiler) retry(parent attributes) *plan.Retry {
	block := source.Child(parent.body, "retry")
	if block == nil {
		return nil
	}
	c.check(block, retrySchema)
	a := c.attributes(block.Body, parent.scope)
	r := &plan.Retry{
		Attempts:   a.expr("attempts", atLeast(1)),
		Backoff:    a.expr("backoff", isDuration),
		MaxBackoff: a.expr("max_backoff", isDuration),
		Forever:    c.flag(a.body, "forever"),
	}
	if r.Forever && r.Attempts != nil {
		c.warnf(a.body.Attributes["attempts"].NameRange, `"attempts" has no effect`,
			"With forever = true there is no last attempt. Remove one of the two.")
	}
	return r
}

func (c *compiler) compensate(b *plan.Block, block *hclsyntax.Block, in scope) {
	if block == nil {
		return
	}
	c.check(block, compensateSchema)
	if b.Pivot {
		c.errorf(block.TypeRange, "Pivot with a compensation",
			"A pivot is a step that cannot be undone. Remove either compensate or pivot = true from %q.", b.Name)
	}
	in.undoing = b
	a := c.attributes(block.Body, in)
	b.Compensate = &plan.Compensate{
		Service:    c.service(a.body),
		Input:      a.expr("input", nil),
		When:       a.expr("when", isBool),
		SamePeerAs: c.samePeerAs(a.body, b.End),
	}
}

// sizeIn returns how many bytes of the defaults a step has taken.
func (d defaults) sizeIn(b *plan.Block) int {
	size := 0
	add := func(taken bool, all ...*expr.Expr) {
		for _, e := range all {
			if taken && e != nil {
				size += len(e.Source)
			}
		}
	}
	add(b.Timeout == d.timeout, d.timeout)
	add(b.ProviderTimeout == d.providerTimeout, d.providerTimeout)
	if r := d.retry; r != nil {
		add(b.Retry == r, r.Attempts, r.Backoff, r.MaxBackoff)
	}
	return size
}

func (c *compiler) expand(at hcl.Range, size int) {
	if c.expanded <= maxExpanded && c.expanded+size > maxExpanded {
		c.errorf(at, "Defaults too large",
			"Each step holds a copy of the defaults, and the limit for all the copies is %d MiB. Shorten their expressions.", maxExpanded>>20)
	}
	c.expanded += size
}
