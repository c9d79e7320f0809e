package metadata

import (
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/metadata/internal/store"
)

const (
	maxInline     = 8 << 10 // a larger record is gossiped as its stamp, and fetched
	recordsInNews = 64      // keeps a message below gossipsub's 1 MiB
)

// news is a gossip message about one topic.
type news struct {
	Records []record.Record `cbor:"1,keyasint,omitempty"`
	Stamps  []store.Stamp   `cbor:"2,keyasint,omitempty"`
}

// spread has the present version of a record announced.
func (r *replica) spread(id record.ID) {
	if r.tuning.noAnnouncing {
		return
	}
	r.mu.Lock()
	r.unannounced[id] = true
	r.mu.Unlock()
	r.announcer.Kick()
}

func (r *replica) announce() error {
	byTopic := map[string][]record.ID{}
	r.mu.Lock()
	for id := range r.unannounced {
		byTopic[id.Topic] = append(byTopic[id.Topic], id)
	}
	resubscribed := r.resubscribed
	r.unannounced, r.resubscribed = map[record.ID]bool{}, false
	r.mu.Unlock()
	if resubscribed {
		if err := r.gossip.ListenTo(r.store.Subscriptions()); err != nil && r.ctx.Err() == nil {
			r.log.Warn("cannot listen to gossip", "error", err)
		}
	}
	for topic, all := range byTopic {
		for ids := range slices.Chunk(all, recordsInNews) {
			r.announceIn(topic, ids)
		}
	}
	return nil
}

// announceIn gossips records, and pushes them to those who should have them and are not listening.
// The push also connects a subscriber, so that gossip reaches it next time.
func (r *replica) announceIn(topic string, ids []record.ID) {
	var message news
	for _, id := range ids {
		if rec, ok := r.store.Get(id); ok && weight(rec) <= maxInline {
			message.Records = append(message.Records, rec)
		} else if ok {
			message.Stamps = append(message.Stamps, store.StampOf(rec))
		}
	}
	listeners, err := r.gossip.Send(topic, wire.Encode(message))
	if err != nil {
		r.log.Debug("cannot gossip", "topic", topic, "reason", err)
	}
	for _, peer := range r.audience(topic) {
		if !slices.Contains(listeners, peer) && !r.tuning.noPushing {
			r.partner(peer).queue(ids, nil)
		}
	}
}

// audience lists the other members known to hold any of the topics.
func (r *replica) audience(topics ...string) []transport.PeerID {
	return r.others(slices.Concat(r.config.Sources(), r.store.Subscribers(topics...)))
}

// others returns the other members among peers, each once.
func (r *replica) others(peers []transport.PeerID) []transport.PeerID {
	set := map[transport.PeerID]bool{}
	for _, peer := range peers {
		if peer != r.host.ID() && r.host.IsMember(peer) {
			set[peer] = true
		}
	}
	return slices.Collect(maps.Keys(set))
}

func (r *replica) overheard(from transport.PeerID, data []byte) {
	var message news
	if err := wire.Decode(data, &message); err != nil {
		r.log.Warn("dropped unreadable gossip", "peer", from, "error", err)
		return
	}
	r.receiveUnasked(r.ctx, message.Records)
	var wanted []record.ID
	for _, stamp := range message.Stamps {
		if r.store.Wants(stamp) {
			wanted = append(wanted, stamp.ID)
		}
	}
	if len(wanted) > 0 {
		r.partner(from).queue(nil, wanted)
	}
}
