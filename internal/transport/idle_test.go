package transport

import (
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestAConnectionIsClosedOnceItCarriesOnlyGossip(t *testing.T) {
	a, b := pair(t)
	listener := b.Listen("kept")
	defer listener.Close()
	kept, err := a.Dial(t.Context(), b.ID(), "kept")
	testbed.Must(t, err)
	accepted, err := listener.Accept()
	testbed.Must(t, err)
	speaker, id, err := a.Gossip()
	testbed.Must(t, err)
	hearer, _, err := b.Gossip()
	testbed.Must(t, err)
	hearer.SetStreamHandler(id, func(network.Stream) {})
	_, err = speaker.NewStream(t.Context(), b.ID(), id)
	testbed.Must(t, err)

	now := time.Now()
	age := func(h *Host) {
		h.closeIdle(now)
		now = now.Add(IdleTime)
		h.closeIdle(now)
	}
	age(a)
	if age(b); !a.Connected(b.ID()) || !b.Connected(a.ID()) {
		t.Fatal("a connection with an open stream was closed")
	}
	kept.Close()
	accepted.Close()
	eventually(t, "it is closed", func() bool { age(b); return !a.Connected(b.ID()) })
	if !reaches(t.Context(), a, b.ID()) {
		t.Error("the next call does not connect again")
	}
}

func TestACallRenewsItsConnection(t *testing.T) {
	a, b := pair(t)
	for i := range 4 {
		_, err := a.Call(t.Context(), b.ID(), "echo", nil)
		testbed.Must(t, err)
		for _, h := range []*Host{a, b} {
			h.closeIdle(time.Now().Add(time.Duration(i) * IdleTime))
		}
		if !a.Connected(b.ID()) || !b.Connected(a.ID()) {
			t.Fatalf("closed just after call %d", i)
		}
	}
}
