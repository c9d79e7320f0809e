package transport

import (
	"context"
	"errors"
	"sync"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
)

// IDOf returns the id of the peer that has a key.
func IDOf(seed []byte) (PeerID, error) {
	key, err := privateKey(seed)
	if err != nil {
		return "", err
	}
	return peer.IDFromPrivateKey(key)
}

// Reach dials each member afresh at the addresses that it advertises, this peer too, and returns
// the outcomes. A connection that is open proves nothing, since either end may have made it. It dials
// under a throw-away key, so that no member takes these connections for this peer's newest.
func (h *Host) Reach(ctx context.Context) (map[PeerID]error, error) {
	key, _, err := crypto.GenerateEd25519Key(nil)
	if err != nil {
		return nil, err
	}
	visitor, err := assemble(key)
	if err != nil {
		return nil, err
	}
	members := h.Members()
	failures := make([]error, len(members))
	var dials sync.WaitGroup
	for i, id := range members {
		visitor.Peerstore().AddAddrs(id, multiaddrs(h.advertisedBy(id)), peerstore.PermanentAddrTTL)
		dials.Go(func() {
			_, err := visitor.Network().DialPeer(ctx, id)
			failures[i] = dialFailure(err)
		})
	}
	dials.Wait()
	outcomes := map[PeerID]error{}
	for i, id := range members {
		outcomes[id] = failures[i]
	}
	return outcomes, errors.Join(visitor.Close(), visitor.Peerstore().Close())
}

func (h *Host) advertisedBy(id PeerID) []string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if c := h.contacts[id]; c != nil {
		return c.addrs[fromRoster]
	}
	return nil
}
