package flow

// Lose notes that a part of the instance is gone for good. The token is stopped, even past a pivot, and
// so is every join and token that it reports to.
func (t *Token) Lose(loss *Failure) {
	if t.Loss == nil {
		t.Loss = loss
	}
	if t.Stop == nil {
		t.Stop = &Stop{Scope: t.Branch, Code: loss.Code, Message: loss.Message, Restarts: t.Restarts}
	}
}

// Maroon tells a token that the seat which it needs next is gone. It reports false if the token has
// nothing left to undo, and nobody to tell.
func (t *Token) Maroon(loss *Failure) bool {
	t.Lose(loss)
	switch {
	case t.Phase == Recalling:
		t.Phase, t.Undo = unwinding, t.Undo[:len(t.Undo)-1]
	case t.Phase == Stuck: // nobody can decide any more, and what came before it must not be undone first
		t.abandon(loss)
		t.Undo = nil
	case t.Phase != Done:
	case t.Branch == "" || len(t.Undo) == 0:
		return false
	default:
		t.abandon(loss)
		t.Reported = true
	}
	return true
}
