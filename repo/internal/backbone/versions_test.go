package backbone

import (
	"fmt"
	"testing"
)

func TestVersionsAreThoseWhosePlansSurvive(t *testing.T) {
	s := newState()
	for i, hash := range []string{"a", "a", "b", "a"} {
		s.apply(uint64(i+1), Command{ID: fmt.Sprint(i), Deploy: []Definition{{Name: "p", Hash: hash, Plan: []byte(hash)}}})
	}
	want := func(when string, s *state, versions string) {
		t.Helper()
		history, err := (&Backbone{fsm: &fsm{state: s}}).Versions("p")
		got := ""
		for _, v := range history.Versions {
			got += fmt.Sprint(v.Version, v.Hash, " ")
		}
		if err != nil || got != versions {
			t.Errorf("%s: %q, %v; want %q", when, got, err, versions)
		}
	}
	want("as deployed", s, "3a 2b 1a ")
	want("in a backup of the current definitions", s.heritage(false).State, "3a 1a ")

	salvage := &Salvage{state: s, lost: map[string]bool{}}
	for i, number := range []int{3, 5} { // one that the log has, and one past a gap
		hash := []string{"a", "c"}[i]
		salvage.Add(Remnant{Process: Process{Name: "p", Number: number, Hash: hash, Index: uint64(10 + i)}, Definition: Definition{Plan: []byte(hash)}})
	}
	want("after a recovery", s, "5c 3a 2b 1a ")
}
