package transport

import (
	"sync/atomic"

	p2ptransport "github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	ma "github.com/multiformats/go-multiaddr"
)

// quietTCP has its listeners report an orderly close as one. libp2p's own do not always, and the
// swarm then prints an error to stderr as the peer stops.
type quietTCP struct{ *tcp.TcpTransport }

func (t quietTCP) Listen(address ma.Multiaddr) (p2ptransport.Listener, error) {
	inner, err := t.TcpTransport.Listen(address)
	if err != nil {
		return nil, err
	}
	return &quietListener{Listener: inner}, nil
}

type quietListener struct {
	p2ptransport.Listener
	closed atomic.Bool
}

func (l *quietListener) Accept() (p2ptransport.CapableConn, error) {
	conn, err := l.Listener.Accept()
	if err != nil && l.closed.Load() {
		return nil, p2ptransport.ErrListenerClosed
	}
	return conn, err
}

func (l *quietListener) Close() error {
	l.closed.Store(true)
	return l.Listener.Close()
}
