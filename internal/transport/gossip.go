package transport

import (
	"context"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/event"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
)

const gossipProtocol = "gossip"

// Gossip returns the host to give gossipsub, and the only protocol that it may speak. No stream
// passes between that host and a stranger, so strangers learn not even the names of topics.
func (h *Host) Gossip() (host.Host, protocol.ID, error) {
	id := protocolID(gossipProtocol)
	// Gossipsub takes up a peer on this event, which would otherwise come from identify.
	events, err := h.p2p.EventBus().Emitter(new(event.EvtPeerProtocolsUpdated))
	if err != nil {
		return nil, "", fmt.Errorf("prepare gossip: %w", err)
	}
	introduce := func(member PeerID) {
		_ = events.Emit(event.EvtPeerProtocolsUpdated{Peer: member, Added: []protocol.ID{id}})
	}
	h.OnConnected(func(member PeerID) { go introduce(member) })
	return gossipHost{h.p2p, h, introduce}, id, nil
}

type gossipHost struct {
	host.Host
	owner     *Host
	introduce func(PeerID)
}

func (g gossipHost) SetStreamHandler(id protocol.ID, handler network.StreamHandler) {
	g.owner.accept(id, g.owner.admit, func(stream network.Stream) {
		g.introduce(stream.Conn().RemotePeer())
		handler(stream)
	})
}

// NewStream keeps trying while the member is connected. It may be starting, or not yet know of this
// peer, and gossipsub itself would try only once.
func (g gossipHost) NewStream(ctx context.Context, to PeerID, ids ...protocol.ID) (network.Stream, error) {
	for pause := minRetry; ; pause = min(2*pause, maxRetry) {
		conn := g.owner.newestConn(to)
		if conn == nil || !g.owner.IsMember(to) {
			return nil, network.ErrNoConn
		}
		if stream, err := openOn(ctx, conn, ids[0]); err == nil {
			return stream, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}
