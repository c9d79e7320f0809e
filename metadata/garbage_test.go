package metadata

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/record"
	core "github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/testbed/garble"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func garbled(sound any) [][]byte {
	return slices.AppendSeq(garble.Shapes(), garble.Fields(wire.Encode(sound)))
}

func TestGarbledTradesAndGossipChangeNoRecord(t *testing.T) {
	c := startCluster(t, noRepair, 2, 2)
	a, b := c.peers[0], c.peers[1]
	a.flush(derived("topic", 1, "sound"))
	unsigned := derived("topic", 2, "garbage")
	unsigned.Signer, unsigned.Signature = b.network.ID(), []byte("none")
	records, stamps := []record.Record{unsigned}, []store.Stamp{store.StampOf(unsigned)}

	victim := a.replica
	summary := store.Summary{Topics: []store.TopicSummary{{Name: "topic", Held: true}}}
	for call, request := range map[string]any{
		compareCall: core.CompareRequest{Summary: summary, Subscriptions: records},
		tradeCall:   core.TradeRequest{Give: records, Take: []record.ID{unsigned.ID}},
	} {
		for _, data := range garbled(request) {
			if _, err := b.network.Call(t.Context(), a.network.ID(), call, data); err != nil && strings.Contains(err.Error(), "a bug") {
				t.Errorf("%s, %x: %v", call, data, err)
			}
		}
	}
	for _, data := range garbled(core.News{Records: records, Stamps: stamps}) {
		victim.overheard(b.network.ID(), data)
	}

	answer := func(call string, data []byte) {
		b.network.Handle(call, func(context.Context, transport.PeerID, []byte) ([]byte, error) { return data, nil })
	}
	differs := core.CompareReply{Comparison: store.Comparison{Differences: []store.Difference{{Topic: "topic", Stamps: stamps}}}}
	for call, reply := range map[string]any{compareCall: differs, tradeCall: core.TradeReply{Records: records, Answered: 1}} {
		answer(compareCall, wire.Encode(differs))
		for _, data := range garbled(reply) {
			answer(call, data)
			_, _ = victim.core.Reconcile(link{victim, t.Context()}, b.network.ID(), nil, false) // it may fail
		}
	}
	a.has("topic", "sound")
}
