package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Every home has two triggers: one on a feed with a position, and one on the calls of a service.
const (
	feedTrigger = "feed"
	callTrigger = "calls"

	triggeredProcesses = `
process "handle" {
  step "first" {
    service = "work"
    input   = input
    compensate {
      service = "work"
      input   = input
    }
  }
  step "second" {
    service = "work"
    input   = input
  }
}
process "emit" {
  each "calls" {
    items = range(4)
    step "call" {
      service = "emit"
      retry { backoff = "20ms" }
    }
  }
}`
)

// happening is an event of the feed, or the output of a call. Its ID decides all but N and Sound.
type happening struct {
	N      int    `json:"n"` // grows from one to the next
	ID     int    `json:"id"`
	Lane   string `json:"lane"`
	Wanted bool   `json:"wanted"`
	Sound  bool   `json:"sound,omitempty"` // a faulty trigger fails where this is missing
}

// triggers is a run in which events start instances.
type triggers struct {
	*cluster
	ordered, deduplicated bool
	made                  int
	feeds                 map[*peer][]happening
	dropped               map[*peer]bool  // homes of which an event was cancelled
	latest                map[string]turn // by home and lane
}

// turn is the instance that last made a call in a lane.
type turn struct {
	n  int
	id string
}

// RunTriggers simulates one seed of events, with triggers that are mended and a process that is deployed late.
func RunTriggers(seed uint64, options Options) (report Report, err error) {
	defer catch(seed, &err)
	r := &triggers{cluster: newSeededCluster(seed, triggeredProcesses, options), feeds: map[*peer][]happening{}, dropped: map[*peer]bool{}, latest: map[string]turn{}}
	r.services, r.ordered, r.deduplicated = r, r.chance(80), r.chance(60)
	r.spread("work")
	faulty := time.Second + r.within(10*time.Second)
	if r.chance(40) {
		r.undeployed["handle"] = true
		r.soon(faulty, func() { r.deploy("handle") })
	}
	for _, home := range r.homes {
		r.equip(home, faulty)
	}
	r.unleash(faulty)
	if r.deduplicated { // an id counts only for as long as its instance is kept
		r.retain = time.Hour
	}
	return r.play(r.operate, func() {
		for _, home := range r.homes {
			r.judge(home, feedTrigger, r.feeds[home][:r.position(home)])
			r.judge(home, callTrigger, r.recordedCalls(home))
		}
	}), nil
}

// equip gives a home its triggers, their faults and their events.
func (r *triggers) equip(home *peer, faulty time.Duration) {
	home.offers = append(home.offers, offer{Offer: call.Offer{Service: "emit", Concurrency: 4}})
	home.triggers = r.define("")
	if fault := pick(r.clock, "", "when", "input", "id", "order_by"); fault != "" {
		r.soon(faulty/4, func() {
			r.register(home, fault)
			r.soon(faulty, func() { r.register(home, "") })
		})
	}
	count := 1 + r.IntN(20)
	if r.chance(2) {
		count, r.seen["burst"] = 500, true // more than the engine takes up in one turn
	}
	for range count {
		r.feeds[home] = append(r.feeds[home], r.happen(feedTrigger))
	}
	r.follow(home, nil, 0, faulty/4)
	for range r.IntN(3) {
		r.launch(engine.Start{Plan: r.process("emit"), Version: 1, Input: json.RawMessage("{}")}, faulty, func(string) {})
	}
}

func (r *triggers) happen(trigger string) happening {
	r.made++
	id := r.made
	if r.chance(25) {
		id = max(0, id-1-r.IntN(5))
	}
	return happening{N: r.made, ID: id, Lane: fmt.Sprint(trigger, id%3), Wanted: id%7 != 0, Sound: r.chance(70)}
}

