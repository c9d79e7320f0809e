package model

import (
	"maps"
	"math/bits"
	"slices"
)

func (r *reference) parallel(b *block, s state) []state {
	need := b.need
	if need < 0 {
		need = len(b.bodies)
	}
	var branches [][]state
	for _, body := range b.bodies {
		branches = append(branches, r.sequence(body, b.name, s.branch()))
	}
	states := failures(branches, len(branches)-need+1, s)
	for winners := range uint(1) << len(branches) {
		if bits.OnesCount(winners) != need {
			continue
		}
		counted := slices.Clone(branches)
		for i := range counted {
			if winners>>i&1 == 0 {
				counted[i] = []state{{}}
			}
		}
		won := r.join(counted, s, func(results []any) any {
			byName := map[string]any{}
			for i, body := range b.bodies {
				byName[body.name] = results[i]
			}
			return byName
		})
		r.Features["race"] = r.Features["race"] || len(won) > 0 && need < len(branches)
		states = append(states, won...)
	}
	return states
}

func (r *reference) each(b *block, items any, s state) []state {
	var branches [][]state
	run := func(key, value any) {
		item := s.branch()
		item.variables = s.variables.with("each", map[string]any{"key": key, "value": value})
		branches = append(branches, r.sequence(b.bodies[0], b.name, item))
	}
	list, _ := items.([]any)
	for i, value := range list {
		run(float64(i), value)
	}
	members, isMap := items.(map[string]any)
	keys := slices.Sorted(maps.Keys(members))
	for _, key := range keys {
		run(key, members[key])
	}
	states := r.join(branches, s, func(results []any) any {
		if !isMap {
			return results
		}
		byKey := map[string]any{}
		for i, key := range keys {
			byKey[key] = results[i]
		}
		return byKey
	})
	r.noteMany(b, s, states)
	return append(states, failures(branches, 1, s)...)
}

func (s state) branch() state { return state{variables: s.variables} }

// join returns the ways in which all the branches succeed.
func (r *reference) join(branches [][]state, before state, combine func([]any) any) []state {
	states := before.give([]any{})
	for _, branch := range branches {
		states = r.then(states, func(s state) (joined []state) {
			for _, end := range branch {
				if end.code == "" {
					both := s
					both.kept = slices.Concat(s.kept, end.kept)
					joined = append(joined, both.give(append(slices.Clip(s.result.([]any)), end.result))...)
				}
			}
			return joined
		})
	}
	return r.then(states, func(s state) []state { return s.give(combine(s.result.([]any))) })
}

// failures returns the errors of the branches if enough of them fail: any may be the one that decides.
func failures(branches [][]state, enough int, before state) (states []state) {
	for _, branch := range branches {
		if slices.ContainsFunc(branch, func(s state) bool { return s.code != "" }) {
			enough--
		}
		for _, end := range branch {
			if end.code != "" && !slices.ContainsFunc(states, func(s state) bool { return s.code == end.code && s.step == end.step }) {
				states = append(states, before.fail(end.code, end.step)...)
			}
		}
	}
	if enough > 0 {
		return nil
	}
	return states
}
