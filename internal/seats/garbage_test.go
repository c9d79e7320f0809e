package seats

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/testbed/garble"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// A story has its processes run, then c removed, and then b leave.
	sponsorStep = 30
	removalStep = 40
	leavingStep = 50
	storySteps  = 90
)

// playUntil runs the story up to a step, and shows each step's posts to see.
func (r *rig) playUntil(end int, see func(step int)) {
	for step := range end {
		switch step {
		case sponsorStep:
			r.start("sponsor")
		case removalStep:
			r.start("wander")
			r.run(2)
			r.reseat(seating.Change{Remove: []seating.Peer{3}})
		case leavingStep:
			r.reseat(seating.Change{Leave: 2})
		}
		r.step()
		see(step + 1)
	}
}

// sample is the first envelope of its kind in the story.
type sample struct {
	step, index int
	Envelope
}

// kindOf names an envelope by the numbers of its fields, and a token's phase.
func kindOf(e Envelope) string {
	switch f := e.Frame; {
	case f == nil:
		return "packet " + string('0'+rune(e.Mirror.Kind))
	case f.Stop != nil:
		return "stop"
	case f.Receipt != nil:
		return map[bool]string{true: "hello", false: "receipt"}[f.Receipt.Hello]
	}
	var fields map[rune]any
	var m tokenMessage
	if err := cmp.Or(wire.Decode(e.Frame.Data.Message, &fields), wire.Decode(e.Frame.Data.Message, &m)); err != nil {
		panic(err)
	}
	if t := m.Token; t != nil {
		return "token " + string('a'+rune(t.Phase-flow.Calling)) + map[bool]string{true: " branch"}[t.Branch != ""]
	}
	return "message " + string('0'+slices.Collect(maps.Keys(fields))[0])
}

func messagesOf(bundle []byte) (messages [][]byte) {
	for len(bundle) > 0 {
		rest, err := wire.TakeFirst(bundle, new(any))
		if err != nil {
			panic(err)
		}
		messages, bundle = append(messages, bundle[:len(bundle)-len(rest)]), rest
	}
	return messages
}

// unbundle returns an envelope once for each of its messages.
func unbundle(e Envelope) (single []Envelope) {
	if e.Frame == nil || e.Frame.Data == nil {
		return []Envelope{e}
	}
	for _, message := range messagesOf(e.Frame.Data.Message) {
		frame, data := *e.Frame, *e.Frame.Data
		frame.Data, data.Message = &data, message
		single = append(single, Envelope{Frame: &frame})
	}
	return single
}

type tokenMessage struct {
	Token *flow.Token `cbor:"1,keyasint,omitempty"`
}

var samples = sync.OnceValue(func() map[string]sample {
	r, found := newRig(nil), map[string]sample{}
	var stored []Envelope
	r.written = func(w kv.Write) {
		// Some messages pass only between the seats of a, until one of them moves. They are sent as if from b.
		if strings.HasPrefix(w.Key, "o") && w.Value != nil {
			stored = append(stored, unbundle(Envelope{Frame: &engine.Frame{From: 2, To: r.chart.Mirror(1), Data: &engine.Data{Number: 1, Message: w.Value}}})...)
		}
	}
	r.playUntil(storySteps, func(step int) {
		for _, e := range stored {
			switch kind := kindOf(e); kind {
			case "message 5", "message 6":
				e.Frame.From, e.Frame.To = r.chart.Mirror(2), 1
				fallthrough
			case "message 4":
				found[kind] = sample{step: step - 1, Envelope: e}
			}
		}
		stored = nil
		for i, p := range r.posts {
			s := sample{step: step, index: i}
			if err := wire.Decode(p.data, &s.Envelope); err != nil {
				panic(err)
			}
			for _, s.Envelope = range unbundle(s.Envelope) {
				if _, seen := found[kindOf(s.Envelope)]; !seen {
					found[kindOf(s.Envelope)] = s
				}
			}
		}
	})
	found["packet 9"] = sample{step: sponsorStep, Envelope: Envelope{Mirror: &mirror.Packet{Kind: 9, Seat: r.chart.Mirror(1)}}}
	return found
})

func TestWellFormedTrafficIsNotRefused(t *testing.T) {
	r := newRig(t)
	r.playUntil(storySteps, func(int) {})
	if len(r.refusals)+len(r.warnings) > 0 {
		t.Errorf("refused %v, and warned %q", r.refusals, r.warnings)
	}
	const kinds = 9 + 3 + 7 + 9 // packets, frames, other messages, and tokens
	if seen := slices.Sorted(maps.Keys(samples())); len(seen) < kinds {
		t.Errorf("the story has only %q", seen)
	}
}

