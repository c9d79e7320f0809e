package sim

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// The checks of this file hold at every moment, whatever the workload.

// lease is how long after it was replaced a primary may still start a call.
const lease = 2 * time.Second

// checkLanded is called when something leaves a seat. Each disk of its epoch must have it, unless a
// later epoch has begun, and then that one must have begun from it.
func (p *peer) checkLanded(seat wire.Seat, what string, has func(kv.Reader) bool) {
	var own *seatCopy
	if h := p.life.hosted[seat]; h != nil {
		own = p.volume(h.volume)
	}
	if own == nil || !has(own) {
		violated("%s leaves seat %d before the disk of %s has it", what, seat, p.name)
	}
	r := p.record(seat)
	r.landed = max(r.landed, own.Number)
	i := slices.IndexFunc(r.tenures, func(t tenure) bool { return t.Epoch == own.Epoch && t.Primary == p.id })
	switch {
	case i < 0:
		violated("%s runs seat %d in epoch %d, which was never its own", p.name, seat, own.Epoch)
	case i+1 < len(r.tenures) && own.Number > r.tenures[i+1].batch:
		violated("%s lands batch %d of seat %d, which has gone on from batch %d without it", p.name, own.Number, seat, r.tenures[i+1].batch)
	case i+1 == len(r.tenures) && r.tenures[i].Standby != 0 && !p.chart().Gone(seat):
		if s := p.copyFor(r.tenures[i].Standby, r.tenures[i].Placement); s == nil || s.Number < own.Number || !has(s) {
			violated("%s leaves seat %d before the disk of its standby has it", what, seat)
		}
	}
}

func (p *peer) checkFrame(frame *engine.Frame) {
	if frame.Data == nil {
		p.checkLanded(frame.From, "a receipt or a stop", func(kv.Reader) bool { return true })
		return
	}
	key := string(binary.BigEndian.AppendUint64([]byte(outboxPrefix(frame.To)), frame.Data.Number))
	p.checkLanded(frame.From, "a message", func(store kv.Reader) bool { return bytes.Equal(store.Get(key), frame.Data.Message) })
}

// lacksHistory reports whether a store is that of a new standby, which gets finished instances later.
func lacksHistory(store kv.Reader) bool {
	label, _ := mirror.ReadLabel(store)
	return label.Backfill != ""
}

// checkEnding sees a status as those who wait for the instance do.
func (p *peer) checkEnding(seat wire.Seat, inst *engine.Instance) {
	if inst == nil || !api.Final(inst.Status) {
		return
	}
	p.checkLanded(seat, "a final status", func(store kv.Reader) bool { return store.Get(tableEnded+inst.ID) != nil || lacksHistory(store) })
	if told, before := p.told[inst.ID]; before && told != inst.Status && !p.homeLost(inst.ID) {
		violated("%s has ended as %s, and now as %s", inst.ID, told, inst.Status)
	}
	p.told[inst.ID] = inst.Status
}

// checkCommitted looks for a call's key on all the disks of some seat.
func (p *peer) checkCommitted(a *attempt) {
	encoded := wire.Encode(a.Key)
	has := func(seat wire.Seat, prefix string) bool {
		copies := p.copiesOf(p.placement(seat))
		return len(copies) > 0 && !slices.ContainsFunc(copies, func(s *seatCopy) bool {
			for _, value := range kv.Prefixed(s, prefix) {
				if bytes.Contains(value, encoded) {
					return false
				}
			}
			return true
		})
	}
	if p.checksCalls && !p.lost(a.seat) && !has(a.seat, tableWork+a.Instance) &&
		!slices.ContainsFunc(p.records, func(r *seatRecord) bool { return has(r.seat, outboxPrefix(a.seat)) }) {
		violated("%s runs before the commit that created it", a.Key)
	}
}

