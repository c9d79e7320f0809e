package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// linkCredit is how many bytes may be on their way to a seat without a receipt.
	linkCredit = 4 << 20
	// bundleBytes ends a bundle, after the message that passes it.
	bundleBytes = 32 << 10
	// probeEvery is how often a seat that is needed and not connected is asked for again.
	probeEvery = 2 * time.Second
	// helloPatience is how long calls wait for a seat whose peer answers, before they go elsewhere.
	helloPatience = 2 * time.Second
)

// linkState is the durable part of a link.
type linkState struct {
	Highest  uint64 `cbor:"1,keyasint,omitempty"`
	Received uint64 `cbor:"2,keyasint,omitempty"`
	// Boot is the one in which a message last came that had not been sent before. Until then, what is
	// sent again after a crash may have started here without a trace.
	Boot uint64 `cbor:"3,keyasint,omitempty"`
	Lost string `cbor:"4,keyasint,omitempty"` // the removed peer that the other seat was lost with
}

// link is this seat's end of the two-way link with another.
type link struct {
	linkState
	saved linkState
	seat  wire.Seat

	connected  bool
	ready      bool // its Hello has come
	down       bool // the last probe failed
	refused    bool // its counters contradict ours
	gone       bool // the chart no longer has it
	helloDue   bool
	answerDue  bool
	receiptDue bool
	pursuing   bool // an alarm will probe it
	expecting  bool // an alarm will look for its Hello

	bundle     []byte // the messages under the number Highest, until they are stored
	lastBundle int    // the size of the one before
	acked      uint64
	sent       uint64 // since its last Hello
	everSent   uint64
	window     []int // sizes of the bundles after acked, up to sent
	inFlight   int

	loads     map[string]call.Load // from its receipts
	unacked   map[string]int       // calls that those do not count yet
	calls     []boundCall
	served    []string // services whose calls it has handed to this seat
	probedFor []string // services for which it is being probed
	stops     []*Tombstone
}

type boundCall struct {
	number  uint64
	service string
}

func (e *Engine) link(seat wire.Seat) *link {
	l, ok := e.links.Get(seat)
	if !ok {
		l = &link{seat: seat, gone: e.chart.Gone(seat), loads: map[string]call.Load{}, unacked: map[string]int{}}
		e.links.Set(seat, l)
	}
	return l
}

func (l *link) closed() bool { return l.gone || l.Lost != "" }

func (e *Engine) resumeLinks() {
	for key, value := range e.store.Ascend(tableMeta+"\x00", kv.End(tableMeta)) {
		l := e.link(wire.Seat(lastNumber(key)))
		l.linkState = *decode[linkState](value)
		l.saved, l.acked, l.everSent = l.linkState, l.Highest, l.Highest
		if first, value := kv.First(e.store, outboxPrefix(l.seat)); value != nil {
			l.acked = lastNumber(first) - 1
		}
		if l.Lost != "" {
			e.losses = append(e.losses, seating.Loss{Seat: l.seat, Host: l.Lost})
		}
		e.pursue(l)
	}
}

// Connected says that frames can reach a seat's host, or that they go to another host from now on.
func (e *Engine) Connected(seat wire.Seat) {
	if l := e.link(seat); !l.closed() {
		l.connected, l.ready, l.helloDue, e.urgent = true, false, true, true
		e.expect(l)
	}
}

// Disconnected says that the session with a seat has ended.
func (e *Engine) Disconnected(seat wire.Seat) {
	if l, ok := e.links.Get(seat); ok { // a link for each seat of the chart would slow every batch
		l.connected, l.ready = false, false
		clear(l.loads)
		e.pursue(l)
	}
	e.wakeServices()
}

func (e *Engine) expect(l *link) { e.once(&l.expecting, helloPatience, func() { e.miss(l) }) }

// miss counts a seat as out of reach until its Hello comes.
func (e *Engine) miss(l *link) {
	if l.ready {
		return
	}
	if !l.down {
		l.down = true
		e.wakeServices()
	}
	p, _ := e.chart.Placement(l.seat)
	for _, service := range l.probedFor {
		e.effects.Suspects = append(e.effects.Suspects, Suspect{Service: service, Seat: p.Origin.Seat()})
	}
	l.probedFor = nil
}