// parts splits an envelope into itself without its message, and that.
func (s sample) parts() (outer, inner []byte) {
	if s.Frame == nil || s.Frame.Data == nil {
		return wire.Encode(s.Envelope), nil
	}
	frame, data := *s.Frame, *s.Frame.Data
	frame.Data, data.Message = &data, nil
	return wire.Encode(Envelope{Frame: &frame}), s.Frame.Data.Message
}

// unnumbered takes the link and the number of the message that it replaces.
var unnumbered = wire.Encode(Envelope{Frame: &engine.Frame{Data: &engine.Data{}}})

// FuzzEnvelopes puts an envelope in the place of one that is on its way. Choice garbles one field of the
// envelope or its message, which changes to bytes alone would rarely leave decodable.
func FuzzEnvelopes(f *testing.F) {
	for i, kind := range slices.Sorted(maps.Keys(samples())) {
		s := samples()[kind]
		outer, inner := s.parts()
		for choice := range uint32(4) {
			f.Add(uint8(s.step), uint8(s.index), outer, inner, choice*uint32(7919*i+1))
		}
		if len(inner) > 0 {
			elsewhere := samples()["token a branch"]
			f.Add(uint8(elsewhere.step), uint8(elsewhere.index), unnumbered, inner, uint32(0))
		}
	}
	f.Fuzz(func(t *testing.T, step, index uint8, outer, inner []byte, choice uint32) {
		if len(inner) > 0 {
			inner = garble.Field(inner, choice)
		} else {
			outer = garble.Field(outer, choice)
		}
		substitute(t, int(step)%storySteps, int(index), outer, inner)
	})
}

func substitute(t *testing.T, step, index int, outer, inner []byte) {
	var envelope Envelope
	if wire.Decode(outer, &envelope) != nil {
		return
	}
	if envelope.Frame != nil && envelope.Frame.Data != nil {
		envelope.Frame.Data.Message = inner
	}
	r := newRig(t)
	if r.playUntil(step, func(int) {}); len(r.posts) == 0 {
		r.posts = []post{{from: 2, to: 1}}
	}
	p := &r.posts[index%len(r.posts)]
	var replaced Envelope
	if f := envelope.Frame; f != nil && f.Data != nil && f.Data.Number == 0 && wire.Decode(p.data, &replaced) == nil {
		if old := replaced.Frame; old != nil && old.Data != nil {
			f.From, f.To, f.Data.Number = old.From, old.To, old.Data.Number
		}
	}
	p.data = wire.Encode(envelope)
	if frame := envelope.Frame; frame != nil {
		from, placed := r.chart.Placement(frame.From)
		if to, too := r.chart.Placement(frame.To); placed && too {
			p.from, p.to = from.Primary, to.Primary
		}
	}
	victim := p.to
	r.run(6)
	r.meddle()
	r.run(3)
	if _, member := r.chart.Member(victim); member {
		if err := r.open(victim); err != nil {
			t.Fatal(err)
		}
	}
	r.run(6)
}

// intercept lets spoil change the token of a new instance on its way to b, or on its way back.
func intercept(t *testing.T, to seating.Peer, spoil func(*flow.Token)) (r *rig, id string) {
	r = newRig(t)
	id = r.start("hop")
	r.replaceToken(id, to, spoil)
	return r, id
}

func (r *rig) replaceToken(id string, to seating.Peer, spoil func(*flow.Token)) {
	for range storySteps {
		r.step()
		for i, p := range r.posts {
			var e Envelope
			if wire.Decode(p.data, &e) != nil || p.to != to || e.Frame == nil || e.Frame.Data == nil {
				continue
			}
			messages := messagesOf(e.Frame.Data.Message)
			for n, message := range messages {
				if m := (tokenMessage{}); wire.Decode(message, &m) == nil && m.Token != nil && m.Token.Instance == id {
					spoil(m.Token)
					messages[n] = wire.Encode(m)
					e.Frame.Data.Message = slices.Concat(messages...)
					r.posts[i].data = wire.Encode(e)
					return
				}
			}
		}
	}
	r.Fatal("the token never left")
}

// goesOn checks that an instance can still go from a to b and back.
func (r *rig) goesOn() {
	r.Helper()
	id := r.start("hop")
	if r.run(10); r.instance(id).Status != api.Completed {
		r.Errorf("a later instance is %s", r.instance(id).Status)
	}
}

var enormous = strings.Repeat("1.1/", 16<<10)