// checkLease sees a call that a replaced primary starts. A clock that is set back hides time from it.
func (p *peer) checkLease(a *attempt) {
	tenures := p.record(a.seat).tenures
	replaced := tenures[slices.IndexFunc(tenures, func(t tenure) bool { return t.Primary != p.id })].began
	if p.seen["call of a replaced primary"] = true; p.now.Sub(replaced) > lease && p.setBackAt.Before(replaced.Add(-lease)) {
		violated("%s starts a call of seat %d, %s after it was replaced", p.name, a.seat, p.now.Sub(replaced))
	}
}

// loseCallsOf ends, for the observer, the calls of a seat that was taken from this peer.
func (p *peer) loseCallsOf(seat wire.Seat) {
	if p.life == nil {
		return
	}
	p.seen["takeover from a live peer"] = true
	for _, id := range slices.Sorted(maps.Keys(p.life.running)) {
		if a := p.life.running[id]; a.seat == seat {
			p.loseCall(a)
		}
	}
}

// checkSwap sees a swap that is about to begin an epoch.
func (b *backbone) checkSwap(swap seating.Swap) {
	r, before := b.record(swap.Seat), b.placement(swap.Seat)
	source := b.copyFor(swap.Primary, before)
	switch {
	case source == nil || !source.Complete || source.Epoch != before.Epoch || !source.Sealed:
		violated("epoch %d of seat %d begins without a sealed copy of epoch %d", swap.Epoch, swap.Seat, before.Epoch)
	case source.Number < r.landed:
		violated("epoch %d of seat %d begins from batch %d, but %d has landed", swap.Epoch, swap.Seat, source.Number, r.landed)
	}
	if swap.Standby != 0 {
		staged := b.copyFor(swap.Standby, seating.Placement{Seat: swap.Seat, Epoch: swap.Epoch, Primary: swap.Primary})
		if staged == nil || !staged.Complete || difference(source, staged, liveTables) != "" {
			violated("epoch %d of seat %d begins without its live state at the standby", swap.Epoch, swap.Seat)
		}
	}
	if source.Backfill != "" {
		held := b.copyFor(before.Primary, before)
		nothingToLose := held != nil && difference(held, source, historyTables) == ""
		if old := b.peer(before.Primary); old.member() && (!swap.Seat.Mirrored() || !old.dead && !b.skewed && !nothingToLose) {
			violated("seat %d goes on without its history, which %s still has", swap.Seat, old.name)
		}
		if held == nil || difference(held, source, tableJournal) != "" {
			r.traceless = true
		}
		r.forgetful, b.seen["takeover before the history"] = true, true
	}
	r.batch = source.Number
	for key, value := range entries(source, historyTables) {
		r.past.Apply([]kv.Write{{Key: key, Value: value}})
	}
}

// difference names a key in which two copies differ, if there is one.
func difference(a, b *seatCopy, tables string) string {
	for key, value := range entries(a, tables) {
		if !bytes.Equal(b.Get(key), value) {
			return fmt.Sprintf("%q", key)
		}
	}
	for key := range entries(b, tables) {
		if a.Get(key) == nil {
			return fmt.Sprintf("%q", key)
		}
	}
	return ""
}

// checkRetirement sees a seat that is about to be taken off the chart.
func (b *backbone) checkRetirement(seat wire.Seat) {
	b.seen["retirement"] = true
	for key := range entries(b.store(seat), tableWork+tableStashes+tableEnded) {
		violated("seat %d retires with %q", seat, key)
	}
}

// checkCopies sees a cluster that has come to rest.
func (c *cluster) checkCopies() {
	for _, at := range c.chart().Seats {
		copies, r := c.copiesOf(at), c.record(at.Seat)
		if len(copies) == 2 {
			if key := difference(copies[0], copies[1], liveTables+historyTables); key != "" {
				violated("the primary and the standby of seat %d differ in %s", at.Seat, key)
			}
		}
		for key := range entries(&r.past, historyTables) {
			if !r.forgetful && !r.swept[key] && copies[0].Get(key) == nil {
				violated("seat %d has lost %q from its history", at.Seat, key)
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.told)) {
		if inst := c.lookup(id); !c.homeLost(id) && (inst == nil || inst.Status != c.told[id]) {
			violated("%s was seen to end as %s, and now is %+v", id, c.told[id], inst)
		}
	}
}
