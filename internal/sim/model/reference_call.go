package model

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
)

func (r *reference) call(b *block, input string, s state) []state {
	in := ReadInput([]byte(input))
	switch {
	case b.process != "":
		return r.child(b, in, input, s)
	case b.service == Nobody:
		return s.fail("no_provider", b.name)
	}
	if seen, begun, _ := r.evidence.Attempts(in.Site); begun > 0 && seen != input {
		return nil
	}
	r.Reached[in.Site] = true
	if b.kind == "gather" {
		return r.gather(b, input, s)
	}
	return r.step(b, in, input, s)
}

// step goes through the attempts that were made, and gives a state if the last of them ends the step.
func (r *reference) step(b *block, in Input, input string, s state) []state {
	_, begun, recorded := r.evidence.Attempts(in.Site)
	unknown := func() []state {
		r.Features["at_most_once gave up"] = true
		s.stuck = in.Pivot
		return s.fail("unknown", b.name)
	}
	for attempt, doubt := 1, false; ; attempt++ {
		if attempt > recorded { // a crash may have hidden whether it began
			if in.Once && r.evidence.Crashed() {
				return append(r.forsaken(b, in, s), unknown()...)
			}
			return r.forsaken(b, in, s)
		}
		outcome := r.script.Step(input, attempt)
		doubt = doubt || outcome.Unknown
		exhausted := b.attempts > 0 && attempt >= b.attempts
		switch {
		case outcome.Kind == call.Succeeded:
			r.Features["retried"] = r.Features["retried"] || attempt > 1
			return r.succeed(in, parse(outcome.Output), s)
		case in.Once && outcome.Unknown:
			return unknown()
		case outcome.Kind == call.Permanent:
			return s.fail(outcome.Code, b.name)
		case in.Pivot && (doubt || r.evidence.Crashed() && begun > attempt):
			r.Features["pivot in doubt"] = true
		case exhausted:
			return s.fail(outcome.Code, b.name)
		}
	}
}

// forsaken fails a step that must run on a peer which has gone.
func (r *reference) forsaken(b *block, in Input, s state) []state {
	if in.With == "" || !r.evidence.Forsaken(in.With) {
		return nil
	}
	return s.fail("no_provider", b.name)
}

func (r *reference) succeed(in Input, output any, s state) []state {
	if in.Undo {
		s.kept = append(slices.Clip(s.kept), in.Site)
	}
	if in.Pivot {
		r.Features["pivot"] = true
		s.pivots++
	}
	return s.give(output)
}

func (r *reference) child(b *block, in Input, input string, s state) []state {
	child := r.evidence.Child(in.Site)
	if child == nil && b.kind == "start" && r.evidence.Delegating() {
		r.Undecided, r.Features["gap"] = true, true
	}
	if child == nil || Canonical(child.Input) != input {
		return nil
	}
	switch r.Reached[in.Site] = true; {
	case b.kind == "start":
		return s.give(map[string]any{"id": child.ID})
	case child.Status == api.Completed:
		r.Features["child"] = true
		return r.succeed(in, parse(child.Output), s)
	case child.Status == api.Failed, child.Status == api.Lost:
		r.Features["child failed"] = true
		return s.fail(child.Code, b.name)
	}
	return nil
}

func (r *reference) gather(b *block, input string, s state) []state {
	results, missing := []any{}, []any{}
	peers, steady := r.evidence.Census()
	if !steady {
		r.Undecided, r.Features["gap"] = true, true
		return nil
	}
	for _, peer := range peers {
		outcome, late := r.script.Answer(input, peer)
		if late {
			outcome.Code = "timeout"
		}
		if outcome.Code == "" {
			results = append(results, map[string]any{"peer": peer, "output": parse(outcome.Output)})
		} else {
			missing = append(missing, map[string]any{"peer": peer, "error": map[string]any{"code": outcome.Code}})
		}
	}
	if len(results) < b.need || b.need < 0 && len(missing) > 0 {
		return s.fail("too_few", b.name)
	}
	return s.give(map[string]any{"results": results, "missing": missing})
}
