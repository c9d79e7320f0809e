package flow

import (
	"errors"
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/ident"
)

// These keep the keys that a token's fields become within what a store takes.
const (
	maxName  = 512
	maxScope = 8 << 10
)

var (
	errID     = errors.New("it names no instance")
	errBranch = errors.New("it names no branch")
	errName   = errors.New("it has a name that no plan, service, process or signal can have")
	errPhase  = errors.New("it is in a phase in which no token travels")
	errLack   = errors.New("it lacks what its phase needs")
	errTime   = errors.New("it has a time before 1970")
)

// Check says what is malformed about a token from another seat, as far as that shows without its plan.
// It allocates nothing, and does not look inside values.
func (t *Token) Check() error {
	switch {
	case ident.Home(t.Instance) == 0, t.Lineage.Root != "" && ident.Home(t.Lineage.Root) == 0:
		return errID
	case !IsBranch(t.Branch), t.Stop != nil && !IsScope(t.Stop.Scope):
		return errBranch
	case !IsName(t.Plan), t.Signal != "" && !IsName(t.Signal):
		return errName
	case t.Until < 0:
		return errTime
	}
	if err := t.checkPhase(); err != nil {
		return err
	}
	if err := t.Call.check(); err != nil {
		return err
	}
	return checkUndo(t.Undo)
}

func (t *Token) checkPhase() error {
	complete := true
	switch t.Phase {
	case Calling, Spawning:
		complete = t.canCall(t.Phase)
	case Locking:
		complete = t.Resume == beginning || t.canCall(t.Resume)
	case Listening:
		complete = t.Signal != ""
	case Recalling:
		complete = len(t.Undo) > 0
	case Stuck:
		repeatable := t.Call == nil && t.Resume < Calling && (t.Resume != unwinding || len(t.Undo) > 0)
		complete = t.Fault != nil && (repeatable || t.canCall(Calling))
	case Done:
	default:
		return errPhase
	}
	if !complete {
		return errLack
	}
	return nil
}

func (t *Token) canCall(phase Phase) bool {
	c := t.Call
	return c != nil && (phase == Spawning && c.Process != "" || (phase == Calling || phase == Gathering) && c.Service != "")
}

func (c *Call) check() error {
	switch {
	case c == nil:
	case c.Service != "" && !IsName(c.Service), c.Process != "" && !IsName(c.Process):
		return errName
	case c.NotBefore < 0, c.GiveUp < 0, c.Deadline < 0:
		return errTime
	}
	return nil
}

func checkUndo(list []Undo) error {
	for i := range list {
		u := &list[i]
		if !IsScope(u.Stash) {
			return errBranch
		}
		if u.Call != nil && u.Call.Service == "" {
			return errLack
		}
		if err := u.Call.check(); err != nil {
			return err
		}
		for _, inner := range u.Lists {
			if err := checkUndo(inner); err != nil {
				return err
			}
		}
	}
	return nil
}

// IsName reports whether text can be a part of a key, as a name or a hash is.
func IsName(text string) bool {
	return text != "" && len(text) <= maxName && strings.IndexByte(text, 0) < 0
}

// IsScope reports whether text is a branch's name or a fork's scope.
func IsScope(text string) bool {
	separator, other, numbered := byte('.'), byte('/'), false
	for i := range min(len(text), maxScope) {
		switch c := text[i]; {
		case '0' <= c && c <= '9':
			numbered = true
		case c == 'u' && !numbered:
		case c == separator && numbered:
			if separator, other, numbered = other, separator, false; i == len(text)-1 {
				return true
			}
		default:
			return false
		}
	}
	return text == ""
}

// IsBranch reports whether text is a branch's name.
func IsBranch(text string) bool { return IsScope(text) && !strings.HasSuffix(text, ".") }

// derail is deferred by Run. Whether a token's places are those of its plan shows only as it moves, since
// the plan may come after it. A move changes nothing but the token, so one that fails costs only its instance.
func (t *Token) derail(result *Result) {
	cause := recover()
	if cause == nil {
		return
	}
	loss := &Failure{Code: call.CodeLost, Step: t.Step, Message: fmt.Sprintf(
		"the instance cannot go on from place %d, which does not fit its process (%v); "+
			"a peer has a damaged store, or runs another version of Osiris", t.At, cause)}
	t.Lose(loss)
	t.abandon(loss)
	t.Values, t.Scopes = nil, nil
	*result = Result{Spent: moveCost}
}
