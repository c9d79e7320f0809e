package backbone

import (
	"context"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/osiris-hdb/osiris/internal/transport"
)

// raftProtocol keeps the voters from before a recovery away from those after it.
func raftProtocol(era uint64) string { return "raft/" + strconv.FormatUint(era, 10) }

// Raft knows a server by its peer id alone, so a peer may change its addresses.
func serverID(id transport.PeerID) raft.ServerID           { return raft.ServerID(id.String()) }
func serverAddress(id transport.PeerID) raft.ServerAddress { return raft.ServerAddress(id.String()) }

func peerOf(server string) transport.PeerID {
	id, _ := peer.Decode(server)
	return id
}

// streamLayer carries Raft over the transport. Its connections end with its context, or else a
// shutdown would wait for frozen peers.
type streamLayer struct {
	net.Listener
	ctx  context.Context
	host *transport.Host
	era  uint64
}

func (l streamLayer) Accept() (net.Conn, error) { return l.bind(l.Listener.Accept()) }

func (l streamLayer) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(l.ctx, timeout)
	defer cancel()
	return l.bind(l.host.Dial(ctx, peerOf(string(address)), raftProtocol(l.era)))
}

func (l streamLayer) bind(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return boundConn{conn, context.AfterFunc(l.ctx, func() { conn.Close() })}, nil
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// raftLogger keeps Raft's alarms about peers that are down, several a second, for debugging.
// Failures of its own disk remain errors.
type raftLogger struct{ hclog.Logger }

func (l raftLogger) With(args ...any) hclog.Logger { return raftLogger{l.Logger.With(args...)} }

func (l raftLogger) Info(message string, args ...any) { l.Debug(message, args...) }
func (l raftLogger) Warn(message string, args ...any) { l.Debug(message, args...) }

func (l raftLogger) Error(message string, args ...any) {
	for _, word := range []string{"snapshot", "logs", "persist"} {
		if strings.Contains(message, word) {
			l.Logger.Error(message, args...)
			return
		}
	}
	l.Debug(message, args...)
}
