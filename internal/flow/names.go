package flow

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/locks"
)

func (a *attributes) names(reads, writes *expr.Expr) locks.Names {
	return locks.Names{Reads: a.nameList(reads), Writes: a.nameList(writes)}
}

func (a *attributes) nameList(e *expr.Expr) []string {
	if e == nil {
		return nil
	}
	names, err := locks.ParseNames(a.value(e, nil))
	if err != nil {
		a.reject(e, "%v", err)
	}
	return names
}

// lock makes the token take names before what it was about to do.
func (t *Token) lock(names locks.Names) {
	if !names.Empty() {
		t.Phase, t.Resume, t.Names = Locking, t.Phase, names
	}
}

// Grant lets a Locking token go on.
func (t *Token) Grant() { t.Phase, t.Names = t.Resume, locks.Names{} }

// Refuse fails a Locking token that is in a deadlock, and whose instance cannot be restarted.
func (t *Token) Refuse() {
	t.Fail(call.CodeDeadlock, "its names would close a deadlock, and a pivot keeps the instance from being restarted")
	if t.Call, t.Names = nil, (locks.Names{}); t.Resume == beginning {
		t.abandon(t.Fault)
	}
}
