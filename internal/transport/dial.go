package transport

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peerstore"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	dialTimeout     = 2500 * time.Millisecond
	dialStagger     = 30 * time.Millisecond
	maxLearnedAddrs = 32
)

// source says where a peer's addresses came from. Each source replaces only its own, so that a
// stale or forged one cannot hide the others.
type source int

const (
	fromPeer source = iota
	fromMDNS
	fromRoster
	fromCaller
	sources
)

// contact is how to reach one peer.
type contact struct {
	addrs [sources][]string
	dial  *dial // nil unless one is under way
	usage usage
}

// dial is an attempt to connect, shared by all who wait for it. libp2p's own sharing will not do:
// it remembers an address's failure for as long as attempts overlap.
type dial struct {
	done    chan struct{}
	err     error
	restart context.CancelFunc
}

// AddAddrs gives HOST:PORT addresses for a peer that need not be on the roster.
func (h *Host) AddAddrs(id PeerID, addrs []string) { h.learn(id, fromCaller, addrs) }

// Connected tells whether there is a connection to a peer.
func (h *Host) Connected(id PeerID) bool { return h.newestConn(id) != nil }

// learn records addresses, and tells whether they differ from the last from that source.
func (h *Host) learn(id PeerID, from source, addrs []string) bool {
	addrs = slices.Clone(addrs[:min(len(addrs), maxLearnedAddrs)])
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.contacts[id]
	if c == nil {
		c = &contact{}
		h.contacts[id] = c
	}
	if slices.Equal(c.addrs[from], addrs) {
		return false
	}
	known := c.all()
	c.addrs[from] = addrs
	if c.dial != nil && slices.ContainsFunc(addrs, func(a string) bool { return !slices.Contains(known, a) }) {
		c.dial.restart()
		c.dial = nil
	}
	return true
}

func (h *Host) anyUnknown(id PeerID, addrs []string) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	c := h.contacts[id]
	return c == nil || slices.ContainsFunc(addrs, func(a string) bool { return !slices.Contains(c.all(), a) })
}

func (c *contact) all() []string { return slices.Concat(c.addrs[:]...) }

// newestConn is the one most likely to be alive, if a peer came back before its old one timed out.
func (h *Host) newestConn(id PeerID) network.Conn {
	for _, conn := range slices.Backward(h.p2p.Network().ConnsToPeer(id)) {
		if !conn.IsClosed() {
			return conn
		}
	}
	return nil
}

// connect returns a connection to a peer, dialing if there is none.
func (h *Host) connect(ctx context.Context, id PeerID) (network.Conn, error) {
	var attempt *dial
	for {
		changed := h.nextChange()
		if conn := h.newestConn(id); conn != nil {
			return conn, nil
		}
		if attempt == nil {
			if attempt = h.startDial(id); attempt == nil {
				return nil, errors.New("no address is known")
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		case <-attempt.done:
			if conn := h.newestConn(id); conn != nil {
				return conn, nil
			}
			if attempt.err == nil {
				return nil, errors.New("it hung up")
			}
			if !errors.Is(attempt.err, context.Canceled) || h.ctx.Err() != nil {
				return nil, attempt.err
			}
			attempt = nil // restarted, for a new address
		}
	}
}

func (h *Host) redial(id PeerID) {
	if _, err := h.connect(h.ctx, id); err != nil {
		h.log.Debug("cannot reconnect", "peer", id, "reason", err)
	}
}

func (h *Host) startDial(id PeerID) *dial {
	h.mu.Lock()
	defer h.mu.Unlock()
	c := h.contacts[id]
	if c == nil {
		return nil
	}
	if c.dial != nil {
		return c.dial
	}
	store := h.p2p.Peerstore()
	store.ClearAddrs(id)
	store.AddAddrs(id, multiaddrs(c.all()), peerstore.PermanentAddrTTL)
	ctx, cancel := context.WithTimeout(h.ctx, dialTimeout)
	attempt := &dial{done: make(chan struct{}), restart: cancel}
	c.dial = attempt
	go func() {
		defer cancel()
		// Callers pace their own attempts. WithForceDirectDial skips the backoff too, but can panic at Close.
		h.p2p.Network().(*swarm.Swarm).Backoff().Clear(id)
		conn, err := h.p2p.Network().DialPeer(ctx, id)
		h.mu.Lock()
		if c.dial == attempt {
			c.dial = nil
		}
		h.mu.Unlock()
		attempt.err = dialFailure(err)
		close(attempt.done)
		if err == nil {
			h.probe(conn)
		}
	}()
	return attempt
}

// dialFailure puts a failed dial in one line. Its time-out is not to pass for the caller's.
func dialFailure(err error) error {
	if failure, ok := errors.AsType[*swarm.DialError](err); ok && len(failure.DialErrors) > 0 {
		err = failure.DialErrors[0].Cause
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errSilent
	}
	return err
}

func multiaddrs(addrs []string) []ma.Multiaddr {
	var converted []ma.Multiaddr
	for _, address := range addrs {
		at, err := parseEndpoint(address)
		if err != nil || at.anyHost() {
			continue
		}
		if multiaddr, err := at.multiaddr(); err == nil {
			converted = append(converted, multiaddr)
		}
	}
	return converted
}

// staggered gives each address a head start on the next, so that a peer is seldom connected twice.
func staggered(addrs []ma.Multiaddr) []network.AddrDelay {
	delays := make([]network.AddrDelay, len(addrs))
	for i, address := range addrs {
		delays[i] = network.AddrDelay{Addr: address, Delay: time.Duration(i) * dialStagger}
	}
	return delays
}
