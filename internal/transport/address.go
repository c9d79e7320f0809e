package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

const (
	resolveTimeout = 5 * time.Second
	interfacePoll  = 2 * time.Second
)

// endpoint is a parsed HOST:PORT.
type endpoint struct {
	host string
	port uint16
}

func parseEndpoint(address string) (endpoint, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return endpoint{}, fmt.Errorf("%q is not HOST:PORT; write it like 192.0.2.1:7471, [::1]:7471 or :7471", address)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return endpoint{}, fmt.Errorf("the port of %q is not a number from 0 to 65535", address)
	}
	if strings.ContainsAny(host, "/ \t\r\n") {
		return endpoint{}, fmt.Errorf("the host of %q is neither a name nor an IP address", address)
	}
	return endpoint{host, uint16(number)}, nil
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(int(e.port))) }

func (e endpoint) anyHost() bool {
	ip, err := netip.ParseAddr(e.host)
	return e.host == "" || err == nil && ip.IsUnspecified()
}

func (e endpoint) multiaddr() (ma.Multiaddr, error) {
	if ip, err := netip.ParseAddr(e.host); err == nil {
		return manet.FromNetAddr(net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, e.port)))
	}
	return ma.NewMultiaddr(fmt.Sprintf("/dns/%s/tcp/%d", e.host, e.port))
}

// localAddrs is where a host listens, and what it was told to advertise instead.
type localAddrs struct {
	bound     []netip.Addr
	port      uint16
	advertise endpoint
}

func listen(on network.Network, address, advertise string) (local localAddrs, err error) {
	at, err := parseEndpoint(address)
	if err != nil {
		return local, fmt.Errorf("cannot listen: %w", err)
	}
	if advertise != "" {
		if local.advertise, err = parseEndpoint(advertise); err != nil {
			return local, fmt.Errorf("cannot advertise: %w", err)
		}
	}
	ips, err := listenIPs(at.host)
	if err != nil {
		return local, fmt.Errorf("cannot listen on %s: %w; give an address of this machine", address, err)
	}
	if err := bind(on, endpoint{ips[0].String(), at.port}); err != nil {
		return local, fmt.Errorf("cannot listen on %s: %w; choose a free port on an address of this machine with --listen", address, err)
	}
	local.bound, local.port = ips[:1:1], addrPort(on.ListenAddresses()[0]).Port()
	for _, ip := range ips[1:] {
		// The other IP family is welcome, but many machines lack it.
		if bind(on, endpoint{ip.String(), local.port}) == nil {
			local.bound = append(local.bound, ip)
		}
	}
	return local, nil
}

func listenIPs(host string) ([]netip.Addr, error) {
	switch host {
	case "":
		return []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}, nil
	case "::":
		return []netip.Addr{netip.IPv6Unspecified(), netip.IPv4Unspecified()}, nil
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip.Unmap()}, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), resolveTimeout)
	defer cancel()
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return slices.Compact(ips), err
}

func bind(on network.Network, at endpoint) error {
	address, err := at.multiaddr()
	if err != nil {
		return err
	}
	err = on.(*swarm.Swarm).AddListenAddr(address)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	}
	return err
}

func addrPort(address ma.Multiaddr) netip.AddrPort {
	converted, _ := manet.ToNetAddr(address)
	tcp, _ := converted.(*net.TCPAddr)
	return tcp.AddrPort()
}

// listening returns the bound addresses, with those of the interfaces in place of a wildcard.
func (l localAddrs) listening(interfaces []netip.Addr, port uint16) []string {
	var addrs []string
	for _, ip := range l.bound {
		if !ip.IsUnspecified() {
			addrs = append(addrs, endpoint{ip.String(), port}.String())
		}
	}
	for _, ip := range interfaces {
		if slices.ContainsFunc(l.bound, func(b netip.Addr) bool { return b.IsUnspecified() && b.Is4() == ip.Is4() }) {
			addrs = append(addrs, endpoint{ip.String(), port}.String())
		}
	}
	return addrs
}

func (l localAddrs) advertised(interfaces []netip.Addr) []string {
	at := l.advertise
	if at.port == 0 {
		at.port = l.port
	}
	if at.anyHost() {
		return l.listening(interfaces, at.port)
	}
	return []string{at.String()}
}

// interfaceIPs lists this machine's addresses that need no zone: IPv4 first, loopback last.
func interfaceIPs() []netip.Addr {
	addrs, err := net.InterfaceAddrs()
	if err != nil {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	var outer, loopback []netip.Addr
	for _, address := range addrs {
		prefix, err := netip.ParsePrefix(address.String())
		switch ip := prefix.Addr(); {
		case err != nil || ip.Is6() && ip.IsLinkLocalUnicast():
		case ip.IsLoopback():
			loopback = append(loopback, ip)
		default:
			outer = append(outer, ip)
		}
	}
	slices.SortFunc(outer, netip.Addr.Compare)
	slices.SortFunc(loopback, netip.Addr.Compare)
	return append(outer, loopback...)
}

// watchInterfaces follows the machine's addresses. It also runs mDNS, which must restart with them.
func (h *Host) watchInterfaces(ips []netip.Addr, mdns bool) {
	var begin <-chan struct{}
	if mdns {
		begin = h.rosterSet
	}
	var finder *discovery
	defer func() { finder.stop() }()
	poll := time.NewTicker(interfacePoll)
	defer poll.Stop()
	for {
		select {
		case <-h.ctx.Done():
			return
		case <-begin:
			begin, finder = nil, h.discover(ips)
		case <-poll.C:
			now := interfaceIPs()
			if slices.Equal(now, ips) {
				continue
			}
			ips = now
			h.moved(ips)
			if finder != nil {
				finder.stop()
				finder = h.discover(ips)
			}
		}
	}
}

func (h *Host) moved(ips []netip.Addr) {
	addrs := h.local.advertised(ips)
	h.mu.Lock()
	same, hooks := slices.Equal(addrs, h.addrs), h.onAddrsChanged
	h.addrs = addrs
	h.mu.Unlock()
	for _, conn := range h.p2p.Network().Conns() {
		h.probe(conn) // tells the peer the new addresses, or finds that the connection died with the old
	}
	if !same {
		h.log.Info("addresses changed", "addrs", addrs)
		for _, hook := range hooks {
			hook()
		}
	}
}
