package metadata

import (
	"context"
	"errors"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/metadata/internal/store"
)

// Two replicas reconcile by one call that compares digests and, if they differ, calls that trade
// records both ways. Snapshots, flushes and repair are all this exchange.
const (
	compareCall = "metadata-compare"
	tradeCall   = "metadata-trade"

	tradeBytes = 4 << 20 // a trade ends with the record that passes this
)

type compareRequest struct {
	Summary store.Summary `cbor:"1,keyasint,omitempty"`
	// Subscriptions are those that lack a snapshot. The answerer takes them in first, so a change
	// is either in the snapshot or flushed to the subscriber.
	Subscriptions []record.Record `cbor:"2,keyasint,omitempty"`
	Flush         []string        `cbor:"3,keyasint,omitempty"` // the topics being flushed
}

type compareReply struct {
	Comparison  store.Comparison   `cbor:"1,keyasint,omitempty"`
	Subscribers []transport.PeerID `cbor:"2,keyasint,omitempty"` // of the topics being flushed
}

type tradeRequest struct {
	Give  []record.Record `cbor:"1,keyasint,omitempty"`
	Take  []record.ID     `cbor:"2,keyasint,omitempty"`
	Flush []string        `cbor:"3,keyasint,omitempty"`
}

type tradeReply struct {
	Records     []record.Record    `cbor:"1,keyasint,omitempty"`
	Answered    int                `cbor:"2,keyasint,omitempty"` // how many of Take this deals with
	Subscribers []transport.PeerID `cbor:"3,keyasint,omitempty"`
}

// reconcile levels some topics, or with nil all, with a peer. For a flush the peer answers only when
// it has settled, and names the subscribers that it knows.
func (r *replica) reconcile(ctx context.Context, peer transport.PeerID, topics []string, flush bool) ([]transport.PeerID, error) {
	epoch := r.store.Epoch()
	request := compareRequest{Summary: r.store.Summarize(peer, topics)}
	for _, topic := range request.Summary.Topics {
		if subscription, ok := r.store.Get(store.Subscription(topic.Name, r.host.ID())); ok && topic.Unsynced {
			request.Subscriptions = append(request.Subscriptions, subscription)
		}
	}
	if flush {
		request.Flush = topics
	}
	reply, err := ask[compareReply](ctx, r, peer, compareCall, request)
	if err != nil {
		return nil, err
	}
	give, take := r.store.Resolve(reply.Comparison.Differences)
	traded, err := r.trade(ctx, peer, give, take, request.Flush)
	if err == nil {
		r.noteSnapshot(peer, epoch, request.Summary.Everything, reply.Comparison, traded.refused)
	}
	return append(reply.Subscribers, traded.subscribers...), err
}

// traded is the outcome of a trade.
type traded struct {
	received    int
	refused     []record.Record
	subscribers []transport.PeerID
}

func (r *replica) trade(ctx context.Context, peer transport.PeerID, give, take []record.ID, flush []string) (t traded, err error) {
	for len(give)+len(take) > 0 {
		records, given := r.pack(give)
		reply, err := ask[tradeReply](ctx, r, peer, tradeCall, tradeRequest{records, take, flush})
		if err != nil {
			return t, err
		}
		if reply.Answered < min(1, len(take)) || reply.Answered > len(take) {
			return t, errors.New("the peer's answer does not fit the request")
		}
		give, take = give[given:], take[reply.Answered:]
		t.received += len(reply.Records)
		t.refused = r.receive(ctx, append(t.refused, reply.Records...))
		t.subscribers = reply.Subscribers
	}
	return t, nil
}

// pack returns the records held for the first ids, as many as suit one message, and how many ids that took.
func (r *replica) pack(ids []record.ID) (records []record.Record, used int) {
	for size := 0; used < len(ids) && size < tradeBytes; used++ {
		if rec, ok := r.store.Get(ids[used]); ok {
			records = append(records, rec)
			size += weight(rec)
		}
	}
	return records, used
}

// weight is about a record's size on the wire.
func weight(rec record.Record) int {
	const fixed = 200
	return fixed + len(rec.Topic) + len(rec.Key) + len(rec.Value)
}

func ask[Reply any](ctx context.Context, r *replica, peer transport.PeerID, call string, request any) (reply Reply, err error) {
	// The host would call anyone, and the peer may have been removed since this work was begun.
	if !r.host.IsMember(peer) {
		return reply, errors.New("the peer is not a member")
	}
	reply, err = transport.Ask[Reply](ctx, r.host, peer, call, request)
	if ctx.Err() == nil {
		r.partner(peer).down.Store(errors.Is(err, transport.ErrUnreachable) && !errors.Is(err, transport.ErrRefused))
	}
	if err != nil {
		r.log.Trace("call failed", "call", call, "peer", peer, "reason", err)
	}
	return reply, err
}

func (r *replica) serveCompare(ctx context.Context, from transport.PeerID, request compareRequest) (reply compareReply, err error) {
	r.partner(from).down.Store(false)
	r.receiveUnasked(ctx, request.Subscriptions)
	reply.Comparison = r.store.Compare(from, request.Summary)
	reply.Subscribers, err = r.acknowledge(ctx, request.Flush)
	return reply, err
}

func (r *replica) serveTrade(ctx context.Context, _ transport.PeerID, request tradeRequest) (reply tradeReply, err error) {
	r.receiveUnasked(ctx, request.Give)
	reply.Records, reply.Answered = r.pack(request.Take)
	reply.Subscribers, err = r.acknowledge(ctx, request.Flush)
	return reply, err
}

func (r *replica) acknowledge(ctx context.Context, flushed []string) ([]transport.PeerID, error) {
	if len(flushed) == 0 {
		return nil, nil
	}
	return r.store.Subscribers(flushed...), r.settle(ctx)
}

// receiveUnasked takes a refusal as a sign that this peer's roster is behind.
func (r *replica) receiveUnasked(ctx context.Context, records []record.Record) {
	if len(r.receive(ctx, records)) > 0 {
		r.repairSoon()
	}
}
