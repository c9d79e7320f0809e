package replica

import (
	"errors"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// Link does for one piece of work all that it must wait for.
//
// Two replicas reconcile by one call that compares digests and, if they differ, calls that trade
// records both ways. Snapshots, flushes and repair are all this exchange.
type Link interface {
	Compare(transport.PeerID, CompareRequest) (CompareReply, error)
	Trade(transport.PeerID, TradeRequest) (TradeReply, error)
	// Notify returns once the user has been told of the changes so far.
	Notify() error
}

// TradeBytes bounds a message: a trade ends with the record that passes it.
const TradeBytes = 4 << 20

// CompareRequest opens a reconciliation.
type CompareRequest struct {
	Summary store.Summary `cbor:"1,keyasint,omitempty"`
	// Subscriptions are those that lack a snapshot. The answerer takes them in first, so a change
	// is either in the snapshot or flushed to the subscriber.
	Subscriptions []record.Record `cbor:"2,keyasint,omitempty"`
	Flush         []string        `cbor:"3,keyasint,omitempty"` // the topics being flushed
}

// CompareReply says where the two differ.
type CompareReply struct {
	Comparison  store.Comparison   `cbor:"1,keyasint,omitempty"`
	Subscribers []transport.PeerID `cbor:"2,keyasint,omitempty"` // of the topics being flushed
}

// TradeRequest gives records, and asks for others.
type TradeRequest struct {
	Give  []record.Record `cbor:"1,keyasint,omitempty"`
	Take  []record.ID     `cbor:"2,keyasint,omitempty"`
	Flush []string        `cbor:"3,keyasint,omitempty"`
}

// TradeReply has as many of the records asked for as suit one message.
type TradeReply struct {
	Records     []record.Record    `cbor:"1,keyasint,omitempty"`
	Answered    int                `cbor:"2,keyasint,omitempty"` // how many of Take this deals with
	Subscribers []transport.PeerID `cbor:"3,keyasint,omitempty"`
}

// Reconcile levels some topics, or with nil all, with a peer. For a flush the peer answers only when
// it has settled, and names the subscribers that it knows.
func (r *Replica) Reconcile(link Link, peer transport.PeerID, topics []string, flush bool) ([]transport.PeerID, error) {
	calls := &r.partner(peer).calls
	calls.Add(1)
	defer calls.Add(-1)
	epoch := r.store.Epoch()
	request := CompareRequest{Summary: r.store.Summarize(peer, topics)}
	for _, topic := range request.Summary.Topics {
		if subscription, ok := r.store.Get(store.Subscription(topic.Name, r.host.ID())); ok && topic.Unsynced {
			request.Subscriptions = append(request.Subscriptions, subscription)
		}
	}
	if flush {
		request.Flush = topics
	}
	if !r.host.IsMember(peer) {
		return nil, errNoMember
	}
	reply, err := link.Compare(peer, request)
	if err != nil {
		return nil, err
	}
	give, take := r.store.Resolve(reply.Comparison.Differences)
	traded, err := r.trade(link, peer, give, take, request.Flush)
	if err == nil {
		r.noteSnapshot(peer, epoch, request.Summary.Everything, reply.Comparison, traded)
	}
	return append(reply.Subscribers, traded.subscribers...), err
}

// traded is the outcome of a trade.
type traded struct {
	received    map[record.ID]store.Stamp
	refused     []record.Record
	subscribers []transport.PeerID
}

func (r *Replica) trade(link Link, peer transport.PeerID, give, take []record.ID, flush []string) (t traded, err error) {
	t.received = map[record.ID]store.Stamp{}
	for len(give)+len(take) > 0 {
		if !r.host.IsMember(peer) {
			return t, errNoMember
		}
		records, given := r.pack(give)
		reply, err := link.Trade(peer, TradeRequest{records, take, flush})
		if err != nil {
			return t, err
		}
		if reply.Answered < min(1, len(take)) || reply.Answered > len(take) {
			return t, errors.New("the peer's answer does not fit the request")
		}
		give, take = give[given:], take[reply.Answered:]
		for _, rec := range reply.Records {
			t.received[rec.ID] = store.StampOf(rec)
		}
		t.refused = r.receive(link, append(t.refused, reply.Records...))
		t.subscribers = reply.Subscribers
	}
	return t, nil
}

// pack returns the records held for the first ids, as many as suit one message, and how many ids that took.
func (r *Replica) pack(ids []record.ID) (records []record.Record, used int) {
	for size := 0; used < len(ids) && size < TradeBytes; used++ {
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

// errNoMember guards each call: the host would call anyone, and the peer may have been removed since
// the work was begun.
var errNoMember = errors.New("the peer is not a member")

// ServeCompare answers another's Link. The reply to a flush must wait until the driver has saved
// and notified.
func (r *Replica) ServeCompare(link Link, from transport.PeerID, request CompareRequest) CompareReply {
	r.SetDown(from, false)
	r.receiveUnasked(link, request.Subscriptions)
	return CompareReply{r.store.Compare(from, request.Summary), r.store.Subscribers(request.Flush...)}
}

// ServeTrade answers another's Link, on the terms of ServeCompare.
func (r *Replica) ServeTrade(link Link, request TradeRequest) (reply TradeReply) {
	r.receiveUnasked(link, request.Give)
	reply.Records, reply.Answered = r.pack(request.Take)
	reply.Subscribers = r.store.Subscribers(request.Flush...)
	return reply
}

// receiveUnasked takes a refusal as a sign that this peer's roster is behind.
func (r *Replica) receiveUnasked(link Link, records []record.Record) {
	if len(r.receive(link, records)) > 0 {
		r.driver.RepairSoon()
	}
}
