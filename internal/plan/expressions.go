package plan

import "github.com/osiris-hdb/osiris/internal/expr"

// Expressions yields every expression, withheld ones too, with the place where it is read, in
// order of place. The process's own attributes are read where its body begins.
func (p *Process) Expressions(yield func(at int, e *expr.Expr) bool) {
	more := true
	p.slots(func(at int, slot **expr.Expr) { more = more && yield(at, *slot) })
}

// Rewrite returns a linked copy in which each expression is replaced. It goes through them in the
// order of Expressions.
func (p *Process) Rewrite(replace func(at int, e *expr.Expr) *expr.Expr) *Process {
	q := *p
	q.Body = p.Body.clone()
	q.slots(func(at int, slot **expr.Expr) { *slot = replace(at, *slot) })
	q.Link()
	return &q
}

// Merge returns the union of two fragments of one definition. Either may be nil or whole.
func Merge(a, b *Process) *Process {
	switch {
	case b == nil || a != nil && !a.Fragment:
		return a
	case a == nil || !b.Fragment:
		return b
	}
	var others []*expr.Expr
	for _, e := range b.Expressions {
		others = append(others, e)
	}
	i := -1
	return a.Rewrite(func(_ int, e *expr.Expr) *expr.Expr {
		if i++; e.IsWithheld() && i < len(others) {
			return others[i]
		}
		return e
	})
}

// slotVisitor is given each field that holds an expression.
type slotVisitor func(at int, slot **expr.Expr)

func (p *Process) slots(visit slotVisitor) {
	visit.fields(p.Body.At, &p.Timeout, &p.Reads, &p.Writes)
	visit.sequence(p.Body)
}

func (visit slotVisitor) fields(at int, slots ...**expr.Expr) {
	for _, slot := range slots {
		if *slot != nil {
			visit(at, slot)
		}
	}
}

func (visit slotVisitor) sequence(s *Sequence) {
	visit.fields(s.At, &s.When)
	for _, b := range s.Blocks {
		visit.block(b)
	}
	visit.fields(s.End, &s.Output)
}

func (visit slotVisitor) block(b *Block) {
	visit.fields(b.At, &b.When, &b.Input, &b.Timeout, &b.ProviderTimeout, &b.AtMostOnce, &b.Where, &b.Prefer,
		&b.Value, &b.Need, &b.Items, &b.Concurrency, &b.State, &b.Max, &b.Duration, &b.Until, &b.Code, &b.Message,
		&b.Reads, &b.Writes)
	if r := b.Retry; r != nil {
		visit.fields(b.At, &r.Attempts, &r.Backoff, &r.MaxBackoff)
	}
	for _, body := range b.Bodies {
		visit.sequence(body)
	}
	visit.fields(b.End, &b.While)
	if c := b.Compensate; c != nil {
		visit.fields(b.End, &c.When, &c.Input)
	}
}

func (s *Sequence) clone() *Sequence {
	c := shallow(s)
	c.Blocks = nil
	for _, original := range s.Blocks {
		b := shallow(original)
		b.Retry, b.Compensate, b.Bodies = shallow(b.Retry), shallow(b.Compensate), nil
		for _, body := range original.Bodies {
			b.Bodies = append(b.Bodies, body.clone())
		}
		c.Blocks = append(c.Blocks, b)
	}
	return c
}

func shallow[T any](original *T) *T {
	if original == nil {
		return nil
	}
	c := *original
	return &c
}
