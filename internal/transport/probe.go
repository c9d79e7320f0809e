package transport

import (
	"context"
	"errors"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	helloCall = "hello"
	// strangerStay is how long a peer that dialed in has to get on the roster.
	strangerStay = 2 * time.Minute
)

// hello is the greeting on a new or doubtful connection.
type hello struct {
	Addrs []string `cbor:"1,keyasint,omitempty"`
}

func (h *Host) greeted(_ context.Context, from PeerID, greeting hello) (struct{}, error) {
	if h.IsMember(from) {
		h.learn(from, fromPeer, greeting.Addrs)
	}
	return struct{}{}, nil
}

func (h *Host) connOpened(net network.Network, conn network.Conn) {
	id := conn.RemotePeer()
	h.mu.Lock()
	h.announceChange()
	h.mu.Unlock()
	if !h.IsMember(id) {
		if conn.Stat().Direction == network.DirInbound {
			time.AfterFunc(strangerStay, func() {
				if !h.IsMember(id) {
					conn.Close()
				}
			})
		}
		return
	}
	for _, older := range net.ConnsToPeer(id) {
		if older != conn {
			h.probe(older)
		}
	}
	go h.memberConnected(id)
}

// probe greets a peer over one connection, in the background. If no answer comes it reconnects:
// TCP would keep the connection to a frozen or vanished peer for much longer.
func (h *Host) probe(conn network.Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.probing[conn] {
		return
	}
	h.probing[conn] = true
	go func() {
		stream, err := openOn(h.ctx, conn, callProtocol(helloCall))
		if err == nil {
			_, err = exchange(h.ctx, stream, wire.Encode(hello{h.Addrs()}))
		}
		h.mu.Lock()
		delete(h.probing, conn)
		h.mu.Unlock()
		if id := conn.RemotePeer(); errors.Is(err, errSilent) && !conn.IsClosed() {
			h.disconnect(id)
			if h.IsMember(id) {
				h.redial(id)
			}
		}
	}()
}

// disconnect closes all connections to a peer, since gossipsub does not recover from losing only one.
func (h *Host) disconnect(id PeerID) {
	if err := h.p2p.Network().ClosePeer(id); err != nil {
		h.log.Debug("cannot disconnect", "peer", id, "reason", err)
	}
}
