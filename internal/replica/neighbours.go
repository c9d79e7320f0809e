package replica

import (
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// A call needs a connection, so whom a replica calls unasked is bounded here, whatever the size of
// the cluster or of a topic. Whoever is left out has gossip, and the next round of repair.
const (
	pushWidth     = 8 // how many holders of a topic, beside the sources, a change is pushed to
	fallbackPeers = 8 // how many members a round asks when no source helps
)

// Audience lists all other members known to hold any of the topics.
func (r *Replica) Audience(topics ...string) []transport.PeerID {
	if slices.ContainsFunc(topics, r.store.IsCommon) {
		return r.Others(r.host.Members())
	}
	return r.Others(slices.Concat(r.config.Sources(), r.store.Subscribers(topics...)))
}

// recipients returns those that changed records of a topic are pushed to.
func (r *Replica) recipients(topic string, ids []record.ID, toSources bool) []transport.PeerID {
	var peers []transport.PeerID
	if slices.ContainsFunc(ids, func(id record.ID) bool { return !store.IsSubscription(id) }) {
		peers = r.store.Subscribers(topic)
	} else {
		peers = r.store.Writers(topic) // nobody else has to know of a subscriber soon
	}
	if peers = r.successors(peers, pushWidth); toSources {
		peers = append(peers, r.config.Sources()...)
	}
	return r.Others(peers)
}

// fallback returns the members to compare with in place of the sources. A missing snapshot may be
// anywhere. Otherwise they are peers that this one works with, who may reach a source, and its
// successors, who join up all that are cut off with it.
func (r *Replica) fallback(sources []transport.PeerID) []transport.PeerID {
	members := r.ranked(slices.DeleteFunc(r.host.Members(), func(id transport.PeerID) bool { return slices.Contains(sources, id) }))
	if r.store.Lacking() || r.config.Connected == nil {
		return members[:min(len(members), fallbackPeers)]
	}
	var chosen, rest []transport.PeerID
	for _, member := range members {
		if len(chosen) < fallbackPeers/2 && r.config.Connected(member) {
			chosen = append(chosen, member)
		} else {
			rest = append(rest, member)
		}
	}
	return append(chosen, r.successors(rest, fallbackPeers-len(chosen))...)
}

// successors returns up to n of the other members among peers: the next after this one in the ring
// of their ids, with those that are down last. So the choice is steady, and differs from peer to peer.
func (r *Replica) successors(peers []transport.PeerID, n int) []transport.PeerID {
	peers = r.Others(peers)
	next, _ := slices.BinarySearch(peers, r.host.ID())
	var up, down []transport.PeerID
	for i := 0; i < len(peers) && len(up) < n; i++ {
		if peer := peers[(next+i)%len(peers)]; r.Down(peer) {
			down = append(down, peer)
		} else {
			up = append(up, peer)
		}
	}
	return append(up, down[:min(len(down), n-len(up))]...)
}

// Others returns the other members among peers, each once.
func (r *Replica) Others(peers []transport.PeerID) []transport.PeerID {
	set := map[transport.PeerID]bool{}
	for _, peer := range peers {
		if peer != r.host.ID() && r.host.IsMember(peer) {
			set[peer] = true
		}
	}
	return slices.Sorted(maps.Keys(set))
}
