package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestBadConfigIsExplained(t *testing.T) {
	busy := startHost(t, Config{}).Addrs()[0]
	for want, config := range map[string]Config{
		"key is damaged":     {Key: []byte("short"), Listen: "127.0.0.1:0"},
		"is not HOST:PORT":   {Key: NewKey(), Listen: "7471"},
		"from 0 to 65535":    {Key: NewKey(), Listen: "127.0.0.1:70000"},
		"cannot advertise":   {Key: NewKey(), Listen: "127.0.0.1:0", Advertise: "a/b:1"},
		"choose a free port": {Key: NewKey(), Listen: busy},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAdvertisedAddresses(t *testing.T) {
	ip := netip.MustParseAddr
	interfaces := []netip.Addr{ip("192.0.2.7"), ip("2001:db8::7"), ip("127.0.0.1")}
	for _, c := range []struct {
		bound     string
		advertise endpoint
		want      []string
	}{
		{"0.0.0.0", endpoint{}, []string{"192.0.2.7:80", "127.0.0.1:80"}},
		{"::", endpoint{}, []string{"[2001:db8::7]:80"}},
		{"127.0.0.1", endpoint{"", 90}, []string{"127.0.0.1:90"}},
		{"0.0.0.0", endpoint{"peer.example", 0}, []string{"peer.example:80"}},
	} {
		local := localAddrs{bound: []netip.Addr{ip(c.bound)}, port: 80, advertise: c.advertise}
		if got := local.advertised(interfaces); !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestHostNamesWork(t *testing.T) {
	a, b := startHost(t, Config{}), startHost(t, Config{Listen: "localhost:0", Advertise: "localhost:0"})
	a.SetRoster(rosterOf(a, b))
	b.SetRoster(rosterOf(a, b))
	_, err := a.Call(t.Context(), b.ID(), "echo", nil)
	testbed.Must(t, err)
}

func TestSignatures(t *testing.T) {
	a, b := pair(t)
	signature := a.Sign([]byte("text"))
	if !b.Verify(a.ID(), []byte("text"), signature) {
		t.Error("a true signature was refused")
	}
	if b.Verify(a.ID(), []byte("other"), signature) || b.Verify(b.ID(), []byte("text"), signature) || b.Verify("", nil, nil) {
		t.Error("a false signature was accepted")
	}
}

func TestStrangersGetOnlyOpenCalls(t *testing.T) {
	member, stranger := startHost(t, Config{}), startHost(t, Config{})
	member.SetRoster(rosterOf(member))
	member.HandleOpen("join", echo)
	defer member.Listen("raft").Close()
	member.Links(newEvents())
	gossip, gossipID, err := member.Gossip()
	testbed.Must(t, err)
	gossip.SetStreamHandler(gossipID, func(network.Stream) { t.Error("a stranger gossiped") })
	stranger.AddAddrs(member.ID(), member.Addrs())

	_, err = stranger.Call(t.Context(), member.ID(), "join", nil)
	testbed.Must(t, err)
	if _, err := stranger.Call(t.Context(), member.ID(), "join", make([]byte, maxOpenRequest+1)); err == nil {
		t.Error("an open call took more than its limit")
	}
	_, callErr := stranger.Call(t.Context(), member.ID(), "echo", nil)
	_, dialErr := stranger.Dial(t.Context(), member.ID(), "raft")
	_, linkErr := stranger.open(t.Context(), member.ID(), protocolID(laneProtocol))
	_, gossipErr := stranger.open(t.Context(), member.ID(), gossipID)
	for _, err := range []error{callErr, dialErr, linkErr, gossipErr} {
		if !errors.Is(err, ErrRefused) {
			t.Errorf("got %v, want a refusal", err)
		}
	}
}

func TestStrangerHookAdmitsANewMember(t *testing.T) {
	old, fresh := startHost(t, Config{}), startHost(t, Config{})
	fresh.SetRoster(rosterOf(old, fresh))
	var runs atomic.Int32
	old.OnStranger(func(context.Context, PeerID) {
		runs.Add(1)
		old.SetRoster(rosterOf(old, fresh))
	})
	for range 3 {
		_, err := fresh.Call(t.Context(), old.ID(), "echo", nil)
		testbed.Must(t, err)
	}
	if runs.Load() != 1 {
		t.Errorf("the hook ran %d times, want once", runs.Load())
	}
}

func TestRemovedMemberIsCutOff(t *testing.T) {
	a, b := pair(t)
	listener := a.Listen("raft")
	dialed, err := b.Dial(t.Context(), a.ID(), "raft")
	testbed.Must(t, err)
	taken, err := listener.Accept()
	testbed.Must(t, err)
	if got := taken.RemoteAddr().String(); got != b.ID().String() {
		t.Errorf("the remote address is %s, want %s", got, b.ID())
	}
	_, err = dialed.Write([]byte("x"))
	testbed.Must(t, err)
	_, err = io.ReadFull(taken, make([]byte, 1))
	testbed.Must(t, err)

	a.SetRoster(rosterOf(a))
	if _, err := dialed.Read(make([]byte, 1)); err == nil {
		t.Error("the connection outlived the membership")
	}
	if reaches(t.Context(), b, a.ID()) {
		t.Error("a removed member was served")
	}
	testbed.Must(t, listener.Close())
	if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept after Close gave %v", err)
	}
}

func TestDialingInTeachesANewAddress(t *testing.T) {
	a, b := startHost(t, Config{}), startHost(t, Config{})
	a.SetRoster([]Member{{ID: a.ID()}, {ID: b.ID()}})
	b.SetRoster(rosterOf(a, b))
	if reaches(t.Context(), a, b.ID()) {
		t.Fatal("reached a peer with no address")
	}
	eventually(t, "a can dial b", func() bool {
		if !reaches(t.Context(), b, a.ID()) {
			return false
		}
		a.disconnect(b.ID())
		return reaches(t.Context(), a, b.ID())
	})
}

func TestAnnouncementOfAStrangerIsIgnored(t *testing.T) {
	a, b := startHost(t, Config{}), startHost(t, Config{})
	announcement := []string{idField + b.ID().String(), addrField + b.Addrs()[0]}
	a.announced(announcement)
	if _, err := a.connect(t.Context(), b.ID()); err == nil {
		t.Fatal("a stranger's address was kept")
	}
	a.SetRoster([]Member{{ID: b.ID()}})
	a.announced(announcement)
	eventually(t, "the member is dialed", func() bool { return a.Connected(b.ID()) })
}

// The failure is a panic in one of libp2p's goroutines, so many dials race with many closes.
func TestClosingDuringDials(t *testing.T) {
	gone := startHost(t, Config{})
	addrs := gone.Addrs()
	testbed.Must(t, gone.Close())
	others := make([]PeerID, 8)
	for i := range others {
		others[i] = startHost(t, Config{}).ID()
	}
	for range 300 {
		h := startHost(t, Config{})
		var dials []*dial
		for _, id := range others {
			h.AddAddrs(id, addrs)
			dials = append(dials, h.startDial(id))
		}
		testbed.Must(t, h.Close())
		for _, attempt := range dials {
			if next(t, attempt.done); attempt.err == nil {
				t.Fatal("a dial reached a peer that is not there")
			}
		}
	}
}
