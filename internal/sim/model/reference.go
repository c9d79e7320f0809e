package model

import (
	"encoding/json"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
)

// maxStates bounds the ways through one instance that the reference keeps apart.
const maxStates = 4000

// Evidence is what an observer has seen. It settles the races that the language leaves open.
type Evidence interface {
	// Attempts returns the input of the call at a site, the number of its last attempt that began,
	// and that of the last whose outcome was recorded.
	Attempts(Site) (input string, begun, recorded int)
	// Child returns the instance that was started at a site, or nil.
	Child(Site) *Child
	// Delegating reports whether a child of a start block may be on its way to its home, or lost with it.
	Delegating() bool
	// Crashed reports whether a seat has ever stopped without notice.
	Crashed() bool
	// Census returns the names of that service's providers, sorted, and whether all could answer throughout.
	Census() (peers []string, steady bool)
	// Forsaken reports whether the peer that ran the step at a site is no longer a member.
	Forsaken(Site) bool
}

// Child is an instance that another has started.
type Child struct {
	ID, Status, Code string
	Input, Output    json.RawMessage
}

// Ending is how an instance ends, or where it first gets stuck going forward.
type Ending struct {
	Status     string
	Output     string // Canonical, if it completed
	Code, Step string
	Kept       []Site // the effects with a compensation that stay in place, sorted, if it completed
}

// Verdict is what the language allows an instance that nobody stops.
type Verdict struct {
	Endings  []Ending
	Reached  map[Site]bool // the calls that it may make, with the input that they were seen with
	Features map[string]bool
	// Undecided says that there were too many ways to follow, or that the evidence has a gap, so the rest is incomplete.
	Undecided bool
}

// Allow interprets a process block by block, following every way that the evidence leaves open.
func (p *Program) Allow(process string, input json.RawMessage, evidence Evidence) Verdict {
	r := &reference{script: p.Script, evidence: evidence, Verdict: Verdict{Reached: map[Site]bool{}, Features: map[string]bool{}}}
	body := p.Process(process).body
	for _, s := range r.sequence(body, "", state{variables: &variables{name: "input", value: parse(input)}}) {
		ending := Ending{Status: api.Failed, Code: s.code, Step: s.step}
		switch {
		case s.code == "":
			ending = Ending{Status: api.Completed, Output: Canonical(s.result), Kept: slices.Sorted(slices.Values(s.kept))}
		case s.stuck || s.pivots > 0:
			ending.Status = api.Stuck
		}
		r.Endings = append(r.Endings, ending)
	}
	return r.Verdict
}

// Process returns the process of that name.
func (p *Program) Process(name string) *Process {
	return p.Processes[slices.IndexFunc(p.Processes, func(p *Process) bool { return p.Name == name })]
}

type reference struct {
	Verdict
	script   Script
	evidence Evidence
}

// state is one way that an instance may have come. A block that gives no state did not end: it was
// stopped, or has not got that far.
type state struct {
	variables *variables
	result    any
	kept      []Site
	heard     []string // the signals consumed
	pivots    int

	code, step string // of its failure
	stuck      bool   // whatever is around it
}

func (s state) give(result any) []state {
	s.result = result
	return []state{s}
}

func (s state) fail(code, step string) []state {
	s.code, s.step = code, step
	return []state{s}
}

// then continues the states that have not failed.
func (r *reference) then(states []state, next func(state) []state) (after []state) {
	for _, s := range states {
		if s.code != "" {
			after = append(after, s)
		} else {
			after = append(after, next(s)...)
		}
		if len(after) > maxStates {
			r.Undecided = true
			return nil
		}
	}
	return after
}

// evaluate gives the value of e, or the fallback if there is no e, to next.
func (r *reference) evaluate(e *expression, fallback any, step string, s state, next func(any) []state) []state {
	if e == nil {
		return next(fallback)
	}
	value, ok := e.eval(s.variables)
	if !ok {
		return s.fail("expression", step)
	}
	return next(value)
}

