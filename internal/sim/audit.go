package sim

import (
	"fmt"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
)

// auditTokens checks on the disks alone that someone can say what each open instance waits for: a seat
// holds one of its tokens, or has handed one on and awaits the receipt.
func (c *cluster) auditTokens() {
	open := c.openInstances()
	for _, inst := range open {
		if len(c.chart().Lost) == 0 && inst.Pending == nil && !slices.ContainsFunc(c.chart().Seats, func(at seating.Placement) bool {
			return holdsToken(c.store(at.Seat), inst.ID)
		}) {
			violated("no seat has a token of the open instance %s", inst.ID)
		}
	}
	if len(open) > 0 {
		c.holdings(pick(c.clock, open...).ID) // as `inspect` would
	}
}

func holdsToken(store kv.Reader, id string) bool {
	if _, work := kv.First(store, tableWork+id); work != nil {
		return true
	}
	for _, message := range kv.Prefixed(store, tableOutbox) {
		if strings.Contains(string(message), id) {
			return true
		}
	}
	return false
}

// holdings asks the seats that are running what an instance waits for.
func (c *cluster) holdings(id string) (all []engine.Holding) {
	for _, at := range c.chart().Seats {
		if l := c.peer(at.Primary).life; l != nil && l.host.Engine(at.Seat) != nil {
			holdings, _, _ := l.host.Engine(at.Seat).Holdings(id)
			all = append(all, holdings...)
		}
	}
	return all
}

// unsettled says what keeps the cluster from being at rest, if anything does.
func (c *cluster) unsettled() string {
	for _, p := range c.peers {
		switch l := p.life; {
		case !p.member() && l == nil:
		case !p.stays():
			return p.name + " has not gone"
		case l == nil || l.frozen || l.draining || p.known.number < c.backbone.number:
			return p.name + " is not up to date"
		case l.committing != nil || len(l.running)+len(l.requests) > 0:
			return p.name + " is busy"
		case !l.host.Flushed():
			return p.name + " has more to commit or to send"
		case slices.ContainsFunc(p.copies, c.superseded):
			return p.name + " keeps a copy that the chart does not name"
		}
	}
	for _, at := range c.chart().Seats {
		if reason := c.unrest(at); reason != "" {
			return fmt.Sprintf("seat %d %s", at.Seat, reason)
		}
	}
	if c.pending > 0 {
		return "a client is waiting"
	}
	return ""
}

func (c *cluster) superseded(s *seatCopy) bool {
	at, placed := c.chart().Placement(s.Seat)
	return !placed || !at.Involves(s.peer.id) || s.Epoch != at.Epoch || s.Source != at.Primary
}

func (c *cluster) unrest(at seating.Placement) string {
	copies, primary := c.copiesOf(at), c.peer(at.Primary)
	switch {
	case !at.Open() && len(copies) == 0:
		return ""
	case len(copies) == 0 || primary.life == nil || primary.life.host.Engine(at.Seat) == nil || slices.ContainsFunc(copies, (*seatCopy).sealed):
		return "does not run"
	case at.Standby == 0 && (!at.Seat.Mirrored() || len(c.chart().Members) == 1):
	case len(copies) < 2 || !copies[1].peer.member():
		return "has no standby"
	case copies[1].Number != copies[0].Number || copies[1].Backfill != "":
		return "has a standby that is not level"
	}
	for key := range engine.Live(copies[0]) {
		if len(c.chart().Lost) == 0 || !strings.HasPrefix(key, tableStashes) { // a lost instance leaves those to the retention
			return fmt.Sprintf("stores %q", key)
		}
	}
	if census := primary.life.host.Census(); census.Live != 0 || census.Stuck != 0 {
		return fmt.Sprintf("is on a peer that counts %d live and %d stuck instances", census.Live, census.Stuck)
	}
	return ""
}

// leftovers describes a run that does not end.
func (c *cluster) leftovers() string {
	var text strings.Builder
	for _, inst := range c.openInstances() {
		fmt.Fprintf(&text, "%s is %s: %+v\n", inst.ID, inst.Status, c.holdings(inst.ID))
	}
	for _, at := range c.chart().Seats {
		fmt.Fprintf(&text, "%+v stores %q\n", at, slices.Collect(engine.Live(c.store(at.Seat))))
	}
	for _, p := range c.peers {
		for _, s := range p.copies {
			fmt.Fprintf(&text, "%s has %+v\n", p.name, s.Label)
		}
	}
	return text.String()
}
