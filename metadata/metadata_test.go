package metadata

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/record"
	core "github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/transport"
)

func TestSubscriptionBeginsWithASnapshotOfItsTopicAlone(t *testing.T) {
	c := startCluster(t, onlyAsked, 3, 1)
	source, owner, reader := c.peers[0], c.peers[1], c.peers[2]
	source.flush(derived("a", 1, "derived"), derived("b", 1, "other"))
	owner.flush(owner.own(stored, "a", "", "owned"))
	if reader.Synced("a") {
		t.Error("synced without a subscription")
	}
	reader.subscribe("a", "empty")
	reader.has("a", "derived", "owned")
	owner.has("a", "owned")
	if !reader.Synced("empty") || !slices.Equal(reader.Topics(), []string{"a"}) {
		t.Errorf("empty is synced: %v; topics: %v", reader.Synced("empty"), reader.Topics())
	}

	reader.flush(reader.own(stored, "a", "", "mine"))
	reader.Unsubscribe("a")
	reader.has("a", "mine")
	if reader.Synced("a") || !slices.Equal(reader.Subscriptions(), []string{"empty"}) {
		t.Errorf("a is synced: %v; subscriptions: %v", reader.Synced("a"), reader.Subscriptions())
	}
}

func TestFlushReachesSubscribersThatOnlySourcesKnow(t *testing.T) {
	c := startCluster(t, onlyAsked, 6, 3)
	writer, reader, dead := c.peers[3], c.peers[4], c.peers[5]
	reader.subscribe("a")
	dead.subscribe("a")
	dead.stop()
	rec := writer.own(stored, "a", "", "one")
	for _, want := range [][]string{{"one"}, nil} {
		writer.flush(rec)
		for _, p := range []*testPeer{c.peers[0], c.peers[1], c.peers[2], reader} {
			p.has("a", want...)
			if told, _ := p.told.Load("a"); !slices.Equal(told.([]string), want) {
				t.Errorf("Changed last saw %v, want %v", told, want)
			}
		}
		rec.Deleted = true
	}
}

func TestSnapshotLargerThanOneMessage(t *testing.T) {
	c := startCluster(t, onlyAsked, 3, 1)
	var want []string
	for i := range 5 {
		want = append(want, strings.Repeat(fmt.Sprint(i), core.TradeBytes/2))
		testbed.Must(t, c.peers[1].Publish(c.peers[1].own(stored, "a", fmt.Sprint(i), want[i])))
	}
	testbed.Must(t, c.peers[1].Flush(c.ctx, "a"))
	c.peers[2].subscribe("a")
	c.peers[2].has("a", want...)
}

func TestGossipAloneCarriesSmallAndLargeRecords(t *testing.T) {
	c := startCluster(t, onlyGossip, 3, 1)
	writer, reader := c.peers[1], c.peers[2]
	reader.subscribe("a")
	writer.subscribe("a")
	testbed.Must(t, writer.Flush(c.ctx, "a"))
	// Gossip may lose what comes just after a subscription. Reconnecting repairs at most twice more.
	for arrivals := 0; arrivals < 5; {
		testbed.Must(t, c.ctx.Err())
		value := fmt.Sprint(rand.Int())
		testbed.Must(t, writer.Publish(writer.own(fleeting, "a", "", value)))
		time.Sleep(20 * time.Millisecond)
		if slices.Contains(values(reader, "a"), value) {
			arrivals++
		}
	}
	for _, value := range []string{"small", strings.Repeat("large", 1<<19)} {
		testbed.Must(t, writer.Publish(writer.own(fleeting, "a", "", value)))
		reader.comesToHave("a", value)
	}
}

func TestPublishReachesThoseWhoDoNotListen(t *testing.T) {
	c := startCluster(t, noRepair, 3, 1)
	writer := c.peers[1]
	c.peers[2].subscribe("a")
	writer.subscribe("a")
	for i := range 5 {
		testbed.Must(t, writer.Publish(writer.own(fleeting, "a", "", fmt.Sprint(i))))
		c.peers[0].comesToHave("a", fmt.Sprint(i))
		c.peers[2].comesToHave("a", fmt.Sprint(i))
	}
}

func TestRepairConvergesWithAllGossipDropped(t *testing.T) {
	c := startCluster(t, onlyRepair, 5, 2)
	random := rand.New(rand.NewPCG(1, 2))
	topics := []string{"a", "b", "c"}
	truth := map[record.ID]string{}
	for step := range 200 {
		p, topic := c.peers[random.IntN(len(c.peers))], topics[random.IntN(len(topics))]
		switch rec := p.own(stored, topic, fmt.Sprint(random.IntN(3)), fmt.Sprint(step)); random.IntN(12) {
		case 0:
			p.restart()
		case 1, 2:
			p.Subscribe(topic)
		case 3:
			p.Unsubscribe(topic)
		case 4, 5:
			rec.Deleted = true
			testbed.Must(t, p.Publish(rec))
			delete(truth, rec.ID)
		default:
			testbed.Must(t, p.Publish(rec))
			truth[rec.ID] = string(rec.Value)
		}
	}
	for _, p := range c.peers {
		p.network.SetRoster(c.roster())
	}
	for i, p := range c.peers {
		for _, topic := range topics {
			var want []string
			for id, value := range truth {
				if id.Topic == topic && (i < len(c.sources) || id.Owner == p.id || slices.Contains(p.Subscriptions(), topic)) {
					want = append(want, value)
				}
			}
			slices.Sort(want)
			p.comesToHave(topic, want...)
		}
	}
}

