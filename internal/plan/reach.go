package plan

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/call"
)

// Reach is how far a provider of one service can take a token before it hands it on. It mirrors
// the way that package flow moves tokens, and depends only on the skeleton.
type Reach struct {
	Places   map[int]bool // where it may read expressions
	Services []string     // see Successors
}

// Reach follows every path from the ends of the service's calls.
func (p *Process) Reach(service string) Reach {
	r := &reacher{Reach: Reach{Places: map[int]bool{}}, seen: map[move]bool{}}
	for b := range p.Body.All {
		if b.Service != "" && b.Service == service {
			r.provides(b)
		}
		if b.Compensate != nil && b.Compensate.Service == service {
			r.Services = append(r.Services, service)
			r.undoes(b)
		}
	}
	for len(r.pending) > 0 { // not recursion: a sequence can be very long
		m := r.pending[len(r.pending)-1]
		r.pending = r.pending[:len(r.pending)-1]
		r.follow(m)
	}
	r.Services = distinct(slices.DeleteFunc(r.Services, call.Builtin))
	return r.Reach
}

// move is a state of a token: before a block of a sequence, at its end, or one of the two below.
type move struct {
	in    *Sequence
	index int
}

const (
	failing    = -1 // a failure leaves the sequence
	recovering = -2 // the option is offered the failure of an earlier one
)

type reacher struct {
	Reach
	seen    map[move]bool
	pending []move
}

func (r *reacher) visit(in *Sequence, index int) {
	if m := (move{in, index}); !r.seen[m] {
		r.seen[m] = true
		r.pending = append(r.pending, m)
	}
}

func (r *reacher) pass(b *Block) { r.visit(b.Parent, b.Index+1) }

func (r *reacher) follow(m move) {
	switch s := m.in; m.index {
	case failing:
		r.fail(s)
	case recovering:
		r.visit(s, 0)
		if len(s.On) > 0 {
			r.visit(s, failing)
		}
	case len(s.Blocks):
		r.finish(s)
	default:
		r.enter(s.Blocks[m.index])
	}
}

func (r *reacher) provides(b *Block) {
	r.Services = append(r.Services, b.Service)
	if b.Kind == Gather { // the answers go back to the seat that asked
		return
	}
	if b.Compensate != nil {
		r.Services = append(r.Services, b.Compensate.Service)
	}
	r.Places[b.End] = true
	r.pass(b)
	r.visit(b.Parent, failing)
}

// undoes covers every try around the step, since the failure may come long after it.
func (r *reacher) undoes(b *Block) {
	for s := b.Parent; s.Parent != nil; s = s.Parent.Parent {
		if s.Parent.Kind == Try {
			r.visit(s, failing)
		}
	}
}

func (r *reacher) enter(b *Block) {
	r.Places[b.At] = true
	r.visit(b.Parent, failing)
	if b.When != nil {
		r.pass(b)
	}
	if b.Service != "" {
		r.Services = append(r.Services, b.Service)
	}
	if call.Builtin(b.Service) { // it runs where the token is
		r.provides(b)
	}
	switch b.Kind {
	case Step, Start, Wait, Fail: // the token leaves, for a provider or the home, or fails
	case Let, Sleep, Gather:
		r.pass(b)
	case Parallel, Each:
		for _, body := range b.Bodies {
			r.visit(body, 0)
		}
		r.pass(b) // this seat holds the join
	case Choose:
		for _, body := range b.Bodies {
			r.Places[body.At] = true
			r.visit(body, 0)
		}
		if b.Bodies[len(b.Bodies)-1].When != nil {
			r.pass(b)
		}
	case Try:
		r.visit(b.Bodies[0], 0)
	case Loop:
		r.round(b)
	}
}

func (r *reacher) round(loop *Block) {
	r.Places[loop.End] = true
	r.visit(loop.Bodies[0], 0)
	r.visit(loop.Parent, failing)
	r.pass(loop)
}

func (r *reacher) finish(s *Sequence) {
	r.Places[s.End] = true
	r.visit(s, failing)
	switch b := s.Parent; {
	case b == nil || b.Kind == Parallel || b.Kind == Each: // it reports to the home or the join
	case b.Kind == Loop:
		r.round(b)
	default:
		r.pass(b)
	}
}

func (r *reacher) fail(s *Sequence) {
	switch b := s.Parent; {
	case b == nil || b.Kind == Parallel || b.Kind == Each: // it reports to the home or the join
	case b.Kind == Try && s.Index+1 < len(b.Bodies):
		r.visit(b.Bodies[s.Index+1], recovering)
	default:
		r.visit(b.Parent, failing)
	}
}
