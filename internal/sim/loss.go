package sim

import (
	"bytes"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// wreck is all that lost seats have held since their removal, or that was on its way to them.
type wreck struct {
	content []byte
	unseen  map[string]bool // instances with a token that was bound for one, and never reached a disk
}

func (w *wreck) add(key string, value []byte) {
	w.content = append(append(w.content, key...), value...)
}

func (w *wreck) holds(text string) bool { return bytes.Contains(w.content, []byte(text)) }

func (c *cluster) homeLost(id string) bool { return c.lost(ident.Home(id)) }

func (c *cluster) wasOpen(seat wire.Seat) bool {
	tenures := c.record(seat).tenures
	return tenures[len(tenures)-1].Open()
}

func (b *backbone) noteLoss(seat wire.Seat) {
	if b.seen["lost seat"] = true; seat.Mirrored() && b.wasOpen(seat) {
		if b.seen["lost mirrored seat"] = true; !b.overwhelmed {
			violated("the mirrored seat %d is lost, although its peers went one at a time", seat)
		}
	}
	for _, p := range b.peers {
		for _, s := range p.copies {
			held := kv.Prefixed(s, outboxPrefix(seat))
			if s.Seat == seat {
				held = entries(s, liveTables)
			}
			for key, value := range held {
				b.wreck.add(key, value)
			}
		}
	}
}

// blind reports the one case in which a run is given up. An inquiry finds lost tokens by the journals,
// so it may miss some if one seat is lost, and another has lost its primary before that had passed on its history.
func (c *cluster) blind() bool {
	for _, loss := range c.chart().Lost {
		if c.wasOpen(loss.Seat) && slices.ContainsFunc(c.records, func(r *seatRecord) bool {
			return r.traceless && r.seat.Mirrored() == loss.Seat.Mirrored() && !c.lost(r.seat)
		}) {
			c.seen["given up"] = true
		}
	}
	return c.seen["given up"]
}

// salvage sees a copy's writes.
func (c *cluster) salvage(s *seatCopy, writes []kv.Write) {
	if len(c.chart().Lost) == 0 {
		return
	}
	for _, w := range writes {
		var entry engine.Entry
		switch {
		case w.Value == nil:
		case c.lost(s.Seat):
			c.wreck.add(w.Key, w.Value)
		case strings.HasPrefix(w.Key, tableOutbox):
			for _, loss := range c.chart().Lost {
				if strings.HasPrefix(w.Key, outboxPrefix(loss.Seat)) {
					c.wreck.add(w.Key, w.Value)
				}
			}
		case strings.HasPrefix(w.Key, tableJournal) && wire.Decode(w.Value, &entry) == nil && entry.Handoff != nil && c.lost(entry.Handoff.To):
			id, _, _ := strings.Cut(w.Key[1:], "/")
			if c.record(s.Seat).past.Get(w.Key) == nil && !slices.ContainsFunc(writes, func(sent kv.Write) bool {
				return strings.HasPrefix(sent.Key, outboxPrefix(entry.Handoff.To)) && bytes.Contains(sent.Value, []byte(id))
			}) {
				c.wreck.unseen[id] = true
			}
		}
	}
}

// isLost reports whether an instance, which may be nil, counts as lost, and checks that it has cause to.
func (c *cluster) isLost(id string, inst *engine.Instance) bool {
	switch {
	case c.homeLost(id):
		c.seen["lost home"] = true
	case inst == nil || inst.Status != api.Lost:
		return false
	case c.wreck.holds(id) || c.wreck.unseen[id]:
		c.seen["lost part"] = true
	default:
		violated("%s has ended as lost, but no lost seat had a part of it", id)
	}
	return true
}

// judgeLost checks that the branches which survived a loss have undone what they did.
func (ev *evidence) judgeLost(inst *engine.Instance) {
	effects := ev.effectsOf(inst)
	if c := ev.client(siteOf(inst)); c != nil && c.forceSent || api.Final(inst.Status) && inst.Status != api.Lost ||
		ev.helped[inst.ID] || ev.wreck.unseen[inst.ID] || slices.ContainsFunc(effects, (*effect).mayBlockUndoing) {
		return
	}
	for _, e := range effects {
		if !e.Undo || len(e.do) == 0 || !e.doubted() {
			continue
		}
		if key := last(e.do).Key; e.undone() {
			ev.seen["undone after a loss"] = true
		} else if !ev.wreck.holds(key) && !ev.stashed(key) {
			violated("%s is lost, and %s of a surviving branch is not undone", inst.ID, e.Site)
		}
	}
}

// mayBlockUndoing reports a pivot, or a compensation that may be stuck with nobody to free it.
func (e *effect) mayBlockUndoing() bool { return e.Pivot || e.With != "" || e.refused() }

// stashed reports whether a call's undo record is in a list that only a lost token could have opened.
func (c *cluster) stashed(key string) bool {
	for _, at := range c.chart().Seats {
		for _, list := range kv.Prefixed(c.store(at.Seat), tableStashes) {
			if bytes.Contains(list, []byte(key)) {
				return true
			}
		}
	}
	return false
}
