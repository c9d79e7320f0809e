package sim

import (
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// sweep has each seat do as a peer's sweep does, for the instances that ended so long ago.
func (c *cluster) sweep(retain time.Duration) {
	for _, at := range c.chart().Seats {
		p := c.peer(at.Primary)
		p.post(func(h *seats.Host) {
			if e := h.Engine(at.Seat); e != nil && p.life.hosted[at.Seat] != nil {
				p.sweepSeat(at.Seat, e, p.localTime().Add(-retain))
			}
		})
	}
}

func (p *peer) sweepSeat(seat wire.Seat, e *engine.Engine, cutoff time.Time) {
	store := p.disk.Reader(p.life.hosted[seat].volume)
	checkCatalog(store)
	var ended, gone []string
	for inst := range engine.Ended(store, "", ident.Floor(cutoff)) {
		if inst.Finished <= cutoff.UnixNano() {
			ended, p.seen["expired"] = append(ended, inst.ID), true
		}
	}
	for id := range engine.Journaled(store, "", ident.Floor(cutoff)) {
		if home := ident.Home(id); p.known.Gone(home) || !engine.Exists(p.store(home), id) {
			gone = append(gone, id)
		}
	}
	e.Expire(ended)
	e.TidyCatalog()
	e.ForgetJournals(gone)
	e.Unpin(engine.PlansInUse(store))
	e.Retire()
}

// expire lets the retention pass, after which nothing must be left.
func (c *cluster) expire() {
	c.healed = c.now
	c.runUntil(func() string {
		if reason := c.unsettled(); reason != "" {
			return reason
		}
		for _, at := range c.chart().Seats {
			if at.Adopted {
				return fmt.Sprintf("the adopted seat %d has not retired", at.Seat)
			}
			for key := range entries(c.store(at.Seat), historyTables+tableStashes+tablePlans) {
				return fmt.Sprintf("seat %d keeps %q past the retention", at.Seat, key)
			}
		}
		return ""
	}, func() { c.sweep(-time.Hour) })
}
