package repo

import (
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/repo/internal/ticket"
)

func TestAMovedPeerIsFoundByOneThatItDoesNotCall(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	mover, other := hub.addEdge("mover"), hub.addEdge("other")
	mover.stop()
	mover.listen = freeAddress()
	id := mover.up().host.ID()
	eventually(t, "the new address is known", func() bool { return slices.Equal(other.roster.Load().addrs[id], []string{mover.listen}) })
}

func TestAPeerThatMissedARosterLearnsItWithNoBackbone(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	partner, absent := hub.addEdge("partner"), hub.addEdge("absent")
	absent.stop()
	away := seating.Absence{Peer: partner.Self().Peer, Until: time.Now().Add(time.Hour).UnixNano()}
	partner.ok(partner.Reseat(t.Context(), seating.Change{Away: &away}))
	hub.stop()
	absent.up()
	eventually(t, "it has the chart", func() bool { return absent.Chart().Equal(partner.Chart()) })
}

func TestAJoinOutlastsAContactThatIsSilentAtFirst(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	door := must(net.Listen("tcp", "127.0.0.1:0"))
	defer door.Close()
	go func() {
		for first := true; ; first = false {
			in, err := door.Accept()
			if err != nil {
				return
			}
			defer in.Close()
			if !first {
				out := must(net.Dial("tcp", hub.listen))
				defer out.Close()
				go func() { _, _ = io.Copy(in, out) }()
				go func() { _, _ = io.Copy(out, in) }()
			}
		}
	}()
	invitation := must(ticket.Parse(hub.ticket(time.Hour)))
	invitation.Contacts[0].Addrs = []string{door.Addr().String()}
	newPeer(t, cluster.Config{Name: "late", Ticket: invitation.Encode()}).up()
}

func TestOnlyALightLoadWaitsToBeReported(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	hub.ok(hub.Offer(t.Context(), []call.Offer{{Service: "a", Concurrency: 64}}))
	reported := func() int { return hub.readProviders("a").Providers[0].Load.Calls }
	hub.PublishLoad("a", call.Load{Calls: 16})
	same(t, "a heavy load", reported(), 16)
	hub.PublishLoad("a", call.Load{Calls: 1})
	same(t, "its end", reported(), 1)
	hub.PublishLoad("a", call.Load{Calls: 2})
	hub.PublishLoad("a", call.Load{Calls: 3})
	eventually(t, "the last is reported", func() bool { return reported() == 3 })
}
