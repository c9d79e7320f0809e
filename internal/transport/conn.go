package transport

import (
	"context"
	"net"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
)

func connProtocol(name string) protocol.ID { return protocolID("conn/" + name) }

// Listen accepts members' connections under a name. Their addresses are peer ids, as text.
func (h *Host) Listen(name string) net.Listener {
	l := &listener{host: h, protocol: connProtocol(name), streams: make(chan network.Stream)}
	l.ctx, l.cancel = context.WithCancel(h.ctx)
	h.accept(l.protocol, h.admit, func(stream network.Stream) {
		select {
		case l.streams <- stream:
		case <-l.ctx.Done():
			_ = stream.Reset()
		}
	})
	return l
}

// Dial connects to a peer's listener of that name.
func (h *Host) Dial(ctx context.Context, to PeerID, name string) (net.Conn, error) {
	stream, err := h.open(ctx, to, connProtocol(name))
	if err != nil {
		return nil, unreachable(ctx, to, err)
	}
	return streamConn{stream}, nil
}

type listener struct {
	host     *Host
	protocol protocol.ID
	streams  chan network.Stream
	ctx      context.Context
	cancel   context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case stream := <-l.streams:
		return streamConn{stream}, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	if l.ctx.Err() == nil {
		l.cancel()
		l.host.p2p.RemoveStreamHandler(l.protocol)
	}
	return nil
}

func (l *listener) Addr() net.Addr { return peerAddr{l.host.ID()} }

type streamConn struct{ network.Stream }

func (c streamConn) LocalAddr() net.Addr  { return peerAddr{c.Conn().LocalPeer()} }
func (c streamConn) RemoteAddr() net.Addr { return peerAddr{c.Conn().RemotePeer()} }

type peerAddr struct{ PeerID }

func (peerAddr) Network() string { return "libp2p" }
