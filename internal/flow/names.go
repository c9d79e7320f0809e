package flow

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/value"
)

func (a *attributes) names(reads, writes *expr.Expr) locks.Names {
	return locks.Names{Reads: a.nameList(reads), Writes: a.nameList(writes)}
}

func (a *attributes) nameList(e *expr.Expr) (names []string) {
	if e == nil {
		return nil
	}
	list := a.value(e, nil)
	elements, ok := value.Elements(list)
	switch {
	case !ok:
		a.reject(e, "the names must be a list of strings, not %s", value.Describe(list))
	case len(elements) > locks.MaxNames:
		a.reject(e, "%d names are more than the limit of %d; use one name for the whole group", len(elements), locks.MaxNames)
		return nil
	}
	for _, element := range elements {
		name, ok := value.Text(element)
		if !ok {
			a.reject(e, "a name must be a string, not %s", value.Describe(element))
		} else if len(name) > locks.MaxNameLength {
			a.reject(e, "a name of %d bytes is longer than the limit of %d; use its sha256()", len(name), locks.MaxNameLength)
		}
		names = append(names, name)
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
