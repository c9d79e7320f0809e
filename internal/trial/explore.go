package trial

import (
	"fmt"
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
)

const (
	// outage is how many attempts in a row an unknown outcome lasts. It outlasts a usual `retry`,
	// and yet lets a call through that is retried for ever.
	outage    = 25
	codeFault = "injected"
)

// Exploration is what became of a test's run under one fault at a time.
type Exploration struct {
	Faults  int      `json:"faults"` // that there are to try
	Tried   int      `json:"tried"`  // fewer, if a bound was reached
	Endings []Ending `json:"endings"`
	Assumed []string `json:"assumed"` // services with no mock, which were taken to succeed with null
}

// Ending is one way in which runs came out.
type Ending struct {
	Status    string       `json:"status"`
	Error     *api.Failure `json:"error"`
	Trouble   string       `json:"trouble,omitempty"` // why these runs could not be followed further
	Effects   []Effect     `json:"effects"`
	ReachedBy []string     `json:"reached_by"`
}

// Effect is a step that was done and not undone.
type Effect struct {
	Step    string `json:"step"`
	Service string `json:"service"`
	Certain bool   `json:"certain"` // else its outcome is unknown
}

// fault is the one thing that goes wrong in a run. Runs are alike up to it, so the keys and points
// of the run without a fault identify it.
type fault struct {
	words    string
	key      string // of the call that fails
	unknown  bool
	cancel   int  // the point at which to cancel, from 1
	charting bool // note the points
}

// outcome returns the zero Outcome if the mock is to answer.
func (f fault) outcome(request call.Request) call.Outcome {
	switch {
	case request.Key != f.key:
	case f.unknown && request.Attempt <= outage:
		return timedOut("no answer came")
	case !f.unknown && request.Attempt == 1:
		return call.Outcome{Kind: call.Permanent, Code: codeFault, Message: "the service refused"}
	}
	return call.Outcome{}
}

// point marks a moment at which a cancel could come, and reports whether it did.
func (r *run) point(words string) bool {
	if !r.fault.charting && len(r.points) >= r.fault.cancel {
		return false
	}
	if r.points = append(r.points, words); len(r.points) != r.fault.cancel {
		return false
	}
	r.send(&event{kind: "cancel"})
	return true
}

// pause is the point at which nothing runs and the instance waits.
func (r *run) pause() bool {
	if !r.fault.charting && r.fault.cancel == 0 {
		return false
	}
	holdings := r.holdings()
	return len(holdings) > 0 && r.point("while "+holdings[0].Step+" waits")
}

// Explore repeats the test's run with each call failing in turn, for good and with an unknown
// outcome, and with a cancel at each point. The expectations play no part.
func (t *Test) Explore() *Exploration {
	mocks, assumed := t.completeMocks()
	plain := t.play(mocks, fault{words: "no fault", charting: true})
	faults := plain.faults()
	x := &Exploration{Faults: len(faults), Assumed: []string{}}
	endings, called := map[string]int{}, map[string]bool{}
	record := func(r *run) {
		ending := r.ending()
		i, seen := endings[ending.signature()]
		if !seen {
			i, endings[ending.signature()], x.Endings = len(x.Endings), len(x.Endings), append(x.Endings, ending)
		}
		if !slices.Contains(x.Endings[i].ReachedBy, r.fault.words) {
			x.Endings[i].ReachedBy = append(x.Endings[i].ReachedBy, r.fault.words)
		}
		for _, a := range r.attempts {
			called[a.Service] = true
		}
	}
	record(plain)
	for work := 0; x.Tried < min(len(faults), t.bounds.faults) && work < t.bounds.exploration; x.Tried++ {
		r := t.play(mocks, faults[x.Tried])
		record(r)
		work += r.work + r.turns/computation
	}
	x.Assumed = append(x.Assumed, slices.DeleteFunc(assumed, func(service string) bool { return !called[service] })...)
	return x
}

// completeMocks adds mocks for the services that have none, since faults lead where the test did
// not go. They are on every peer and have all its labels, because an undo keeps its step's `where`.
func (t *Test) completeMocks() (mocks []*mock, added []string) {
	labels, mocked := map[string]map[string]string{homePeer: {}}, map[string]bool{}
	for _, m := range t.mocks {
		if labels[m.peer] == nil {
			labels[m.peer] = map[string]string{}
		}
		maps.Copy(labels[m.peer], m.labels)
		mocked[m.service] = true
	}
	mocks, added = slices.Clone(t.mocks), slices.DeleteFunc(slices.Clone(t.services), func(s string) bool { return mocked[s] })
	for _, service := range added {
		for peer := range labels { // the cluster sorts them
			mocks = append(mocks, &mock{service: service, peer: peer, labels: labels[peer], replies: []*reply{{}}})
		}
	}
	return mocks, added
}

// faults lists what could go wrong in the run. The first of each kind comes before any repeat, so
// that a bound cuts off the later items of an `each` rather than the steps after it.
func (r *run) faults() []fault {
	var all, first, repeats []fault
	for _, a := range r.attempts {
		if a.Attempt == 1 {
			all = append(all, fault{words: a.label() + " fails", key: a.Key},
				fault{words: a.label() + " has an unknown outcome", key: a.Key, unknown: true})
		}
	}
	for i, point := range r.points {
		all = append(all, fault{words: "a cancel " + point, cancel: i + 1})
	}
	seen := map[string]bool{}
	for _, f := range all {
		if seen[f.words] {
			repeats = append(repeats, f)
		} else {
			seen[f.words], first = true, append(first, f)
		}
	}
	return append(first, repeats...)
}

func (r *run) ending() Ending {
	inst := r.instance()
	ending := Ending{Status: inst.Status, Trouble: r.trouble, Effects: r.effects()}
	if f := inst.Failure; f != nil {
		ending.Error = &api.Failure{Code: f.Code, Message: f.Message, Step: f.Step}
		if f.Code == call.CodeCancelled { // where it came is in ReachedBy, and makes no other ending
			ending.Error.Step = ""
		}
	}
	return ending
}

func (e Ending) signature() string {
	var code, step string
	if e.Error != nil {
		code, step = e.Error.Code, e.Error.Step
	}
	effects := make([]string, len(e.Effects))
	for i, effect := range e.Effects {
		effects[i] = fmt.Sprint(effect)
	}
	return fmt.Sprintf("%s %q %s %t %v", e.Status, code, step, e.Trouble != "", distinct(effects))
}