// define returns the triggers, with a fault in one of their expressions or none. That of order_by
// hits all events, since one whose lane is unknown can hold up no other.
func (r *triggers) define(fault string) []engine.Trigger {
	list := []engine.Trigger{{Name: feedTrigger}, {Name: callTrigger, Service: "emit"}}
	for i, event := range []string{"event", "event.output"} {
		parse := func(attribute, field string) *expr.Expr {
			text := event + field
			if attribute == fault {
				text = fmt.Sprintf("[%s, %s.%s][0]", text, event, map[bool]string{true: "typo", false: "sound"}[fault == "order_by"])
			}
			return expression(text)
		}
		t := &list[i]
		t.Process, t.When, t.Input = "handle", parse("when", ".wanted"), parse("input", "")
		if r.ordered {
			t.OrderBy = parse("order_by", ".lane")
		}
		if r.deduplicated {
			t.ID = parse("id", ".id")
		}
	}
	return list
}

func expression(text string) *expr.Expr {
	e, err := expr.Parse(text, "sim.hcl", 1)
	if err != nil {
		violated("%s does not parse: %v", text, err)
	}
	return e
}

func (r *triggers) register(home *peer, fault string) {
	r.logf("%s registers its triggers, with the fault %q", home.name, fault)
	home.triggers = r.define(fault)
	home.provide()
}

// position returns how many events of a home's feed are stored.
func (r *triggers) position(home *peer) (stored int) {
	for _, value := range engine.Position(r.store(home.id.Seat()), feedTrigger, "") {
		stored, _ = strconv.Atoi(string(value))
	}
	return stored
}

// follow reads the feed as a source does: on from where it is, and after a restart from the stored position.
func (r *triggers) follow(home *peer, reading *life, at int, pause time.Duration) {
	r.soon(pause, func() {
		feed, stored := r.feeds[home], r.position(home)
		if stored == len(feed) || !home.stays() {
			return
		}
		if home.life == nil || home.life.frozen {
			r.follow(home, reading, at, pause)
			return
		}
		if home.life != reading {
			r.seen["event read again"] = r.seen["event read again"] || at > stored
			at = stored
		}
		var events []json.RawMessage
		for _, h := range feed[at:min(len(feed), at+1+r.IntN(1+len(feed)/3))] {
			event, _ := json.Marshal(h)
			events = append(events, event)
		}
		home.tell(home.id.Seat(), func(e *engine.Engine) {
			at += len(events)
			ids := e.Observe(feedTrigger, events, []kv.Write{{Key: "next", Value: fmt.Append(nil, at)}}, "")
			r.logf("%s observes %s as %q", home.name, events, ids)
		})
		r.follow(home, home.life, at, pause)
	})
}

func (r *triggers) begin(on *peer, a *attempt) {
	request := a.Request
	r.logf("%s begins %s, key %s, with %s", on.name, request.Service, request.Key, request.Input)
	a.outcome, a.takes = success("{}"), r.within(30*time.Millisecond)
	if request.Undoes == "" && r.chance(10) {
		a.outcome = call.Outcome{Kind: call.Transient, Code: call.CodeTimeout, Unknown: true}
	}
	if request.Service == "work" && r.ordered && !a.ghost && len(r.chart().Lost) == 0 { // a lost instance ends before its calls do
		r.checkTurn(request.Instance, decode[happening](request.Input))
	}
}

func (r *triggers) interrupt(*attempt) {}

// end numbers a call's event as its seat records it. The calls of two seats have no order, so they share no lane.
func (r *triggers) end(a *attempt) {
	if a.Service == "emit" && a.outcome.Kind == call.Succeeded {
		a.outcome.Output, _ = json.Marshal(r.happen(fmt.Sprint(callTrigger, a.seat, "/")))
	}
}

func (r *triggers) checkTurn(id string, h happening) {
	home := r.peer(r.placement(ident.Home(id)).Origin)
	lane := home.name + h.Lane
	if before := r.latest[lane]; before.id != "" && before.id != id {
		if before.n >= h.N {
			violated("in the lane %s, event %d (%s) runs after event %d (%s)", h.Lane, h.N, id, before.n, before.id)
		}
		if !api.Final(r.lookup(before.id).Status) {
			violated("in the lane %s, %s runs before %s has ended", h.Lane, id, before.id)
		}
		r.seen["lane"] = true
	}
	r.latest[lane] = turn{h.N, id}
}

