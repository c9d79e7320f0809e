package flow

import (
	"encoding/json"
	"slices"

	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
)

// fail acts on a failure at the token's place: it undoes back to an alternative, gives the branch
// up, or gets stuck. The token's Phase is what a retry would repeat.
func (r *runner) fail(f *Failure) {
	r.Fault = nil
	if r.Stop != nil {
		r.abandon(r.stopFailure())
		return
	}
	option, contained := r.handler(f)
	switch {
	case option != nil:
		for r.Scopes[len(r.Scopes)-1].Block != option.Parent.At {
			r.popScope()
		}
		r.Phase, r.Failure, r.Catch, r.Last = unwinding, f, option.At, nil
	case contained || r.Pivot == 0:
		r.abandon(f)
	default:
		r.Phase, r.Resume, r.Fault = Stuck, r.Phase, f
	}
}

// blocked makes the token stuck if its failed call leaves it no way on or back. The call is kept,
// so that a retry has the same key.
func (r *runner) blocked(b *plan.Block) bool {
	if r.Call == nil || b.Kind != plan.Step || b.Service == "" {
		return false
	}
	if !r.Call.awaitsAnswer() {
		if r.Pivot == 0 || r.Stop != nil {
			return false
		}
		if _, contained := r.handler(r.Fault); contained {
			return false
		}
	}
	r.Phase = Stuck
	return true
}

// handler looks outward for what takes a failure without undoing a pivot. It returns the option, if
// that is in this token's branch, and whether anything at all may keep the instance from failing.
func (r *runner) handler(f *Failure) (option *plan.Sequence, contained bool) {
	s := r.plan.Sequence(r.At)
	if s == nil {
		s = r.plan.Block(r.At).Parent
	}
	for own := true; s.Parent != nil && s.At > r.Pivot; s = s.Parent.Parent {
		own = own && s.At != r.Root
		switch b := s.Parent; {
		case b.Kind == plan.Parallel && b.Need != nil:
			return nil, true
		case b.Kind == plan.Try:
			for _, next := range b.Bodies[s.Index+1:] {
				if len(next.On) > 0 && !slices.Contains(next.On, f.Code) {
					continue
				}
				if own {
					return next, true
				}
				return nil, true
			}
		}
	}
	return nil, false
}

// Dooms reports whether a failure of the block that a root token is at will fail the instance.
func (t *Token) Dooms(p *plan.Process, f *Failure) bool {
	if t.Branch != "" || t.Pivot != 0 || p == nil || p.Block(t.At) == nil {
		return false
	}
	_, contained := (&runner{Token: t, plan: p}).handler(f)
	return !contained
}

// abandon gives the whole branch up.
func (t *Token) abandon(f *Failure) {
	t.Failure, t.Fault, t.Catch, t.Last, t.Call, t.Until, t.Signal = f, nil, 0, nil, nil, 0, ""
	t.Phase, t.Names = unwinding, locks.Names{}
}

// Doomed returns the failure that the whole instance is being undone for, if this is its root token.
func (t *Token) Doomed() *Failure {
	if t.Branch == "" && t.Catch == 0 {
		return t.Failure
	}
	return nil
}

// catch begins the option that takes the failure, now that the one before it is undone.
func (r *runner) catch() {
	r.set("error", r.Failure.json(true))
	r.Phase, r.At, r.Catch, r.Failure = beginning, r.Catch, 0, nil
}

func (f *Failure) json(withStep bool) json.RawMessage {
	members := []value.Member{{Key: "code", Value: value.String(f.Code)}, {Key: "message", Value: value.String(f.Message)}}
	if withStep {
		members = append(members, value.Member{Key: "step", Value: value.String(f.Step)})
	}
	return value.Object(members...)
}
