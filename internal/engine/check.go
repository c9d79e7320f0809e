package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Members are trusted not to lie, but not to be free of faults. So what comes from another seat is refused
// if no seat could have sent it, and a token is dropped if this seat has no place for it. What could be
// true is believed, and values are not looked into.

const (
	// strayEvery is the least time between two warnings of dropped tokens.
	strayEvery = 10 * time.Second
	// maxMailKey leaves room for a signal's name and serial.
	maxMailKey = 1 << 10
)

var (
	errFrame      = errors.New("a frame holds nothing")
	errStop       = errors.New("a stop names no instance or scope")
	errReceipt    = errors.New("a receipt acknowledges what was never sent, or names no service")
	errMessage    = errors.New("a message holds nothing, or more than one thing")
	errInstance   = errors.New("a message names no instance or branch")
	errNotice     = errors.New("a notice tells nothing")
	errLoss       = errors.New("a question calls a seat lost that cannot be")
	errDelegation = errors.New("a delegation holds no new instance of this seat")
)

func isID(id string) bool { return ident.Home(id) != 0 }

func (f *Frame) check(l *link) error {
	switch r := f.Receipt; {
	case r != nil:
		// Until the Hello has been checked, too high a mark is the sign of an old copy of a data folder.
		if l.ready && !r.Hello && r.Mark > l.Highest || slices.ContainsFunc(r.Loads, func(s ServiceLoad) bool { return !flow.IsName(s.Service) }) {
			return errReceipt
		}
	case f.Stop != nil:
		if !isID(f.Stop.Instance) || !flow.IsScope(f.Stop.Stop.Scope) {
			return errStop
		}
	case f.Data == nil:
		return errFrame
	}
	return nil
}

func (m *message) fields() (count int) {
	for _, set := range [...]bool{
		m.Token != nil, m.Notice != nil, m.Forget != "", m.Delegation != nil, m.Ended != "", m.Called != nil, m.Question != nil, m.Answer != nil,
	} {
		if set {
			count++
		}
	}
	return count
}

// vet refuses a message that is malformed.
func (e *Engine) vet(from wire.Seat, m *message) error {
	switch {
	case m.fields() != 1:
		return errMessage
	case m.Token != nil:
		if err := m.Token.Check(); err != nil {
			return fmt.Errorf("the token of instance %.20q is malformed: %w", m.Token.Instance, err)
		}
	case m.Notice != nil && !m.Notice.Pivoted && m.Notice.Failure == nil:
		return errNotice
	case m.Notice != nil && !isID(m.Notice.Instance), m.Forget != "" && !isID(m.Forget), m.Ended != "" && !isID(m.Ended),
		m.Question != nil && slices.ContainsFunc(m.Question.Instances, func(id string) bool { return !isID(id) }),
		m.Answer != nil && slices.ContainsFunc(m.Answer.Traces, func(t Trace) bool { return !isID(t.Instance) || !flow.IsBranch(t.Branch) }):
		return errInstance
	case m.Question != nil && slices.ContainsFunc(m.Question.Losses, func(l seating.Loss) bool {
		return l.Seat == 0 || l.Seat == e.seat || l.Seat == from || l.Host == ""
	}):
		return errLoss
	case m.Delegation != nil && (!e.isNew(m.Delegation.Instance) || slices.ContainsFunc(m.Delegation.Mail, letter.malformed)):
		return errDelegation
	}
	return nil
}

// isNew reports whether an instance is this seat's to begin, and refers to nothing of its sponsor's.
func (e *Engine) isNew(inst *Instance) bool {
	return inst != nil && ident.Home(inst.ID) == e.seat && ident.Sponsored(inst.ID) && flow.IsName(inst.Plan) &&
		inst.Status == api.Running && inst.Pending == nil && !inst.Claiming && !inst.Proxy && inst.Deadline == 0 &&
		inst.Caller == "" && inst.Lane == "" && inst.EventID == "" && inst.Lineage == flow.Lineage{} && !Exists(e.store, inst.ID)
}

func (l letter) malformed() bool {
	signal := strings.HasPrefix(l.Key, mailSignal) && len(l.Key) > len(mailSignal)+8
	return len(l.Value) == 0 || len(l.Key) > maxMailKey || !signal && !strings.HasPrefix(l.Key, mailKey)
}

// homeless reports whether a token waits at its home for an instance that never began there. After a
// loss, tokens can outlive their instance.
func (e *Engine) homeless(t *flow.Token) bool {
	return (t.Phase == flow.Listening || t.Phase == flow.Spawning || t.Phase == flow.Locking || t.Phase == flow.Stuck) &&
		len(e.losses) == 0 && e.store.Get(tableInstances+t.Instance) == nil && !Exists(e.store, t.Instance)
}

// begun reports whether there is an instance, and it has a root token.
func (inst *Instance) begun() bool {
	return inst != nil && !inst.Claiming && !inst.Proxy && inst.Pending == nil
}

// The reasons for which a token is dropped.
const (
	strayTwin     = "that branch is here already"
	strayInstance = "its home has no such instance under way"
	strayBranch   = "its join has no such branch"
)

// stray warns of a token that is dropped.
func (e *Engine) stray(w *work, reason string) {
	if e.steady.Before(e.quietUntil) {
		return
	}
	e.quietUntil = e.steady.Add(strayEvery)
	sender := "another peer"
	if w.from != 0 {
		sender = e.hostName(w.from)
	}
	e.effects.Warnings = append(e.effects.Warnings, fmt.Sprintf(
		"dropping a token of instance %s from %s: %s; run `osiris doctor` there", w.Token.Instance, sender, reason))
}
