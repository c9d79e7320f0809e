// Package transport connects the peers of a cluster: libp2p over TCP, with Noise and yamux.
//
// A Host offers calls (Handle, Call), plain connections (Listen, Dial), ordered sessions (Links)
// and a view of itself for gossipsub (Gossip). Only peers on the roster may open any of them,
// except the calls given to HandleOpen.
package transport

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	blankhost "github.com/libp2p/go-libp2p/p2p/host/blank"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/host/peerstore/pstoremem"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	"github.com/libp2p/go-libp2p/p2p/security/noise"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"golang.org/x/time/rate"
)

const (
	maxStreamsPerConn = 8192
	keepAlive         = 15 * time.Second
)

// PeerID names a peer, and holds its public key.
type PeerID = peer.ID

// Config is what a Host needs to start.
type Config struct {
	Key []byte // from NewKey
	// Listen is HOST:PORT. An empty host means every interface, and port 0 any free port.
	Listen string
	// Advertise is the HOST:PORT that others should dial. What it leaves out is taken from Listen.
	Advertise string
	MDNS      bool // look for members on the local network, from the first SetRoster on
	Logger    hclog.Logger
}

// Host is a peer's end of the network. It is safe for concurrent use.
type Host struct {
	key    crypto.PrivKey
	p2p    host.Host
	log    hclog.Logger
	local  localAddrs
	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	rosterSet     chan struct{} // closed by the first SetRoster
	openCalls     chan struct{} // a slot for each open call that is being served
	strangerLimit *rate.Limiter

	mu             sync.RWMutex
	addrs          []string
	members        map[PeerID]bool
	contacts       map[PeerID]*contact
	handlers       map[string]Handler
	probing        map[network.Conn]bool
	vetting        map[PeerID]chan struct{}
	changed        chan struct{} // closed and replaced when the roster changes or a connection opens
	onStranger     func(context.Context, PeerID)
	onAddrsChanged []func()
	onConnected    []func(PeerID)
}

// NewKey makes a peer's secret key.
func NewKey() []byte {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

func privateKey(seed []byte) (crypto.PrivKey, error) {
	if len(seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("the peer's key is damaged: it has %d bytes, not %d", len(seed), ed25519.SeedSize)
	}
	return crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed))
}

// New starts a host with an empty roster.
func New(config Config) (*Host, error) {
	key, err := privateKey(config.Key)
	if err != nil {
		return nil, err
	}
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}
	h := &Host{
		key:           key,
		log:           config.Logger.Named("transport"),
		rosterSet:     make(chan struct{}),
		openCalls:     make(chan struct{}, maxOpenCalls),
		strangerLimit: rate.NewLimiter(strangersPerSecond, 2*strangersPerSecond),
		contacts:      map[PeerID]*contact{},
		handlers:      map[string]Handler{},
		probing:       map[network.Conn]bool{},
		vetting:       map[PeerID]chan struct{}{},
		changed:       make(chan struct{}),
	}
	if h.p2p, err = assemble(key); err != nil {
		return nil, fmt.Errorf("start libp2p: %w", err)
	}
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.p2p.Network().SetStreamHandler(h.negotiate)
	h.p2p.Network().Notify(&network.NotifyBundle{ConnectedF: h.connOpened})
	ServeOpen(h, helloCall, h.greeted)
	if h.local, err = listen(h.p2p.Network(), config.Listen, config.Advertise); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	ips := interfaceIPs()
	h.mu.Lock()
	h.addrs = h.local.advertised(ips)
	h.mu.Unlock()
	h.tasks.Go(func() { h.watchInterfaces(ips, config.MDNS) })
	h.tasks.Go(h.watchIdle)
	return h, nil
}

// assemble builds libp2p from its parts. That leaves out identify, which would tell strangers about
// this peer, and the limits and trimming that suit a public network but starve a cluster.
func assemble(key crypto.PrivKey) (host.Host, error) {
	id, err := peer.IDFromPrivateKey(key)
	if err != nil {
		return nil, err
	}
	mux := *yamux.DefaultTransport
	mux.MaxIncomingStreams, mux.KeepAliveInterval = maxStreamsPerConn, keepAlive
	muxers := []upgrader.StreamMuxer{{ID: yamux.ID, Muxer: &mux}}
	security, err := noise.New(noise.ID, key, muxers)
	if err != nil {
		return nil, err
	}
	unlimited := &network.NullResourceManager{}
	upgrade, err := upgrader.New([]sec.SecureTransport{security}, muxers, nil, unlimited, nil)
	if err != nil {
		return nil, err
	}
	// With port reuse, two peers could bind one port and neither be told.
	overTCP, err := tcp.NewTCPTransport(upgrade, unlimited, nil, tcp.DisableReuseport())
	if err != nil {
		return nil, err
	}
	store, err := pstoremem.NewPeerstore()
	if err != nil {
		return nil, err
	}
	bus := eventbus.NewBus()
	net, err := swarm.NewSwarm(id, store, bus, swarm.WithDialRanker(staggered),
		swarm.WithIPv6BlackHoleSuccessCounter(nil), swarm.WithUDPBlackHoleSuccessCounter(nil))
	if err != nil {
		return nil, errors.Join(err, store.Close())
	}
	if err := errors.Join(store.AddPrivKey(id, key), net.AddTransport(quietTCP{overTCP})); err != nil {
		return nil, errors.Join(err, net.Close(), store.Close())
	}
	return blankhost.NewBlankHost(net, blankhost.WithEventBus(bus)), nil
}

// ID is this peer's.
func (h *Host) ID() PeerID { return h.p2p.ID() }

// Addrs returns the HOST:PORT addresses to advertise now, loopback last.
func (h *Host) Addrs() []string {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.Clone(h.addrs)
}

// OnAddrsChanged adds a function to call after Addrs has changed. It must not block.
func (h *Host) OnAddrsChanged(changed func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.onAddrsChanged = append(h.onAddrsChanged, changed)
}

// Sign signs data with this peer's key.
func (h *Host) Sign(data []byte) []byte {
	signature, err := h.key.Sign(data)
	if err != nil {
		panic(err) // Ed25519 cannot fail
	}
	return signature
}

// Verify tells whether signer made the signature for data.
func (h *Host) Verify(signer PeerID, data, signature []byte) bool {
	key, err := signer.ExtractPublicKey()
	if err != nil {
		return false
	}
	valid, err := key.Verify(data, signature)
	return valid && err == nil
}

// Close ends every connection. It ends the contexts of running handlers, but does not wait for them.
func (h *Host) Close() error {
	h.cancel()
	err := h.p2p.Close()
	h.tasks.Wait()
	return errors.Join(err, h.p2p.Peerstore().Close())
}

// signal wakes the reader of a channel with room for one, unless it is due to wake already.
func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
