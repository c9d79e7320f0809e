package join

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

type row struct{ key, value int }

// pair has the zero row on the right for a left row with no partner.
type pair struct{ left, right row }

func recompute(left, right []row, outer bool) map[pair]int {
	pairs := map[pair]int{}
	for _, l := range left {
		alone := true
		for _, r := range right {
			if l.key == r.key {
				pairs[pair{l, r}]++
				alone = false
			}
		}
		if alone && outer {
			pairs[pair{left: l}]++
		}
	}
	return pairs
}

func TestChangesAddUpToTheJoin(t *testing.T) {
	for seed := range uint64(200) {
		random, outer := rand.New(rand.NewPCG(seed, 0)), seed%2 == 0
		output := map[pair]int{}
		count := func(l, r row, copies int) {
			if output[pair{l, r}] += copies; output[pair{l, r}] == 0 {
				delete(output, pair{l, r})
			}
		}
		j := Inner[int](count)
		if outer {
			j.Unmatched = func(l row, copies int) { count(l, row{}, copies) }
		}
		var inputs [2][]row
		add := [2]func(int, row, int){j.AddLeft, j.AddRight}
		remove := func(side, i int) {
			add[side](inputs[side][i].key, inputs[side][i], -1)
			inputs[side] = slices.Delete(inputs[side], i, i+1)
		}
		for step := range 60 {
			if side := random.IntN(2); len(inputs[side]) > 0 && random.IntN(2) == 0 {
				remove(side, random.IntN(len(inputs[side])))
			} else {
				r, copies := row{1 + random.IntN(3), random.IntN(3)}, 1+random.IntN(2)
				add[side](r.key, r, copies)
				inputs[side] = append(inputs[side], slices.Repeat([]row{r}, copies)...)
			}
			if want := recompute(inputs[0], inputs[1], outer); !maps.Equal(output, want) {
				t.Fatalf("seed %d, step %d: got %v, want %v", seed, step, output, want)
			}
		}
		for side := range inputs {
			for len(inputs[side]) > 0 {
				remove(side, 0)
			}
		}
		if held := len(j.Left.(Memory[int, row])) + len(j.Right.(Memory[int, row])); held > 0 {
			t.Fatalf("seed %d: %d keys outlast their rows", seed, held)
		}
	}
}
