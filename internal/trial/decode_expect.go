package trial

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

var (
	expectSchema = source.Schema{Optional: []string{"status", "output", "error", "calls"}}
	assertSchema = source.Schema{Required: []string{"condition"}, Optional: []string{"error_message"}}

	defaultExpectation = expectation{status: api.Completed}

	statuses        = []string{api.Completed, api.Failed, api.Cancelled, api.Terminated, api.Stuck, api.Running, api.Compensating}
	attemptStatuses = []string{engine.AttemptCompleted, engine.AttemptFailed, engine.AttemptUnknown, engine.AttemptInterrupted}
	assertVariables = []string{"input", "status", "output", "error", "calls", "elapsed"}
)

// fields lists what a pattern may hold, and for those that are names, which there are.
type fields map[string][]string

func (d *decoder) decodeExpect(block *hclsyntax.Block) {
	body, e := block.Body, &d.test.expect
	d.check(expectSchema, block, "an expect block")
	d.exclusive(body, "output", "error")
	e.output = d.value(body, "output")
	if wanted := d.value(body, "error"); wanted != nil {
		if _, short := value.Text(wanted); short {
			wanted = value.Object(value.Member{Key: "code", Value: wanted})
		}
		e.status = ""
		e.error = d.pattern(rangeOf(body, "error"), wanted, fields{"code": nil, "message": nil, "step": blockNames(d.test.process)})
	}
	if status := d.choice(body, "status", "status", statuses); status != "" {
		e.status = status
	}
	if calls, ok := constant(d, body, "calls", decoded[[]json.RawMessage](`a list, such as ["reserve", "undo reserve"]`)); ok {
		e.calls = d.callPatterns(body.Attributes["calls"].Expr, calls)
	}
}

func (d *decoder) callPatterns(list hclsyntax.Expression, calls []json.RawMessage) []pattern {
	allowed := fields{
		"step": d.test.steps, "service": d.test.services, "action": {actionDo, actionUndo},
		"status": attemptStatuses, "input": nil, "peer": nil, "attempt": nil,
	}
	patterns := make([]pattern, len(calls))
	for i, wanted := range calls {
		at := list.Range()
		if tuple, ok := list.(*hclsyntax.TupleConsExpr); ok {
			at = tuple.Exprs[i].Range()
		}
		if text, short := value.Text(wanted); short {
			step, undo := strings.CutPrefix(text, actionUndo+" ")
			wanted = object("step", value.String(step), "action", value.String(action(undo)))
		}
		patterns[i] = d.pattern(at, wanted, allowed)
		if patterns[i]["step"] != nil && patterns[i]["action"] == nil && patterns[i]["service"] == nil {
			patterns[i]["action"] = value.String(actionDo)
		}
	}
	return patterns
}

func (d *decoder) pattern(at hcl.Range, wanted json.RawMessage, allowed fields) pattern {
	members, ok := value.Members(wanted)
	if !ok {
		d.errorf(at, "Invalid value", "This must be a string or an object, not %s.", value.Describe(wanted))
	}
	p := pattern{}
	for _, m := range members {
		p[m.Key] = m.Value
		if !d.known(at, "field", m.Key, slices.Sorted(maps.Keys(allowed))) || allowed[m.Key] == nil {
			continue
		}
		if name, ok := value.Text(m.Value); ok {
			d.known(at, m.Key, name, allowed[m.Key])
		} else {
			d.errorf(at, "Invalid value", "%q must be a string, not %s.", m.Key, value.Describe(m.Value))
		}
	}
	return p
}

func (d *decoder) decodeAssert(block *hclsyntax.Block) {
	d.check(assertSchema, block, "an assert block")
	d.test.asserts = append(d.test.asserts, assertion{
		at:        block.DefRange(),
		condition: deferred(d, block.Body, "condition", (*expr.Expr).Bool, assertVariables...),
		message:   deferred(d, block.Body, "error_message", (*expr.Expr).String, assertVariables...),
	})
}