func TestPeersExchangeTheirRecordsWithNoSourceInReach(t *testing.T) {
	c := startCluster(t, onlyRepair, 3, 1)
	c.peers[0].stop()
	a, b := c.peers[1], c.peers[2]
	a.Subscribe("a")
	for _, value := range []string{"one", "two"} {
		testbed.Must(t, b.Publish(b.own(stored, "a", "", value)))
		a.comesToHave("a", value)
	}
	brief, cancel := context.WithTimeout(c.ctx, 50*time.Millisecond)
	defer cancel()
	if err := a.Await(brief, "a"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("an owner's records passed for a snapshot: %v", err)
	}
}

func TestAnySyncedPeerGivesASnapshot(t *testing.T) {
	c := startCluster(t, onlyAsked, 3, 1)
	c.peers[0].flush(derived("a", 1, "one"))
	c.peers[1].subscribe("a")
	c.peers[0].stop()
	c.peers[2].subscribe("a")
	c.peers[2].has("a", "one")
}

func TestRestartKeepsWhatIsDurableAndReconnectingRepairs(t *testing.T) {
	c := startCluster(t, onlyAsked, 2, 1)
	source, reader := c.peers[0], c.peers[1]
	reader.subscribe("a", "empty")
	source.flush(derived("a", 1, "kept"), source.own(fleeting, "a", "", "lost"))
	reader.has("a", "kept", "lost")
	source.stop()
	reader.restart()
	reader.has("a", "kept")
	if !reader.Synced("a") || !reader.Synced("empty") || len(reader.Subscriptions()) != 2 {
		t.Error("the restart lost subscriptions or their snapshots")
	}

	testbed.Must(t, reader.Publish(reader.own(stored, "b", "", "meanwhile")))
	source.restart()
	if _, err := source.network.Call(c.ctx, reader.id, "only to connect", nil); !source.network.Connected(reader.id) {
		t.Fatal(err)
	}
	source.comesToHave("b", "meanwhile")
}

func TestHoldEverythingCanBeSwitched(t *testing.T) {
	c := startCluster(t, onlyAsked, 2, 1)
	c.peers[0].flush(derived("a", 1, "one"), derived("b", 1, "two"))
	p := c.peers[1]
	p.HoldEverything(true)
	testbed.Must(t, p.Await(c.ctx, "b"))
	p.has("b", "two")
	p.Subscribe("a")
	p.HoldEverything(false)
	p.restart()
	p.has("a", "one")
	p.has("b")
	if !p.Synced("a") || p.Synced("b") {
		t.Errorf("a is synced: %v; b is synced: %v", p.Synced("a"), p.Synced("b"))
	}
}

func TestHighestVersionWinsWhoeverSigns(t *testing.T) {
	c := startCluster(t, onlyAsked, 3, 2)
	c.peers[2].subscribe("a")
	c.peers[0].flush(derived("a", 7, "seven"))
	c.peers[1].flush(derived("a", 7, "seven"), derived("a", 3, "three"))
	for _, p := range c.peers {
		p.has("a", "seven")
	}
	if held, _ := c.peers[1].Get(derived("a", 0, "").ID); held.Signer != c.peers[1].id {
		t.Error("a source kept another's signature on a record that it derived too")
	}
}

func TestOwnerOutbidsItsFormerLife(t *testing.T) {
	c := startCluster(t, onlyRepair, 2, 1)
	source, owner := c.peers[0], c.peers[1]
	testbed.Must(t, owner.Publish(owner.own(fleeting, "a", "", "present")))
	former := owner.own(fleeting, "a", "", "written when the clock was ahead")
	former.Version = math.MaxInt64
	source.core.Overheard(link{source.replica, c.ctx}, owner.id, core.News{Records: []record.Record{owner.sign(former)}})
	source.comesToHave("a", "present")
	owner.has("a", "present")
}

func TestFalseRecordsAreRefused(t *testing.T) {
	c := startCluster(t, onlyAsked, 3, 1)
	source, a, b := c.peers[0], c.peers[1], c.peers[2]
	genuine := a.own(stored, "a", "", "genuine")
	genuine.Version = 1
	altered := a.sign(genuine)
	altered.Value = []byte("altered")
	forged := []record.Record{altered, b.sign(genuine), b.sign(derived("a", 1, "by no source"))}
	_, err := transport.Ask[core.TradeReply](c.ctx, b.network, source.id, tradeCall, core.TradeRequest{Give: forged})
	testbed.Must(t, err)
	source.has("a")

	for _, rec := range []record.Record{genuine, derived("a", 0, ""), derived("unheld", 1, ""), b.own("", "a", "", "")} {
		if b.Publish(b.own(stored, "b", "", "beside"), rec) == nil {
			t.Errorf("published %+v", rec)
		}
	}
	b.has("b")
}

func TestRemovedMemberNeitherHearsNorIsHeard(t *testing.T) {
	c := startCluster(t, tuning{repairInterval: 30 * time.Millisecond}, 3, 1)
	source, member, removed := c.peers[0], c.peers[1], c.peers[2]
	member.subscribe("a")
	removed.subscribe("a")
	removed.flush(removed.own(stored, "a", "", "before"))
	for _, p := range c.peers[:2] {
		p.network.SetRoster(c.roster()[:2])
		p.Drop(removed.id)
	}
	removed.flush(removed.own(stored, "a", "", "after"))
	member.flush(member.own(stored, "a", "", "secret"))
	testbed.Must(t, removed.Refresh(c.ctx, "a"))
	removed.has("a", "after")
	source.has("a", "secret")
	member.has("a", "secret")
}