func TestAMalformedTokenIsRefusedAndTheLinkGoesOn(t *testing.T) {
	for name, spoil := range map[string]func(*flow.Token){
		"no call":          func(t *flow.Token) { t.Call = nil },
		"unknown phase":    func(t *flow.Token) { t.Phase = 99 },
		"resident phase":   func(t *flow.Token) { t.Phase = flow.Joining },
		"bad id":           func(t *flow.Token) { t.Instance = "x" },
		"bad owner":        func(t *flow.Token) { t.Lineage.Root = enormous },
		"bad branch":       func(t *flow.Token) { t.Branch = "1/" },
		"enormous branch":  func(t *flow.Token) { t.Branch = enormous },
		"enormous service": func(t *flow.Token) { t.Call.Service = enormous },
		"enormous stash":   func(t *flow.Token) { t.Undo = []flow.Undo{{Lists: [][]flow.Undo{{{Stash: enormous}}}}} },
		"negative time":    func(t *flow.Token) { t.Call.GiveUp = -1 },
		"stuck on nothing": func(t *flow.Token) { t.Phase = flow.Stuck },
		"nothing to open":  func(t *flow.Token) { t.Phase = flow.Recalling },
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := intercept(t, 2, spoil)
			if r.goesOn(); len(r.refusals) != 1 {
				t.Errorf("refusals: %v", r.refusals)
			}
		})
	}
}

func TestATokenThatDoesNotFitItsPlanEndsItsInstance(t *testing.T) {
	for name, spoil := range map[string]func(*flow.Token){
		"place": func(t *flow.Token) { t.At = 999 },
		"root":  func(t *flow.Token) { t.Root = 999 },
		"catch": func(t *flow.Token) { t.Call.Undoes, t.Catch = "key", 999 },
	} {
		t.Run(name, func(t *testing.T) {
			r, id := intercept(t, 2, spoil)
			r.goesOn()
			if ended := r.instance(id); ended.Status != api.Lost || !strings.Contains(ended.Failure.Message, "does not fit its process") {
				t.Errorf("it is %s: %+v", ended.Status, ended.Failure)
			}
		})
	}
}

func TestATokenThatItsHomeHasNoPlaceForIsDropped(t *testing.T) {
	unknown := ident.New(2, 1)
	for name, spoil := range map[string]func(*flow.Token){
		"done":      func(t *flow.Token) { t.Instance = unknown },
		"listening": func(t *flow.Token) { t.Instance, t.Phase, t.Signal = unknown, flow.Listening, "go" },
		"stuck":     func(t *flow.Token) { t.Instance, t.Phase, t.Fault = unknown, flow.Stuck, &flow.Failure{} },
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := intercept(t, 1, spoil)
			if r.goesOn(); len(r.warnings) != 1 || !strings.Contains(r.warnings[0], unknown+" from b") {
				t.Errorf("warnings: %q", r.warnings)
			}
		})
	}
}

func TestASecondTokenOfABranchIsDropped(t *testing.T) {
	r := newRig(t)
	r.run(sponsorStep)
	stuck := r.started[2]
	twin := &flow.Token{Instance: stuck, Plan: "plan", Phase: flow.Done}
	id := r.start("hop")
	r.replaceToken(id, 1, func(t *flow.Token) { *t = *twin })
	if r.goesOn(); len(r.warnings) != 1 || r.instance(stuck).Status != api.Stuck {
		t.Errorf("it is %s, after the warnings %q", r.instance(stuck).Status, r.warnings)
	}
}

func TestAMalformedFrameIsRefusedAndTheLinkGoesOn(t *testing.T) {
	for name, frame := range map[string]engine.Frame{
		"empty":          {},
		"enormous mark":  {Receipt: &engine.Receipt{Mark: math.MaxUint64}},
		"enormous scope": {Stop: &engine.Tombstone{Instance: ident.New(2, 1), Stop: flow.Stop{Scope: enormous}}},
		"stop of all":    {Stop: &engine.Tombstone{}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.run(5)
			frame.From, frame.To = 2, 1
			if r.hosts[1].Receive(2, Envelope{Frame: &frame}) == nil {
				t.Error("it was taken")
			}
			r.goesOn()
		})
	}
}

func TestCheckingATokenAllocatesNothing(t *testing.T) {
	var m tokenMessage
	if err := wire.Decode(samples()["token a branch"].Frame.Data.Message, &m); err != nil {
		t.Fatal(err)
	}
	if allocations := testing.AllocsPerRun(10, func() { _ = m.Token.Check() }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}
