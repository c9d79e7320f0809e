package engine

import (
	"fmt"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// When a seat is lost, every other closes its link to it, turns round the tokens that could only have
// reported there, and holds an inquiry into the tokens that were to report to it.

// closeLinks shuts the links to the seats that the chart has given up.
func (e *Engine) closeLinks() {
	e.noteLosses(e.chart.Lost)
	for _, l := range e.links.Values() {
		if l.Lost == "" && e.chart.Gone(l.seat) {
			e.shut(l)
			e.links.Delete(l.seat)
			e.store.Delete(linkKey(l.seat))
			e.excuse(l.seat)
		}
	}
}

func (e *Engine) noteLosses(losses []seating.Loss) {
	known := len(e.losses)
	for _, loss := range losses {
		if l := e.link(loss.Seat); l.Lost == "" {
			l.Lost, e.losses = loss.Host, append(e.losses, loss)
			e.shut(l)
		}
	}
	if len(e.losses) > known {
		e.mourn()
	}
}

func (e *Engine) shut(l *link) {
	e.storeBundle(l)
	e.trim(l, l.Highest)
	l.gone, l.connected, l.ready, l.down, l.stops, e.urgent = true, false, false, true, nil, true
}

// loss returns the failure of whatever needed a seat that is gone.
func (e *Engine) loss(seat wire.Seat) *flow.Failure { return LostWith(e.link(seat).Lost) }

// LostWith is the failure of an instance that a removed peer held a part of.
func LostWith(peer string) *flow.Failure {
	return &flow.Failure{Code: call.CodeLost, Message: fmt.Sprintf("the peer %s held the instance, or a part of it, and was removed", peer)}
}

// mourn deals with the losses so far, unless that is done. It begins anew after a restart or a further loss.
func (e *Engine) mourn() {
	if e.meta.Mourned < len(e.losses) {
		e.round = &round{}
		e.sift(e.round, tableWork, e.orphan, func() {
			e.sift(e.round, tableInstances, e.dischargeLost, e.inquire)
		})
	}
}

// sift visits a table's keys a few at a time, unless the round is given up meanwhile.
func (e *Engine) sift(r *round, from string, visit func(key string), done func()) {
	e.after(0, func() {
		if e.round != r {
			return
		}
		keys := e.keysBetween(from, kv.End(from[:1]), turnEntries)
		for _, key := range keys {
			visit(key)
		}
		if len(keys) < turnEntries {
			done()
		} else {
			e.sift(r, keys[len(keys)-1]+"\x00", visit, done)
		}
	})
}

func (e *Engine) orphan(key string) {
	if w := e.load(key); w != nil && e.heedLosses(w.Token) {
		e.heedStop(w)
	}
}

func (e *Engine) dischargeLost(key string) {
	if home := ident.Home(key[1:]); home != e.seat && e.link(home).closed() {
		e.discharge(key[1:])
	}
}

// heedLosses stops a token whose join or home is lost, and reports whether that is news to it. Past a
// pivot, it goes on for as far as it gets without its home.
func (e *Engine) heedLosses(t *flow.Token) bool {
	if t.Loss != nil {
		return false
	}
	for _, loss := range e.losses {
		if loss.Seat == t.Join || t.Pivot == 0 && loss.Seat == ident.Home(t.Instance) {
			t.Lose(LostWith(loss.Host))
			return true
		}
	}
	return false
}

// maroon takes a token that has nowhere to go. It undoes what it can, and is then dropped.
func (e *Engine) maroon(w *work, loss *flow.Failure) {
	if w.Token.Maroon(loss) {
		e.schedule(w)
	}
}

// outlived turns round a token that has come home after its instance ended as lost, and reports if it did.
func (e *Engine) outlived(w *work, id string) bool {
	if len(e.losses) == 0 || e.store.Get(tableInstances+id) != nil {
		return false
	}
	e.maroon(w, LostWith(e.losses[len(e.losses)-1].Host))
	return true
}
