package transport

import (
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// IdleTime is how long a session outlasts its last frame, and a connection its last stream.
const IdleTime = time.Minute

// usage is how long the connections to a peer have been idle. They are closed under its lock, so a
// stream either keeps them open, or fails before it is accepted and is opened again.
type usage struct {
	mu    sync.Mutex
	since time.Time // zero if a stream has begun since the last look
}

func (h *Host) usageOf(id PeerID) *usage {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if c := h.contacts[id]; c != nil {
		return &c.usage
	}
	return &usage{}
}

// use is called before a stream is opened or accepted.
func (h *Host) use(id PeerID) {
	u := h.usageOf(id)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.since = time.Time{}
}

func (h *Host) watchIdle() {
	looks := time.NewTicker(IdleTime / 6)
	defer looks.Stop()
	for {
		select {
		case <-h.ctx.Done():
			return
		case now := <-looks.C:
			h.closeIdle(now)
		}
	}
}

// closeIdle disconnects the members with whom nothing but gossip has passed for IdleTime.
func (h *Host) closeIdle(now time.Time) {
	for _, id := range h.p2p.Network().Peers() {
		u := h.usageOf(id)
		u.mu.Lock()
		switch {
		case u.since.IsZero() || slices.ContainsFunc(h.p2p.Network().ConnsToPeer(id), busy):
			u.since = now
		case now.Sub(u.since) >= IdleTime:
			u.since = time.Time{}
			h.disconnect(id)
		}
		u.mu.Unlock()
	}
}

func busy(conn network.Conn) bool {
	gossip := protocolID(gossipProtocol)
	return slices.ContainsFunc(conn.GetStreams(), func(s network.Stream) bool { return s.Protocol() != gossip })
}
