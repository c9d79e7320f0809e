package engine

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// round is a question to other seats. It goes over the links, so each answer comes after all that its
// seat had sent here. A round lives in memory, and answers to one that was given up are passed over.
type round struct {
	serial  uint64
	awaited []wire.Seat
	answers []*answer
	done    func([]*answer)
}

type question struct {
	Serial    uint64         `cbor:"1,keyasint"`
	Losses    []seating.Loss `cbor:"2,keyasint,omitempty"` // to close the links to, before answering
	Instances []string       `cbor:"3,keyasint,omitempty"` // to give the traces of
	Retiring  bool           `cbor:"4,keyasint,omitempty"`
}

type answer struct {
	Serial uint64  `cbor:"1,keyasint"`
	Traces []Trace `cbor:"2,keyasint,omitempty"`
	Needed bool    `cbor:"3,keyasint,omitempty"` // more may come for the seat that would retire
}

// canvass puts a question to every seat that could have dealt with this one's instances.
func (e *Engine) canvass(q question, done func([]*answer)) {
	e.meta.Serial++
	q.Serial = e.meta.Serial
	r := &round{serial: q.Serial, awaited: []wire.Seat{e.seat}, done: done}
	e.round = r
	for _, p := range e.chart.Seats {
		if e.isFellow(p) || q.Retiring && p.Seat != e.seat && p.Open() && p.Origin == e.origin && !e.link(p.Seat).closed() {
			r.awaited = append(r.awaited, p.Seat)
			e.send(p.Seat, &message{Question: &q}, "")
		}
	}
	e.answered(e.seat, e.answer(e.seat, &q))
}

// isFellow reports whether tokens can pass between this seat and another: they keep to seats of one kind.
func (e *Engine) isFellow(p seating.Placement) bool {
	return p.Seat != e.seat && p.Open() && p.Seat.Mirrored() == e.seat.Mirrored() && !e.link(p.Seat).closed()
}

func (e *Engine) answer(asker wire.Seat, q *question) *answer {
	e.noteLosses(q.Losses)
	e.drain() // or the tokens on the agenda would leave no trace
	a := &answer{Serial: q.Serial}
	for _, id := range q.Instances {
		a.Traces = append(a.Traces, Traces(e.store, id)...)
	}
	if q.Retiring {
		p, _ := e.chart.Placement(asker)
		a.Needed = !p.Adopted || e.maySponsor(asker)
	}
	return a
}

func (e *Engine) answered(from wire.Seat, a *answer) {
	if r := e.round; r != nil && r.serial == a.Serial {
		r.answers = append(r.answers, a)
		e.excuse(from)
	}
}

func (e *Engine) excuse(seat wire.Seat) {
	r := e.round
	if r == nil || !slices.Contains(r.awaited, seat) {
		return
	}
	if r.awaited = slices.DeleteFunc(r.awaited, func(s wire.Seat) bool { return s == seat }); len(r.awaited) == 0 {
		e.round = nil
		r.done(r.answers)
	}
}

// vacant reports whether the seat has neither live state nor history. Answers that are on their way do
// not count, or two seats that would retire together would keep each other from it.
func (e *Engine) vacant() bool {
	for _, l := range e.links.Values() {
		e.storeBundle(l)
	}
	for key := range Live(e.store) {
		if key[:1] != tableOutbox || !onlyAnswers(e.store.Get(key)) {
			return false
		}
	}
	_, ended := kv.First(e.store, tableEnded)
	_, journaled := kv.First(e.store, tableJournal)
	return ended == nil && journaled == nil
}

func onlyAnswers(bundle []byte) bool {
	for len(bundle) > 0 {
		var m message
		if bundle, _ = wire.TakeFirst(bundle, &m); m.Answer == nil {
			return false
		}
	}
	return true
}

// Retire gives up an adopted seat that holds nothing, once no other has anything for it. If it does
// not come to that, a later call tries again.
func (e *Engine) Retire() {
	if !e.adopted || e.round != nil || !e.vacant() {
		return
	}
	e.canvass(question{Retiring: true}, func(answers []*answer) {
		if e.vacant() && !slices.ContainsFunc(answers, func(a *answer) bool { return a.Needed }) {
			e.batch.Retired, e.urgent = true, true
		}
	})
	e.settle()
}
