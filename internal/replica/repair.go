package replica

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// The pace of repair, which the driver keeps.
const (
	RepairInterval = 3 * time.Second
	HeadStart      = 300 * time.Millisecond // of one source, before the next is asked too
	RepairBurst    = 4                      // of RepairSoon, which then goes at one for each interval
)

const (
	// While a snapshot is due, rounds come quickly at first.
	minRetry = 25 * time.Millisecond
	maxRetry = time.Second

	refusalPatience = 4 // snapshots with a refused record, before a topic counts as synced without it
)

// Repairer is the driver as a round of repair needs it.
type Repairer interface {
	// Try is Driver.Reconcile, waiting up to HeadStart. It tells whether that succeeded by then.
	Try(transport.PeerID) bool
	// Due tells whether the next round has been asked for.
	Due() bool
}

// Pace is a driver's place in the series of rounds. A Repair sets it back to its zero value.
type Pace struct{ retry time.Duration }

// Pause returns how long to wait for the next round.
func (r *Replica) Pause(pace *Pace, interval time.Duration) time.Duration {
	pause := interval*3/4 + time.Duration(r.config.Random(int64(interval/2)))
	if r.store.Lacking() {
		pace.retry = min(max(2*pace.retry, minRetry), maxRetry)
		return min(pause, pace.retry)
	}
	return pause
}

// RepairRound reconciles with one source. If none will do, it turns to other members, who have their
// own records at least.
func (r *Replica) RepairRound(repairer Repairer) {
	r.driver.Save() // in case the last save failed
	r.checkComplete(r.store.Epoch())
	sources := r.ranked(r.config.Sources())
	for _, source := range sources {
		// A Repair that is due again, as after a new subscription, explains what is still lacking.
		if repairer.Try(source) && (!r.store.Lacking() || repairer.Due()) {
			return
		}
	}
	if len(sources) == 0 && !r.store.Lacking() {
		return
	}
	if slices.ContainsFunc(sources, r.slow) {
		return // it will answer or be down by the next round, and more calls would add to an overload
	}
	for _, member := range r.fallback(sources) {
		r.driver.Reconcile(member)
	}
}

// ranked shuffles the other members among peers, and puts last those that are down. It tries one of
// these in the background, so that the two sides of a healed split find each other.
func (r *Replica) ranked(peers []transport.PeerID) []transport.PeerID {
	var up, down []transport.PeerID
	for _, peer := range r.Others(peers) {
		list := &up
		if r.Down(peer) {
			list = &down
		}
		*list = slices.Insert(*list, int(r.config.Random(int64(len(*list)+1))), peer)
	}
	if len(down) > 0 {
		r.driver.Reconcile(down[0])
	}
	return append(up, down...)
}

// noteSnapshot marks as synced what a finished reconciliation has made so.
func (r *Replica) noteSnapshot(peer transport.PeerID, epoch uint64, everything bool, c store.Comparison, t traded) {
	if !r.store.Lacking() {
		return
	}
	doubtful := r.doubtful(t.refused)
	// Between comparing and trading, the peer may have let go of what it had listed.
	for _, d := range c.Differences {
		if slices.ContainsFunc(d.Stamps, func(s store.Stamp) bool { return s.Beats(t.received[s.ID]) && r.store.Wants(s) }) {
			doubtful[d.Topic] = true
		}
	}
	for _, topic := range c.Synced {
		if !doubtful[topic] && r.store.MarkSynced(epoch, topic) && !r.store.IsCommon(topic) {
			r.spread(store.Subscription(topic, r.host.ID()), false) // to the writers, who are known now
		}
	}
	if everything && c.Everything && len(doubtful) == 0 {
		r.partner(peer).caughtUp.Store(epoch + 1)
		if c.Complete {
			r.store.MarkComplete(epoch)
		}
		r.checkComplete(epoch)
	}
	r.storeChanged()
}

// doubtful returns the topics whose snapshot deserves another try: a refused record's signer may be
// a member whom this peer has yet to hear of.
func (r *Replica) doubtful(refused []record.Record) map[string]bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	topics := map[string]bool{}
	for _, rec := range refused {
		if !store.IsSubscription(rec.ID) && !topics[rec.Topic] && r.refusals[rec.Topic] < refusalPatience {
			r.refusals[rec.Topic]++
			topics[rec.Topic] = true
		}
	}
	return topics
}

// checkComplete declares a source complete once there is no other that it has not caught up with.
func (r *Replica) checkComplete(epoch uint64) {
	sources := r.config.Sources()
	ahead := func(id transport.PeerID) bool { return id != r.host.ID() && r.partner(id).caughtUp.Load() != epoch+1 }
	if slices.Contains(sources, r.host.ID()) && r.store.Lacking() && !slices.ContainsFunc(sources, ahead) {
		r.store.MarkComplete(epoch)
		r.storeChanged()
	}
}
