package mirror

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
)

const (
	// patience is how long a partner may be silent. A quick restart stays within it.
	patience = 3 * time.Second
	// stallLimit is how long a partner that is heard from, or this peer's disk, may take over one batch.
	stallLimit = 8 * time.Second
	// historyPatience is how long a new standby of a mirrored seat waits for more of the history, which a
	// takeover would lose. A primary that only restarts, or is cut off for a while, is back by then.
	historyPatience = time.Minute
	// resignationLife outlasts the time between a partner's repeats.
	resignationLife = 4 * pollEvery
)

// watch is what a copy knows of its partner in the present epoch.
type watch struct {
	silentSince time.Time // when that was first noticed, so that this peer's own pause does not count
	resignedAt  time.Time
	followedAt  time.Time // the last Append, or the first look
}

// poll looks after a copy that the chart names, and reports whether it needs further looks.
func (c *seatCopy) poll() bool {
	k, partner := c.keeper, c.partner()
	if c.followedAt.IsZero() {
		c.followedAt = k.steady
	}
	if partner != 0 {
		k.Peer.Want(partner)
		if k.Peer.Fresh(partner) {
			c.silentSince = time.Time{}
		} else if c.silentSince.IsZero() {
			c.silentSince = k.steady
		}
	}
	if c.lead != nil && !c.lead.levelled && !c.Sealed {
		k.send(partner, c.packet(kindHello))
	}
	switch {
	case k.Committing() && k.since(k.cutAt) > stallLimit, c.lead != nil && c.lead.behind:
		k.resign(c.placement())
	case c.Sealed:
		c.pursueMove()
	case c.shouldMove():
		k.Peer.Consult()
	case k.leaving() && c.lead != nil && partner != 0 && c.lead.settled() && c.lead.backfill == "" && k.Peer.Quit(c.Seat):
		k.resign(c.placement())
	}
	return partner != 0 || c.Sealed || !c.placement().Open() || c.wantsStandby() && len(k.chart.Members) > 1
}

func (k *Keeper) resign(p seating.Placement) {
	if partner := k.partnerIn(p); partner != 0 {
		k.Peer.Want(partner)
		k.send(partner, Packet{Kind: kindResign, Seat: p.Seat, Epoch: p.Epoch})
	}
}

// wantsStandby is false for a plain seat, unless it has to be handed over.
func (c *seatCopy) wantsStandby() bool { return c.Seat.Mirrored() || c.keeper.leaving() }

// shouldMove reports whether the seat needs a new epoch, and this peer knows whom to name in it.
func (c *seatCopy) shouldMove() bool {
	k := c.keeper
	partner, _ := k.chart.Member(c.partner())
	switch {
	case c.lead != nil && c.lead.behind:
		return false
	case !c.placement().Open(), c.partnerFailed(), c.lead != nil && partner.Leaving:
		_, found := c.nextStandby()
		return found
	case c.lead != nil && c.wantsStandby() && (c.partner() == 0 || partner.Away(k.now)):
		better, _ := k.chart.Member(k.candidate())
		return better.Peer != 0 && !better.Away(k.now) && !k.shuns(better.Peer)
	}
	return false
}

func (c *seatCopy) partnerFailed() bool {
	k := c.keeper
	partner, member := k.chart.Member(c.partner())
	silent := !c.silentSince.IsZero() && k.since(c.silentSince) >= patience
	switch {
	case c.partner() == 0:
		return false
	case !member:
		return true
	case c.Backfill != "" && !c.Seat.Mirrored(): // a hand-over is in no hurry, and must lose nothing
		return false
	case c.Backfill != "" && (c.followedAt.IsZero() || k.since(c.followedAt) < historyPatience):
		return false
	case k.since(c.resignedAt) < resignationLife:
		return true
	case c.lead == nil:
		return silent && !partner.Away(k.now)
	}
	return silent || c.lead.ahead || !c.lead.settled() && k.since(c.lead.sentAt) > stallLimit
}
