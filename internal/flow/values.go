package flow

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	maxCarried = 64 << 20
	// projectFrom is the size from which cutting an object down saves more than it costs.
	projectFrom = 1 << 10
)

// lookup gives null for a name that is not held: the compiler admits only names in scope, and a
// null is not stored.
func (t *Token) lookup(name string) (json.RawMessage, bool) {
	if name == "instance" {
		started := ident.Started(t.Instance).Format("2006-01-02T15:04:05.000Z07:00")
		return value.Object(
			value.Member{Key: "id", Value: value.String(t.Instance)},
			value.Member{Key: "started", Value: value.String(started)},
		), true
	}
	return orNull(t.Values[name]), true
}

// prune drops what no expression ahead of the token reads.
func (r *runner) prune() {
	switch {
	case r.Phase == Done || r.Root == 0 || r.Failure != nil && r.Catch == 0:
		r.Values, r.Scopes = nil, nil
	case r.plan != nil:
		keepLive(r.Values, r.plan, r.readsFrom(), r.plan.Sequence(r.Root).End)
	}
}

// readsFrom returns the first place whose expressions the token may yet evaluate.
func (r *runner) readsFrom() int {
	from := r.At
	switch b := r.plan.Block(r.At); {
	case r.Catch != 0:
		from = r.Catch
	case b != nil && r.Phase != entering && r.Pivot == 0 && !b.Pivot: // past a pivot, a retry may enter it again
		from = b.At + 1
		if r.Phase == Joining {
			from = b.End
		}
	}
	for _, scope := range r.Scopes {
		if b := r.plan.Block(scope.Block); b.Kind == plan.Loop {
			return min(from, b.At+1)
		}
	}
	return from
}

// keepLive reduces values to what is read between two places.
func keepLive(values map[string]json.RawMessage, p *plan.Process, from, to int) {
	byPlace := func(use plan.Use, at int) int { return cmp.Compare(use.At, at) }
	for name, v := range values {
		uses := p.Uses[name]
		first, _ := slices.BinarySearchFunc(uses, from, byPlace)
		last, _ := slices.BinarySearchFunc(uses, to+1, byPlace)
		if first >= last || value.IsNull(v) {
			delete(values, name)
		} else if len(v) >= projectFrom {
			values[name] = project(v, uses[first:last])
		}
	}
}

func project(v json.RawMessage, uses []plan.Use) json.RawMessage {
	fields := make(map[string]bool, len(uses))
	for _, use := range uses {
		if use.Field == "" {
			return v
		}
		fields[use.Field] = true
	}
	return value.Project(v, func(key string) bool { return fields[key] })
}

// overloaded reports whether the token carries too much, even without what it can drop.
func (r *runner) overloaded() bool {
	if r.carried() <= maxCarried {
		return false
	}
	r.prune()
	return r.carried() > maxCarried
}

// Carried returns about how many bytes of values the token holds.
func (t *Token) Carried() int {
	var undo weight
	undo.add(t.Undo)
	size := t.carried() + len(t.Last) + undo.Bytes
	if t.Call != nil {
		size += len(t.Call.Input)
	}
	return size
}

func (t *Token) carried() (size int) {
	for _, v := range t.Values {
		size += len(v)
	}
	for _, scope := range t.Scopes {
		size += len(scope.Outer)
	}
	return size
}
