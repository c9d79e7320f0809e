package flow

import "strings"

// Stop tells the branches in a scope to go no further, and to undo what they did.
type Stop struct {
	Scope   string `cbor:"1,keyasint,omitempty"` // a prefix of Branch; empty for the whole instance
	Force   bool   `cbor:"2,keyasint,omitempty"` // undo nothing, and wait for nothing
	Code    string `cbor:"3,keyasint,omitempty"`
	Message string `cbor:"4,keyasint,omitempty"`
	// Restarts keeps the stop of a whole instance from the tokens that begin it anew. Other scopes
	// are never used twice.
	Restarts int `cbor:"5,keyasint,omitempty"`
}

// Heeds reports whether a stop concerns the token. Pivots stand only in the root branch, so only a
// stop of the whole instance can have one inside its scope.
func (t *Token) Heeds(s Stop) bool {
	return strings.HasPrefix(t.Branch, s.Scope) && (s.Force || s.Scope != "" || t.Pivot == 0 && t.Restarts == s.Restarts)
}

// Supersedes reports whether the stop asks more than an earlier one of the same scope.
func (s Stop) Supersedes(earlier Stop) bool {
	return !earlier.Force && (s.Force || s.Restarts > earlier.Restarts)
}

// Halt gives the token a stop, which Run then obeys. It reports whether that is news to the token.
func (t *Token) Halt(s Stop) bool {
	if !t.Heeds(s) {
		return false
	}
	if old := t.Stop; old != nil && (old.Force || !s.Force && len(old.Scope) <= len(s.Scope)) {
		return false
	}
	t.Stop = &s
	return true
}

// Interrupts reports whether the token's stop is to cut its running call short.
func (t *Token) Interrupts() bool {
	c := t.Call
	return t.Stop != nil && (t.Stop.Force || !c.Compensated && !c.Pivot && !c.undoes())
}

func (t *Token) stopFailure() *Failure {
	return &Failure{Code: t.Stop.Code, Message: t.Stop.Message, Step: t.Step}
}

// obey turns a stopped token round, as soon as that loses track of no effect.
func (t *Token) obey() {
	switch {
	case t.Stop == nil || t.Phase == Joining || t.Phase == Awaiting: // the engine passes the stop down
	case t.Stop.Force:
		t.abandon(t.stopFailure())
		t.Phase, t.Undo = Done, nil
	case t.Failure != nil:
		if t.Catch != 0 { // no try takes a stop
			t.Failure, t.Catch = t.stopFailure(), 0
		}
	case t.Phase == returned: // its effect is recorded first
	case t.Phase == Done && t.Branch != "": // its join decides whether it counts
	case t.Call != nil && t.Call.awaitsAnswer():
	case t.Call != nil && t.Call.Doubt:
		t.Fail(t.Stop.Code, t.Stop.Message)
	default:
		t.abandon(t.stopFailure())
	}
}
