package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// moveCost is the fuel that one move uses, beside its expressions.
const moveCost = 10

// Setting is what Run may know of the seat that it runs on.
type Setting struct {
	Plan *plan.Process // nil if none of it is held
	Seat wire.Seat
	Now  time.Time
	Fuel int // in the units of expr.Env.Spent; Run makes at least one move
}

// Result is what a Run leaves to the engine, beside the token's new Phase.
type Result struct {
	Spent    int
	Withheld bool  // the token needs more of its plan than is held
	Fork     *Fork // the token has begun Joining
}

// runner makes one token's moves. A move evaluates first and changes the token afterwards, so that
// one which meets a withheld expression can be made again.
type runner struct {
	*Token
	setting Setting
	plan    *plan.Process
	env     expr.Env
	result  Result
}

// Run moves a token until it must wait, or its fuel is spent.
func Run(t *Token, setting Setting) (result Result) {
	if t.obey(); !t.Runnable() {
		return Result{}
	}
	defer t.derail(&result)
	r := &runner{Token: t, setting: setting, plan: setting.Plan}
	r.env.Lookup = t.lookup
	for more := true; more; more = t.Runnable() && !r.result.Withheld && r.env.Spent < setting.Fuel {
		r.move()
		r.env.Spent += moveCost
		t.obey()
	}
	r.prune()
	r.result.Spent = r.env.Spent
	return r.result
}

func (r *runner) move() {
	switch {
	case r.Phase == unwinding:
		r.unwind()
	case r.Phase == returned && r.Call.undoes():
		r.compensated()
	case r.Phase == returned && r.Root == 0:
		r.answer()
	case r.plan == nil:
		r.result.Withheld = true
	case r.Phase == beginning:
		r.Last = nil
		r.goTo(r.plan.Sequence(r.At), 0)
	case r.Phase == entering:
		r.enter(r.plan.Block(r.At))
	case r.Phase == testing:
		r.test(r.plan.Block(r.At))
	case r.Phase == returned:
		r.returnFrom(r.plan.Block(r.At))
	case r.Phase == closing:
		r.close(r.plan.Sequence(r.At))
	case r.Phase == skipping:
		r.skip()
	default:
		panic(fmt.Sprintf("token %s/%s is in the unknown phase %d", r.Instance, r.Branch, r.Phase))
	}
}

func (r *runner) goTo(s *plan.Sequence, index int) {
	if index < len(s.Blocks) {
		r.Phase, r.At = entering, s.Blocks[index].At
	} else {
		r.Phase, r.At = closing, s.At
	}
}

// finish gives a block its result, and goes on to the next.
func (r *runner) finish(b *plan.Block, result json.RawMessage) {
	r.Phase, r.At, r.Last, r.Step = returned, b.At, result, b.Name
	r.set("step."+b.Name, result)
	if r.overloaded() {
		r.fail(&Failure{Code: call.CodeTooLarge, Step: b.Name, Message: fmt.Sprintf(
			"the instance would carry more than %d MiB at one time; pass references to large data instead", maxCarried>>20)})
		return
	}
	r.goTo(b.Parent, b.Index+1)
}

func (r *runner) close(s *plan.Sequence) {
	result := r.Last
	if s.Output != nil {
		var err error
		if result, err = s.Output.Eval(&r.env); err != nil {
			r.failWith(err, s.Parent)
			return
		}
	}
	r.leave(s, result)
}

// leave hands a sequence's result to whatever holds the sequence.
func (r *runner) leave(s *plan.Sequence, result json.RawMessage) {
	switch b := s.Parent; {
	case s.At == r.Root:
		r.Phase, r.Last = Done, result
	case b.Kind == plan.Loop:
		r.Scopes[len(r.Scopes)-1].Round++
		r.Phase, r.At, r.Last = testing, b.At, result
	case b.Kind == plan.Try:
		r.popScope()
		fallthrough
	default:
		r.finish(b, result)
	}
}

func (r *runner) skip() {
	if r.Resume == closing {
		r.leave(r.plan.Sequence(r.At), r.Last)
		return
	}
	if r.Resume == testing {
		r.popScope()
	}
	b := r.plan.Block(r.At)
	r.passed(b)
	r.finish(b, r.Last)
}

// returnFrom takes in the end of a block that had to wait.
func (r *runner) returnFrom(b *plan.Block) {
	if r.Fault != nil && r.blocked(b) {
		return
	}
	if c := r.Call; c != nil && (r.Fault == nil || c.Doubt) && !r.recordEffect(b, c) {
		return
	}
	r.Call = nil
	if r.Fault != nil {
		r.Phase = entering // what a retry repeats
		r.fail(r.Fault)
		return
	}
	r.passed(b)
	r.finish(b, r.Last)
}

// passed notes that a block succeeded. Nothing is undone across a pivot.
func (r *runner) passed(b *plan.Block) {
	if b.Pivot {
		r.Pivot, r.Undo = b.At, nil
		if r.Stop != nil && !r.Heeds(*r.Stop) {
			r.Stop = nil
		}
	}
}

// answer ends a branch of a gather, which is one call.
func (r *runner) answer() {
	r.Phase, r.Failure, r.Fault, r.Call = Done, r.Fault, nil, nil
}

// failWith fails a block, or the process if it is nil, because of an expression.
func (r *runner) failWith(err error, b *plan.Block) {
	if errors.Is(err, expr.ErrWithheld) {
		r.result.Withheld = true
		return
	}
	step := ""
	if b != nil {
		step = b.Name
	}
	r.fail(expressionFailure(err, step))
}

func expressionFailure(err error, step string) *Failure {
	code := call.CodeExpression
	if errors.Is(err, value.ErrTooLarge) {
		code = call.CodeTooLarge
	}
	return &Failure{Code: code, Message: err.Error(), Step: step}
}