// Flushed reports whether every connected seat has acknowledged all that was sent to it.
func (e *Engine) Flushed() bool {
	return !slices.ContainsFunc(e.links.Values(), func(l *link) bool { return l.acked < l.Highest && !l.down })
}

// Receive takes a frame from another seat. An error means that the frame is malformed.
func (e *Engine) Receive(frame Frame) error {
	l := e.link(frame.From)
	if err := frame.check(l); err != nil {
		return err
	}
	switch {
	case l.closed():
	case frame.Receipt != nil:
		e.acknowledged(l, frame.Receipt)
	case frame.Stop != nil:
		e.entomb(frame.Stop)
	case frame.Data != nil && !l.refused:
		if err := e.accept(l, frame.Data); err != nil {
			return err
		}
	}
	e.settle()
	return nil
}

func (e *Engine) accept(l *link, data *Data) error {
	l.receiptDue = true
	if data.Number != l.Received+1 { // seen before, or left over from a session that the sender will repeat
		return nil
	}
	l.Received++ // even if it is malformed, or it would be sent again for ever
	if !data.Resent {
		l.Boot = e.meta.Boot
	}
	var refusals error
	for rest := data.Message; len(rest) > 0; {
		var m message
		var err error
		if rest, err = wire.TakeFirst(rest, &m); err == nil {
			err = e.take(l, &m)
		}
		refusals = cmp.Or(refusals, err)
		e.settle()
	}
	return refusals
}

func (e *Engine) take(l *link, m *message) error {
	if err := e.vet(l.seat, m); err != nil {
		return err
	}
	if t := m.Token; t != nil && t.Phase == flow.Calling && !slices.Contains(l.served, t.Call.Service) {
		l.served = append(l.served, t.Call.Service)
	}
	if m.Delegation != nil {
		return e.takeDelegation(m.Delegation)
	}
	e.deliver(l.seat, m, l.Boot != e.meta.Boot)
	return nil
}

func (e *Engine) deliver(from wire.Seat, m *message, doubt bool) {
	switch {
	case m.Token != nil:
		e.arrive(m.Token, from, doubt)
	case m.Notice != nil:
		e.noticed(m.Notice)
	case m.Forget != "":
		e.deleteAll(scoped(tableStashes, m.Forget, ""))
	case m.Ended != "":
		e.discharge(m.Ended)
	case m.Called != nil:
		e.observeCall(m.Called)
	case m.Question != nil:
		e.send(from, &message{Answer: e.answer(from, m.Question)}, "")
	case m.Answer != nil:
		e.answered(from, m.Answer)
	}
}

func (e *Engine) acknowledged(l *link, r *Receipt) {
	if r.Mark > l.Highest || r.Hello && (r.Mark < l.acked || r.Highest < l.Received) {
		e.refuse(l)
		return
	}
	e.trim(l, r.Mark)
	if r.Hello && l.connected && (!r.Answer || !l.ready) {
		l.answerDue = l.answerDue || !r.Answer
		l.ready, l.down, l.refused, l.probedFor = true, false, false, nil
		l.sent, l.window, l.inFlight = l.acked, nil, 0
		e.wakeServices()
	}
	for _, report := range r.Loads {
		if l.loads[report.Service].Broken != report.Load.Broken {
			e.wake(topicService + report.Service)
		}
		l.loads[report.Service] = report.Load
	}
	e.urgent = e.urgent || l.answerDue || l.canSend() || l.ready && len(l.stops) > 0
}

// refuse shuts a link whose two ends cannot both be the seats that they claim to be.
func (e *Engine) refuse(l *link) {
	if !l.refused {
		e.effects.Warnings = append(e.effects.Warnings, fmt.Sprintf(
			"refusing the link with %s: it or this peer runs on an old copy of a data folder, which could repeat or lose work; "+
				"stop that peer and start it on its latest folder, or join it anew from an empty one", e.hostName(l.seat)))
	}
	l.refused, l.ready, l.down = true, false, true
	e.wakeServices()
}