// operate looks at the backlogs, and cancels the failed events of a peer that has left with its triggers.
func (r *triggers) operate() {
	for _, home := range r.homes {
		if seat := home.id.Seat(); r.placement(seat).Adopted {
			for _, inst := range slices.Collect(engine.Newest(r.store(seat), "", "", true, false)) {
				if inst.Pending.Failed() {
					r.dropped[home] = true
					r.peer(r.placement(seat).Primary).tell(seat, func(e *engine.Engine) { _, _ = e.Cancel(inst.ID, false) })
				}
			}
		}
	}
	for _, home := range r.homes {
		for name, state := range engine.TriggerStates(r.store(home.id.Seat())) {
			if state.Failed < 0 || state.Backlog < state.Failed || (state.Failed > 0) != (state.Error != "") {
				violated("the trigger %s of %s counts %+v", name, home.name, state)
			}
			if state.Failed > 0 {
				r.seen[map[bool]string{true: "not deployed", false: "failed event"}[r.undeployed["handle"]]] = true
			}
		}
	}
}

// seatsOf returns the seats that were made for a peer.
func (r *triggers) seatsOf(home *peer) (own []wire.Seat) {
	for _, record := range r.records {
		if r.placement(record.seat).Origin == home.id {
			own = append(own, record.seat)
		}
	}
	return own
}

// recordedCalls returns the outputs of the successful calls in the journals of a home's seats.
func (r *triggers) recordedCalls(home *peer) (events []happening) {
	emitters := slices.DeleteFunc(r.instances(), func(inst *engine.Instance) bool { return inst.Process != "emit" })
	for _, seat := range r.seatsOf(home) {
		store := r.annals(seat)
		for _, inst := range emitters {
			for entry := range engine.Journal(store, inst.ID) {
				if a := entry.Attempt; a != nil && a.Status == engine.AttemptCompleted {
					events, r.seen["call event"] = append(events, decode[happening](a.Output)), true
					r.seen["call event of a mirrored seat"] = r.seen["call event of a mirrored seat"] || seat.Mirrored()
				}
			}
		}
	}
	return events
}

// judge checks that each wanted event of a trigger has one instance, and that no other has any.
func (r *triggers) judge(home *peer, trigger string, events []happening) {
	identity := func(h happening) int {
		if r.deduplicated {
			return h.ID
		}
		return h.N
	}
	started, wanted := map[int]int{}, map[int]bool{}
	own := r.seatsOf(home)
	for _, seat := range own {
		for inst := range engine.Newest(r.annals(seat), "", "", true, true) {
			if r.isLost(inst.ID, inst); inst.Trigger == trigger && inst.Version != 0 {
				r.seen["sponsored"] = r.seen["sponsored"] || seat.Mirrored()
				if started[identity(decode[happening](inst.Input))]++; started[identity(decode[happening](inst.Input))] > 1 {
					violated("the event %s on %s has several instances", inst.Input, home.name)
				}
			}
		}
	}
	// A peer that goes takes its triggers along, so it misses the calls that were still on their way.
	if slices.ContainsFunc(own, r.lost) || r.dropped[home] || !home.stays() && (trigger == callTrigger || r.chart().Gone(home.id.Seat())) {
		return
	}
	for _, h := range events {
		if !h.Wanted {
			continue
		}
		if started[identity(h)] != 1 {
			violated("the event %+v on %s has %d instances", h, home.name, started[identity(h)])
		}
		r.seen["repeated id"], wanted[identity(h)] = r.seen["repeated id"] || wanted[identity(h)], true
	}
	if len(started) != len(wanted) {
		violated("the trigger %s of %s has instances for %v, but wanted only %v", trigger, home.name, started, wanted)
	}
	var state engine.TriggerState
	for name, stored := range engine.TriggerStates(r.store(home.id.Seat())) {
		if name == trigger {
			state = stored
		}
	}
	if state != (engine.TriggerState{Events: uint64(len(events)), Latest: state.Latest}) {
		violated("after %d events, the trigger %s of %s counts %+v", len(events), trigger, home.name, state)
	}
}
