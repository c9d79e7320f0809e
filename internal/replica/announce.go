package replica

import (
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	maxInline     = 8 << 10 // a larger record is gossiped as its stamp, and fetched
	recordsInNews = 64      // keeps a message below gossipsub's 1 MiB
)

// News is a gossip message about one topic.
type News struct {
	Records []record.Record `cbor:"1,keyasint,omitempty"`
	Stamps  []store.Stamp   `cbor:"2,keyasint,omitempty"`
}

// Gossip carries news, which it may lose, delay and repeat.
type Gossip interface {
	// ListenTo makes the sorted topics the ones whose news is overheard.
	ListenTo(topics []string)
	// Send returns the peers that the news went to.
	Send(topic string, news News) (listeners []transport.PeerID)
}

// spread has the present version of a record announced.
func (r *Replica) spread(id record.ID, toSources bool) {
	r.mu.Lock()
	r.unannounced[id] = r.unannounced[id] || toSources
	r.mu.Unlock()
	r.driver.Announce()
}

// Announce spreads the changes made here, and has gossip follow the subscriptions.
func (r *Replica) Announce(gossip Gossip) {
	r.mu.Lock()
	unannounced, resubscribed := r.unannounced, r.resubscribed
	r.unannounced, r.resubscribed = map[record.ID]bool{}, false
	r.mu.Unlock()
	if resubscribed {
		gossip.ListenTo(r.store.Subscriptions())
	}
	byTopic := map[string][]record.ID{}
	for _, id := range slices.SortedFunc(maps.Keys(unannounced), store.CompareIDs) {
		byTopic[id.Topic] = append(byTopic[id.Topic], id)
	}
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		for ids := range slices.Chunk(byTopic[topic], recordsInNews) {
			r.announceIn(gossip, topic, ids, slices.ContainsFunc(ids, func(id record.ID) bool { return unannounced[id] }))
		}
	}
}

// announceIn gossips records, and pushes them to those of its recipients who are not listening.
// The push also connects a subscriber, so that gossip reaches it next time.
func (r *Replica) announceIn(gossip Gossip, topic string, ids []record.ID, toSources bool) {
	var message News
	for _, id := range ids {
		if rec, ok := r.store.Get(id); ok && weight(rec) <= maxInline {
			message.Records = append(message.Records, rec)
		} else if ok {
			message.Stamps = append(message.Stamps, store.StampOf(rec))
		}
	}
	listeners := gossip.Send(topic, message)
	for _, peer := range r.recipients(topic, ids, toSources) {
		if !slices.Contains(listeners, peer) {
			r.queue(peer, ids, nil)
		}
	}
}

// Overheard takes in gossip.
func (r *Replica) Overheard(link Link, from transport.PeerID, message News) {
	r.receiveUnasked(link, message.Records)
	var wanted []record.ID
	for _, stamp := range message.Stamps {
		if r.store.Wants(stamp) {
			wanted = append(wanted, stamp.ID)
		}
	}
	if len(wanted) > 0 {
		r.queue(from, nil, wanted)
	}
}
