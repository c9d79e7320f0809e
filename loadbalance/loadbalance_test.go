package loadbalance

import (
	"testing"
	"time"
)

func TestPick(t *testing.T) {
	for name, c := range map[string]struct {
		prefer     string
		candidates []Candidate
		want       int
	}{
		"nobody":                  {"", nil, -1},
		"load is per place":       {"", []Candidate{{Calls: 1, Concurrency: 2}, {Calls: 3, Concurrency: 8}}, 1},
		"ties stay local":         {"load", []Candidate{{Concurrency: 1}, {Concurrency: 1, Local: true}, {Concurrency: 1}}, 1},
		"local is no advantage":   {"load", []Candidate{{Calls: 1, Concurrency: 9, Local: true}, {Concurrency: 1}}, 1},
		"rank beats load":         {"", []Candidate{{Rank: 1, Concurrency: 1}, {Calls: 50, Concurrency: 1}}, 1},
		"cost beats load":         {"cost", []Candidate{{Cost: 2, Concurrency: 1}, {Cost: 1, Calls: 9, Concurrency: 1}}, 1},
		"equal cost goes by load": {"cost", []Candidate{{Cost: 1, Calls: 1, Concurrency: 1}, {Cost: 1, Concurrency: 1}}, 1},
		"the quicker":             {"latency", []Candidate{{Took: time.Second, Concurrency: 4}, {Took: time.Millisecond, Calls: 3, Concurrency: 4}}, 1},
		"a queue is latency too":  {"latency", []Candidate{{Took: time.Second, Calls: 9, Concurrency: 1}, {Took: 3 * time.Second, Concurrency: 1}}, 1},
	} {
		for turn := range uint64(6) {
			if got := Pick(c.candidates, c.prefer, turn); got != c.want {
				t.Errorf("%s, turn %d: picked %d, want %d", name, turn, got, c.want)
			}
		}
	}
}

func TestSendersWithTheSameFiguresDoNotHerd(t *testing.T) {
	idle := []Candidate{{Concurrency: 4}, {Concurrency: 4}, {Concurrency: 4}}
	var picked [3]int
	for sender := range uint64(30) {
		picked[Pick(idle, "", sender)]++
	}
	if picked != [3]int{10, 10, 10} {
		t.Errorf("shares: %v", picked)
	}
}

func TestLoadIsPublishedOnlyAtThresholds(t *testing.T) {
	published := Candidate{Concurrency: 64}
	var at []int
	for calls := range 1000 {
		if now := (Candidate{Calls: calls, Concurrency: 64}); Crossed(published, now) {
			published, at = now, append(at, calls)
		}
	}
	if want := [...]int{1, 16, 32, 48, 64, 128, 256, 512}; len(at) != len(want) || [8]int(at) != want {
		t.Errorf("published at %v, want %v", at, want)
	}
	second := Candidate{Took: time.Second}
	if Crossed(second, Candidate{Took: 1900 * time.Millisecond}) || !Crossed(second, Candidate{Took: 400 * time.Millisecond}) {
		t.Error("the time that calls take has the wrong thresholds")
	}
}
