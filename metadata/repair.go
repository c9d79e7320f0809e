package metadata

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/metadata/internal/store"
)

const (
	// While a snapshot is due, rounds come quickly at first.
	minRetry = 25 * time.Millisecond
	maxRetry = time.Second

	headStart       = 300 * time.Millisecond // of one source, before the next is asked too
	fallbackPeers   = 8                      // how many members a round asks when no source helps
	refusalBurst    = 4
	refusalPatience = 4 // snapshots with a refused record, before a topic counts as synced without it
)

func (r *replica) Repair() {
	select {
	case r.repairNow <- struct{}{}:
	default:
	}
}

// repairSoon is Repair at a limited rate, or two peers that refuse each other's records would spin.
func (r *replica) repairSoon() {
	if r.refusalRepairs.Allow() {
		r.Repair()
	}
}

func (r *replica) reconnected(peer transport.PeerID) {
	p := r.partner(peer)
	p.down.Store(false)
	p.reconciler.Kick()
}

func (r *replica) repairForever() {
	retry := minRetry
	for {
		r.saver.Kick() // in case the last save failed
		r.repairOnce()
		interval := r.tuning.repairInterval
		pause := interval*3/4 + rand.N(interval/2)
		if r.store.Lacking() {
			pause, retry = min(pause, retry), min(2*retry, maxRetry)
		}
		select {
		case <-r.ctx.Done():
			return
		case <-r.repairNow:
			retry = minRetry
		case <-time.After(pause):
		}
	}
}

// repairOnce reconciles with one source. If none will do, it turns to other members, who have their
// own records at least.
func (r *replica) repairOnce() {
	r.checkComplete(r.store.Epoch())
	sources := r.ranked(r.config.Sources())
	for _, source := range sources {
		ctx, cancel := context.WithTimeout(r.ctx, headStart)
		err := r.partner(source).reconciler.Run(ctx)
		cancel()
		// A Repair that is due again, as after a new subscription, explains what is still lacking.
		if err == nil && (!r.store.Lacking() || len(r.repairNow) > 0) {
			return
		}
	}
	if len(sources) == 0 && !r.store.Lacking() {
		return
	}
	members := r.ranked(slices.DeleteFunc(r.host.Members(), func(id transport.PeerID) bool { return slices.Contains(sources, id) }))
	for _, member := range members[:min(len(members), fallbackPeers)] {
		r.partner(member).reconciler.Kick()
	}
}

// ranked shuffles the other members among peers, and puts last those that are down. It tries one of
// these in the background, so that the two sides of a healed split find each other.
func (r *replica) ranked(peers []transport.PeerID) []transport.PeerID {
	peers = r.others(peers)
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	var up, down []transport.PeerID
	for _, peer := range peers {
		if r.partner(peer).down.Load() {
			down = append(down, peer)
		} else {
			up = append(up, peer)
		}
	}
	if len(down) > 0 {
		r.partner(down[0]).reconciler.Kick()
	}
	return append(up, down...)
}

// noteSnapshot marks as synced what a finished reconciliation has made so.
func (r *replica) noteSnapshot(peer transport.PeerID, epoch uint64, everything bool, c store.Comparison, refused []record.Record) {
	if !r.store.Lacking() {
		return
	}
	doubtful := r.doubtful(refused)
	for _, topic := range c.Synced {
		if !doubtful[topic] && r.store.MarkSynced(epoch, topic) {
			r.spread(store.Subscription(topic, r.host.ID())) // to the subscribers, who are known now
		}
	}
	if everything && c.Everything && len(doubtful) == 0 {
		r.partner(peer).caughtUp.Store(true)
		if c.Complete {
			r.store.MarkComplete(epoch)
		}
		r.checkComplete(epoch)
	}
	r.storeChanged()
}

// doubtful returns the topics whose snapshot deserves another try: a refused record's signer may be
// a member whom this peer has yet to hear of.
func (r *replica) doubtful(refused []record.Record) map[string]bool {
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
func (r *replica) checkComplete(epoch uint64) {
	sources := r.config.Sources()
	ahead := func(id transport.PeerID) bool { return id != r.host.ID() && !r.partner(id).caughtUp.Load() }
	if slices.Contains(sources, r.host.ID()) && r.store.Lacking() && !slices.ContainsFunc(sources, ahead) {
		r.store.MarkComplete(epoch)
		r.storeChanged()
	}
}