func (e *Engine) trim(l *link, mark uint64) {
	for ; l.acked < mark; l.acked++ {
		e.store.Delete(outboxPrefix(l.seat) + number(l.acked+1))
		if len(l.window) > 0 {
			l.inFlight -= l.window[0]
			l.window = l.window[1:]
		}
	}
	l.sent = max(l.sent, l.acked)
	for ; len(l.calls) > 0 && l.calls[0].number <= mark; l.calls = l.calls[1:] {
		l.unacked[l.calls[0].service]--
	}
}

// send puts a message in the outbox to a seat. Service names the call that it carries, if any. The
// messages of one batch share a number and a record, which is most of what each would cost.
func (e *Engine) send(to wire.Seat, m *message, service string) {
	if to == e.seat {
		e.deliver(to, m, false)
		return
	}
	l := e.link(to)
	if l.closed() {
		return
	}
	if len(l.bundle) == 0 {
		l.Highest++
		l.bundle = make([]byte, 0, l.lastBundle+l.lastBundle/8) // growing it would copy it many times
	}
	if l.bundle = wire.Append(l.bundle, m); len(l.bundle) >= bundleBytes {
		e.storeBundle(l)
	}
	if service != "" {
		l.calls = append(l.calls, boundCall{l.Highest, service})
		l.unacked[service]++
	}
	e.urgent = e.urgent || l.canSend()
	if !l.pursuing {
		e.pursue(l)
	}
}

func (e *Engine) storeBundle(l *link) {
	if len(l.bundle) > 0 {
		e.store.Put(outboxPrefix(l.seat)+number(l.Highest), l.bundle)
		l.bundle, l.lastBundle = nil, min(len(l.bundle), bundleBytes)
	}
}

func (l *link) canSend() bool { return l.ready && l.sent < l.Highest && l.inFlight < linkCredit }

// pursue keeps asking for a session while the outbox holds something.
func (e *Engine) pursue(l *link) {
	if !l.connected && l.acked < l.Highest {
		e.probe(l)
		e.once(&l.pursuing, probeEvery, func() { e.pursue(l) })
	}
}

func (e *Engine) probe(l *link) {
	if l.connected || l.closed() {
		return
	}
	if e.expect(l); !slices.Contains(e.effects.Probes, l.seat) {
		e.effects.Probes = append(e.effects.Probes, l.seat)
	}
}

// flush adds to the batch the link's state, and the frames that may leave with its commit.
func (e *Engine) flush(l *link) {
	e.storeBundle(l)
	if l.linkState != l.saved {
		e.put(linkKey(l.seat), &l.linkState)
		l.saved = l.linkState
	}
	emit := func(frame Frame) {
		frame.From, frame.To = e.seat, l.seat
		e.batch.Frames = append(e.batch.Frames, frame)
	}
	if l.connected && (l.helloDue || l.answerDue || l.receiptDue || l.canSend() && len(l.served) > 0) {
		emit(Frame{Receipt: e.receipt(l)})
	}
	l.helloDue, l.answerDue, l.receiptDue = false, false, false
	for l.canSend() {
		l.sent++
		body := e.store.Keep(outboxPrefix(l.seat) + number(l.sent))
		emit(Frame{Data: &Data{Number: l.sent, Resent: l.sent <= l.everSent, Message: body}})
		l.everSent, l.window, l.inFlight = max(l.everSent, l.sent), append(l.window, len(body)), l.inFlight+len(body)
	}
	if l.ready {
		for _, stop := range l.stops {
			emit(Frame{Stop: stop})
		}
		l.stops = nil
	}
}

func (e *Engine) receipt(l *link) *Receipt {
	r := &Receipt{Mark: l.Received}
	if l.helloDue || l.answerDue {
		r.Hello, r.Answer, r.Highest = true, !l.helloDue, l.Highest
	}
	for _, name := range l.served {
		load := e.measureFor(l, e.service(name))
		load.Broken = load.Broken || e.adopted
		r.Loads = append(r.Loads, ServiceLoad{Service: name, Load: load})
	}
	return r
}
