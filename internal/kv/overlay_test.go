package kv

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func collect(entries iter.Seq2[string, []byte], limit int) (list []string) {
	for key, value := range entries {
		if len(list) == limit {
			break
		}
		list = append(list, key+"="+string(value))
	}
	return list
}

func TestOverlayReadsLikeAMapWhateverIsCommitted(t *testing.T) {
	for seed := range uint64(200) {
		dice := rand.New(rand.NewPCG(seed, 0))
		key := func() string { return fmt.Sprintf("t%02d", dice.IntN(30)) }
		base, model := &Memory{}, map[string]string{}
		overlay := NewOverlay(base)
		var cut [][]Write
		for step := range 300 {
			switch n := dice.IntN(10); {
			case n < 4:
				k := key()
				model[k] = fmt.Sprint(step)
				overlay.Put(k, []byte(model[k]))
			case n < 7:
				k := key()
				delete(model, k)
				overlay.Delete(k)
			case len(cut) == 0:
				cut = append(cut, overlay.Cut())
			default:
				base.Apply(cut[0])
				overlay.Committed()
				cut = cut[1:]
			}

			from, to, limit := key(), key(), 1+dice.IntN(30)
			var want []string
			for _, k := range slices.Sorted(maps.Keys(model)) {
				if from <= k && k < to {
					want = append(want, k+"="+model[k])
				}
			}
			if got := collect(overlay.Ascend(from, to), limit); !slices.Equal(got, want[:min(limit, len(want))]) {
				t.Fatalf("seed %d, step %d: ascending [%s, %s) gave %v of %v", seed, step, from, to, got, want)
			}
			slices.Reverse(want)
			if got := collect(overlay.Descend(from, to), limit); !slices.Equal(got, want[:min(limit, len(want))]) {
				t.Fatalf("seed %d, step %d: descending [%s, %s) gave %v of %v", seed, step, from, to, got, want)
			}
			if got := string(overlay.Get(from)); got != model[from] {
				t.Fatalf("seed %d, step %d: %s is %q, want %q", seed, step, from, got, model[from])
			}
		}
	}
}

func TestCutGivesTheLastWriteOfEachKeyInOrder(t *testing.T) {
	overlay := NewOverlay(&Memory{})
	overlay.Put("tb", []byte("1"))
	overlay.Put("ta", []byte("2"))
	overlay.Delete("tb")
	if got := overlay.Cut(); !reflect.DeepEqual(got, []Write{{Key: "ta", Value: []byte("2")}, {Key: "tb"}}) {
		t.Errorf("got %v", got)
	}
	overlay.Committed()
	if overlay.Bytes() != 0 || overlay.Get("ta") != nil {
		t.Errorf("a committed batch is still held, with %d bytes", overlay.Bytes())
	}
}

func TestEndCarries(t *testing.T) {
	if got := End("a\x01\xff\xff"); got != "a\x02" {
		t.Errorf("got %q", got)
	}
}
