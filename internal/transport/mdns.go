package transport

import (
	"context"
	"crypto/rand"
	"net/netip"
	"strings"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/zeroconf/v2"
)

const (
	mdnsService = "_osiris._tcp"
	mdnsDomain  = "local"
	idField     = "id="
	addrField   = "addr="
)

// discovery is one run of mDNS, for one set of local addresses.
type discovery struct {
	server *zeroconf.Server // nil if it could not start
	cancel context.CancelFunc
	tasks  sync.WaitGroup
}

func (h *Host) discover(ips []netip.Addr) *discovery {
	ctx, cancel := context.WithCancel(h.ctx)
	d := &discovery{cancel: cancel}
	text := []string{idField + h.ID().String()}
	addrs := h.local.listening(ips, h.local.port)
	for _, address := range addrs[:min(len(addrs), maxLearnedAddrs)] {
		text = append(text, addrField+address)
	}
	// Browsers report a name once, so each run takes a new one. They read only the text, but pass
	// over an entry that has no IP address.
	name := strings.ToLower(rand.Text())
	var err error
	d.server, err = zeroconf.RegisterProxy(name, mdnsService, mdnsDomain, int(h.local.port), name, []string{"127.0.0.1"}, text, nil)
	if err != nil {
		h.log.Info("mDNS is off until this machine's addresses change", "reason", err)
		return d
	}
	// One browser for both families would fail wherever either is missing.
	for _, family := range []zeroconf.IPType{zeroconf.IPv4, zeroconf.IPv6} {
		d.tasks.Go(func() { h.browse(ctx, family) })
	}
	return d
}

func (d *discovery) stop() {
	if d == nil {
		return
	}
	d.cancel()
	if d.server != nil {
		d.server.Shutdown()
	}
	d.tasks.Wait()
}

func (h *Host) browse(ctx context.Context, family zeroconf.IPType) {
	entries, ended := make(chan *zeroconf.ServiceEntry), make(chan error, 1)
	go func() {
		ended <- zeroconf.Browse(ctx, mdnsService, mdnsDomain, entries, zeroconf.SelectIPTraffic(family))
	}()
	for {
		select {
		case entry, ok := <-entries:
			if ok {
				h.announced(entry.Text)
			} else {
				entries = nil
			}
		case err := <-ended:
			if err != nil && ctx.Err() == nil {
				h.log.Debug("mDNS cannot browse", "family", family, "reason", err)
			}
			return
		}
	}
}

// announced reconnects to a member whose announcement has a new address.
func (h *Host) announced(text []string) {
	var id PeerID
	var addrs []string
	for _, field := range text {
		if value, ok := strings.CutPrefix(field, idField); ok {
			id, _ = peer.Decode(value)
		} else if value, ok := strings.CutPrefix(field, addrField); ok {
			addrs = append(addrs, value)
		}
	}
	if id == h.ID() || !h.IsMember(id) {
		return
	}
	moved := h.anyUnknown(id, addrs)
	if !h.learn(id, fromMDNS, addrs) || !moved { // or each would connect to all on its network
		return
	}
	if conn := h.newestConn(id); conn != nil {
		h.probe(conn)
		return
	}
	go h.redial(id)
}