func (r *reference) sequence(body *sequence, owner string, s state) []state {
	states := s.give(nil)
	for _, b := range body.blocks {
		states = r.then(states, func(s state) []state { return r.named(b, s) })
	}
	return r.then(states, func(s state) []state { return r.evaluate(body.output, s.result, owner, s, s.give) })
}

// named runs a block unless it is skipped, and binds its result. Nothing from inside it stays in sight.
func (r *reference) named(b *block, s state) []state {
	return r.evaluate(b.when, true, b.name, s, func(runs any) []state {
		if runs == false {
			r.Features["skipped"] = true
			s.variables = s.variables.with("step."+b.name, nil)
			return []state{s}
		}
		states := r.evaluate(b.value, nil, b.name, s, func(value any) []state { return r.block(b, value, s) })
		return r.then(states, func(after state) []state {
			r.Features[b.kind] = true
			after.variables = s.variables.with("step."+b.name, after.result)
			return []state{after}
		})
	})
}

func (r *reference) block(b *block, value any, s state) []state {
	switch b.kind {
	case "step", "start", "gather":
		return r.call(b, Canonical(value), s)
	case "parallel":
		return r.parallel(b, s)
	case "each":
		return r.each(b, value, s)
	case "loop":
		return r.loop(b, value, s)
	case "choose":
		return r.choose(b, b.bodies, s)
	case "try":
		return r.try(b, b.bodies, s)
	case "wait":
		return r.wait(b, s)
	case "fail":
		r.Features["fail"] = true
		return s.fail(b.code, b.name)
	}
	return s.give(value) // let and sleep
}

// wait expects the signals of one name to carry {"n": 0}, {"n": 1} and so on.
func (r *reference) wait(b *block, s state) []state {
	if b.signal == "" {
		r.Features["wait timed out"] = true
		return s.fail("timeout", b.name)
	}
	earlier := slices.DeleteFunc(slices.Clone(s.heard), func(name string) bool { return name != b.signal })
	s.heard = append(slices.Clip(s.heard), b.signal)
	return s.give(map[string]any{"n": float64(len(earlier))})
}

func (r *reference) choose(b *block, cases []*sequence, s state) []state {
	if len(cases) == 0 {
		return s.give(nil)
	}
	return r.evaluate(cases[0].when, true, b.name, s, func(chosen any) []state {
		if chosen == true {
			return r.sequence(cases[0], b.name, s)
		}
		return r.choose(b, cases[1:], s)
	})
}

func (r *reference) try(b *block, options []*sequence, before state) (states []state) {
	for _, s := range r.sequence(options[0], b.name, before) {
		next := slices.IndexFunc(options[1:], func(o *sequence) bool { return o.on == nil || slices.Contains(o.on, s.code) })
		if s.code == "" || s.stuck || s.pivots > before.pivots || next < 0 {
			states = append(states, s)
			continue
		}
		r.Features["caught"] = true
		r.Features["caught by on"] = r.Features["caught by on"] || options[1+next].on != nil
		again := before
		again.heard, again.variables = s.heard, before.variables.with("error", map[string]any{"code": s.code, "step": s.step})
		states = append(states, r.try(b, options[1+next:], again)...)
	}
	return states
}

func (r *reference) loop(b *block, first any, before state) []state {
	states := before.give(first)
	for round := range b.rounds {
		states = r.then(states, func(s state) []state {
			if b.max > 0 && round == b.max {
				return s.fail("loop_limit", b.name)
			}
			s.variables = before.variables.with("loop", map[string]any{"index": float64(round), "state": s.result})
			return r.sequence(b.bodies[0], b.name, s)
		})
	}
	r.noteMany(b, before, states)
	return states
}

func (r *reference) noteMany(b *block, before state, states []state) {
	if len(states) > 0 && len(states[0].kept)-len(before.kept) >= many {
		r.Features[b.kind+" with many effects"] = true
	}
}
