package mirror

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
)

const (
	// searchTime is how long a peer has to answer before others are asked in its place.
	searchTime = 1500 * time.Millisecond
	// searchWidth is how many peers are asked for a session at a time.
	searchWidth = 3
	// shunTime is how long a peer that failed as a standby is the last choice.
	shunTime = 30 * time.Second
)

// search is a keeper's look for a standby.
type search struct {
	began   time.Time
	askedAt time.Time
	shunned map[seating.Peer]time.Time
}

func (k *Keeper) shuns(peer seating.Peer) bool { return k.since(k.shunned[peer]) < shunTime }

// nextStandby returns the standby for the copy's next epoch. A mirrored seat does without one only in a
// cluster that is too small to promise failover, and only after looking for one.
func (c *seatCopy) nextStandby() (peer seating.Peer, found bool) {
	k := c.keeper
	if !c.wantsStandby() {
		return 0, true
	}
	optional := !c.Seat.Mirrored() || len(k.chart.Staying()) < seating.FailoverPeers
	switch peer = k.candidate(); {
	case peer != 0 && optional && k.shuns(peer):
		return 0, true
	case peer != 0:
		return peer, true
	}
	return 0, optional && (len(k.others()) == 0 || k.since(k.began) >= searchTime)
}

// others returns the members that could be a standby, beginning with the next after this one, so that
// the duty spreads.
func (k *Keeper) others() []seating.Member {
	members := slices.DeleteFunc(k.chart.Staying(), func(m seating.Member) bool { return m.Peer == k.Self })
	next := max(0, slices.IndexFunc(members, func(m seating.Member) bool { return m.Peer > k.Self }))
	return slices.Concat(members[next:], members[:next])
}

// candidate returns the best standby that there is a session with, or 0. Unless it is the first choice,
// it asks for sessions with a few more, and waits a moment for those: or all would choose the busiest peer.
func (k *Keeper) candidate() (best seating.Peer) {
	if k.since(k.askedAt) > searchTime {
		k.began = k.steady
	}
	k.askedAt = k.steady
	others, awaited := k.others(), false
	for _, m := range others {
		switch good := !m.Away(k.now) && !k.shuns(m.Peer); {
		case !k.Peer.Fresh(m.Peer):
			awaited = awaited || good && k.since(k.began) < pollEvery
		case good && !awaited:
			return m.Peer
		case best == 0 || k.shunned[m.Peer].Before(k.shunned[best]):
			best = m.Peer
		}
	}
	first := searchWidth * int(k.since(k.began)/searchTime)
	for i := range min(searchWidth, len(others)) {
		k.Peer.Want(others[(first+i)%len(others)].Peer)
	}
	if k.since(k.began) < searchTime { // a good one may yet answer
		return 0
	}
	return best
}
