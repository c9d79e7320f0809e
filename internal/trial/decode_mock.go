package trial

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

var (
	answerAttributes = []string{"output", "error", "message", "transient", "unknown", "duration"}
	replyVariables   = []string{"input", "call"}

	mockSchema = source.Schema{
		Optional: slices.Concat(answerAttributes, []string{"peer", "labels", "cost", "unavailable"}),
		Repeated: []string{"reply"},
	}
	replySchema = source.Schema{Optional: slices.Concat(answerAttributes, []string{"when", "times"})}
)

func (d *decoder) decodeMock(block *hclsyntax.Block) {
	body := block.Body
	d.check(mockSchema, block, "a mock block")
	d.exclusive(body, "unavailable", answerAttributes...)
	m := &mock{at: block.DefRange(), service: block.Labels[0], peer: homePeer, unavailable: d.flag(body, "unavailable")}
	d.known(block.LabelRanges[0], "service", m.service, d.test.services)
	for _, name := range []string{"peer", "labels", "cost", "unavailable"} {
		if a := body.Attributes[name]; a != nil && call.Builtin(m.service) {
			d.errorf(a.NameRange, "Not allowed on a built-in service", "Every peer has %q, so its mock has no %q.", m.service, name)
		}
	}
	if peer, ok := constant(d, body, "peer", (*expr.Expr).String); ok {
		m.peer, d.diags = peer, append(d.diags, source.CheckName("peer", peer, rangeOf(body, "peer"))...)
	}
	m.labels, _ = constant(d, body, "labels", decoded[map[string]string](`an object of strings, such as { gpu = "yes" }`))
	m.cost, _ = constant(d, body, "cost", decoded[float64]("a number"))
	m.replies = d.decodeReplies(body)
	for _, other := range d.test.mocks {
		if other.service == m.service && other.peer == m.peer {
			d.errorf(m.at, "Duplicate mock", `%q already has a mock on the peer %q, at %s. For a second provider set "peer"; `+
				"for a sequence of answers use reply blocks.", m.service, m.peer, source.Position(other.at))
		}
	}
	d.test.mocks = append(d.test.mocks, m)
}

func (d *decoder) decodeReplies(body *hclsyntax.Body) []*reply {
	if source.Child(body, "reply") == nil {
		return []*reply{d.decodeAnswer(body)}
	}
	for _, name := range answerAttributes {
		if attribute := body.Attributes[name]; attribute != nil {
			d.errorf(attribute.NameRange, "Conflicting attributes", "This mock has reply blocks, so %q belongs in one of them.", name)
		}
	}
	var replies []*reply
	for i, block := range body.Blocks {
		d.check(replySchema, block, "a reply block")
		r := d.decodeAnswer(block.Body)
		r.when = deferred(d, block.Body, "when", (*expr.Expr).Bool, replyVariables...)
		times, counted := constant(d, block.Body, "times", (*expr.Expr).Int)
		switch {
		case counted && times < 1:
			d.errorf(rangeOf(block.Body, "times"), "Invalid value", `"times" must be at least 1.`)
		case counted:
			r.times = times
		case r.when == nil && i < len(body.Blocks)-1:
			r.times = 1
		}
		replies = append(replies, r)
	}
	return replies
}

func (d *decoder) decodeAnswer(body *hclsyntax.Body) *reply {
	d.exclusive(body, "output", "error", "message", "transient", "unknown")
	r := &reply{
		output:   deferred(d, body, "output", (*expr.Expr).Eval, replyVariables...),
		message:  deferred(d, body, "message", (*expr.Expr).String, replyVariables...),
		duration: deferred(d, body, "duration", (*expr.Expr).Duration, replyVariables...),
		unknown:  d.flag(body, "unknown"),
	}
	if r.unknown { // as when a connection drops
		r.code, r.transient = call.CodeConnection, true
	}
	if code, ok := constant(d, body, "error", decoded[string](`a code in quotes, such as "declined"`)); ok {
		if r.code = code; code == "" {
			d.errorf(rangeOf(body, "error"), "Invalid value", `The code in "error" must not be empty.`)
		}
	}
	if transient, ok := constant(d, body, "transient", (*expr.Expr).Bool); ok {
		r.transient = transient
	}
	for _, name := range []string{"message", "transient"} {
		if a := body.Attributes[name]; a != nil && !r.unknown && body.Attributes["error"] == nil && body.Attributes["output"] == nil {
			d.errorf(a.NameRange, "Missing attribute", `%q describes an error. Add its code: error = "CODE".`, name)
		}
	}
	return r
}
