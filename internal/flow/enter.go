package flow

import (
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
)

const defaultMaxRounds = 1_000_000

func (r *runner) enter(b *plan.Block) {
	r.Step = b.Name
	a := &attributes{env: &r.env}
	var proceed func()
	if a.bool(b.When, true) {
		proceed = r.evaluate(b, a)
	} else {
		proceed = func() {
			r.set("step."+b.Name, nil)
			r.goTo(b.Parent, b.Index+1)
		}
	}
	if a.err != nil {
		r.failWith(a.err, b)
		return
	}
	proceed()
}

// evaluate reads a block's attributes, and returns the move to make if all of them could be read.
func (r *runner) evaluate(b *plan.Block, a *attributes) func() {
	switch b.Kind {
	case plan.Step, plan.Start, plan.Gather:
		return r.evaluateCall(b, a)
	case plan.Parallel:
		return r.evaluateParallel(b, a)
	case plan.Each:
		return r.evaluateEach(b, a)
	case plan.Let:
		result := a.value(b.Value, nil)
		return func() { r.finish(b, result) }
	case plan.Fail:
		failure := &Failure{Code: a.string(b.Code, ""), Step: b.Name}
		failure.Message = a.string(b.Message, fmt.Sprintf("failed at %q", b.Name))
		return func() { r.fail(failure) }
	case plan.Choose:
		for _, c := range b.Bodies {
			if a.bool(c.When, true) {
				return func() { r.Phase, r.At = beginning, c.At }
			}
		}
		return func() { r.finish(b, nil) }
	case plan.Try:
		return func() {
			r.pushScope(Scope{Block: b.At, Mark: r.Serial})
			r.Phase, r.At = beginning, b.Bodies[0].At
		}
	case plan.Loop:
		state, most := a.value(b.State, nil), a.int(b.Max, "max", 0, defaultMaxRounds)
		return func() {
			r.pushScope(Scope{Block: b.At, Max: most})
			r.Phase, r.Last = testing, state
		}
	case plan.Sleep:
		until := r.after(a.duration(b.Duration, 0))
		if b.Until != nil {
			until = r.after(a.time(b.Until).Sub(r.setting.Now))
		}
		return func() { r.Phase, r.Last, r.Until = Sleeping, nil, until }
	case plan.Wait:
		var until int64
		if b.Timeout != nil {
			until = r.after(a.duration(b.Timeout, 0))
		}
		return func() { r.Phase, r.Last, r.Signal, r.Until = Listening, nil, b.Signal, until }
	}
	a.err = fmt.Errorf("this peer does not know %q blocks; upgrade it", b.Kind)
	return nil
}

func (r *runner) after(d time.Duration) int64 { return After(r.setting.Now, d) }

// After returns the Unix nanoseconds that are d after now, held within what they can express.
func After(now time.Time, d time.Duration) int64 {
	const latest = 1<<63 - 1
	from := now.UnixNano()
	return from + min(max(0, int64(d)), latest-from)
}

// test decides whether a loop runs another round.
func (r *runner) test(b *plan.Block) {
	scope := r.Scopes[len(r.Scopes)-1]
	r.Step = b.Name
	r.set("loop", value.Object(value.Member{Key: "state", Value: orNull(r.Last)}, value.Member{Key: "index", Value: value.Int(scope.Round)}))
	a := &attributes{env: &r.env}
	switch again := a.bool(b.While, true); {
	case a.err != nil:
		r.failWith(a.err, b)
	case !again:
		r.popScope()
		r.finish(b, r.Last)
	case scope.Round >= scope.Max:
		r.fail(&Failure{Code: call.CodeLoopLimit, Step: b.Name,
			Message: fmt.Sprintf("the loop would run more than %d rounds; mend its `while`, or raise its `max`", scope.Max)})
	default:
		r.Phase, r.At, r.Last = beginning, b.Bodies[0].At, nil
	}
}

// scopeVariable names what a try or loop gives its body.
func (r *runner) scopeVariable(scope Scope) string {
	if r.plan.Block(scope.Block).Kind == plan.Loop {
		return "loop"
	}
	return "error"
}

func (r *runner) pushScope(scope Scope) {
	scope.Outer = r.Values[r.scopeVariable(scope)]
	r.Scopes = append(r.Scopes, scope)
}

func (r *runner) popScope() {
	scope := r.Scopes[len(r.Scopes)-1]
	r.Scopes = r.Scopes[:len(r.Scopes)-1]
	r.set(r.scopeVariable(scope), scope.Outer)
}

// path names the blocks around b, for people.
func (r *runner) path(b *plan.Block) []string {
	var inner []string
	scopes := r.Scopes
	for s := b.Parent; s.At != r.Root; s = s.Parent.Parent {
		label := s.Parent.Name + "/" + s.Name
		if n := len(scopes) - 1; n >= 0 && scopes[n].Block == s.Parent.At {
			if s.Parent.Kind == plan.Loop {
				label = fmt.Sprintf("%s[%d]", s.Parent.Name, scopes[n].Round)
			}
			scopes = scopes[:n]
		}
		inner = append([]string{label}, inner...)
	}
	return append(r.Path[:len(r.Path):len(r.Path)], inner...)
}
