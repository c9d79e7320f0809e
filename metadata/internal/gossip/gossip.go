// Package gossip sends small messages to a topic's subscribers by gossipsub: fast, in any order,
// and not always.
package gossip

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	pb "github.com/libp2p/go-libp2p-pubsub/pb"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/osiris-hdb/osiris/internal/transport"
)

// queueSize is far above gossipsub's 32, which drops messages in any burst.
const queueSize = 1024

// Gossip is a peer's end of gossipsub. It is not safe for concurrent use.
type Gossip struct {
	ctx      context.Context
	self     transport.PeerID
	router   *pubsub.PubSub
	receive  func(from transport.PeerID, message []byte)
	topics   map[string]*pubsub.Topic
	listened map[string]*pubsub.Subscription
}

// Start runs gossipsub among the host's members until ctx ends. Calls of receive may overlap.
func Start(ctx context.Context, host *transport.Host, receive func(from transport.PeerID, message []byte)) (*Gossip, error) {
	members, id, err := host.Gossip()
	if err != nil {
		return nil, err
	}
	router, err := pubsub.NewGossipSub(ctx, members,
		pubsub.WithGossipSubProtocols([]protocol.ID{id}, func(feature pubsub.GossipSubFeature, _ protocol.ID) bool {
			return pubsub.GossipSubDefaultFeatures(feature, pubsub.GossipSubID_v11)
		}),
		// Records carry their own signatures.
		pubsub.WithMessageSignaturePolicy(pubsub.StrictNoSign),
		pubsub.WithNoAuthor(),
		pubsub.WithMessageIdFn(messageID),
		// Otherwise what is sent before the mesh has formed is lost.
		pubsub.WithFloodPublish(true),
		pubsub.WithPeerOutboundQueueSize(queueSize),
		pubsub.WithValidateQueueSize(queueSize),
		pubsub.WithLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return nil, fmt.Errorf("start gossipsub: %w", err)
	}
	return &Gossip{
		ctx:      ctx,
		self:     host.ID(),
		router:   router,
		receive:  receive,
		topics:   map[string]*pubsub.Topic{},
		listened: map[string]*pubsub.Subscription{},
	}, nil
}

func messageID(message *pb.Message) string {
	sum := sha256.Sum256(message.Data)
	return string(sum[:16])
}

// ListenTo makes the sorted topics the ones whose messages are received.
func (g *Gossip) ListenTo(topics []string) error {
	for name, subscription := range g.listened {
		if _, wanted := slices.BinarySearch(topics, name); !wanted {
			subscription.Cancel()
			delete(g.listened, name)
		}
	}
	var failures error
	for _, name := range topics {
		if g.listened[name] == nil {
			failures = errors.Join(failures, g.listen(name))
		}
	}
	return failures
}

func (g *Gossip) listen(name string) error {
	topic, err := g.join(name)
	if err != nil {
		return err
	}
	subscription, err := topic.Subscribe(pubsub.WithBufferSize(queueSize / 4))
	if err != nil {
		return err
	}
	g.listened[name] = subscription
	go func() {
		for {
			message, err := subscription.Next(g.ctx)
			if err != nil {
				return
			}
			if message.ReceivedFrom != g.self {
				g.receive(message.ReceivedFrom, message.Data)
			}
		}
	}()
	return nil
}

// Send publishes a message, which must be well below 1 MiB, and returns the peers that it went to.
func (g *Gossip) Send(name string, message []byte) ([]transport.PeerID, error) {
	topic, err := g.join(name)
	if err != nil {
		return nil, err
	}
	listeners := topic.ListPeers()
	if err := topic.Publish(g.ctx, message); err != nil {
		return nil, err
	}
	return listeners, nil
}

func (g *Gossip) join(name string) (*pubsub.Topic, error) {
	if g.topics[name] == nil {
		topic, err := g.router.Join(name)
		if err != nil {
			return nil, err
		}
		g.topics[name] = topic
	}
	return g.topics[name], nil
}
