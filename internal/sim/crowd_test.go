package sim

import (
	"encoding/json"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// counted counts the records that scans come to.
type counted struct {
	kv.Reader
	records int
}

func (c *counted) count(scan iter.Seq2[string, []byte]) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		scan(func(key string, value []byte) bool { c.records++; return yield(key, value) })
	}
}

func (c *counted) Ascend(from, to string) iter.Seq2[string, []byte] {
	return c.count(c.Reader.Ascend(from, to))
}

func (c *counted) Descend(from, to string) iter.Seq2[string, []byte] {
	return c.count(c.Reader.Descend(from, to))
}

const crowded = `
process "rare" {
  wait "go" { signal = "go" }
}
process "p" {
  step "pivot" {
    service = "work"
    pivot   = true
    when    = input == "stick"
  }
  let "bad" {
    value = input.absent
    when  = input == "stick" || input == "fail"
  }
  sleep "nap" {
    until = "2100-01-01T00:00:00Z"
    when  = input == "park"
  }
}`

func TestAListingOfTheRareReadsLittleOfTheCommon(t *testing.T) {
	s := newScene(t, crowded, []string{"work"})
	start := func(process, input, key string, count int) (id string) {
		s.backbone.granted[key] = func(string) {}
		s.tell(func(e *engine.Engine) {
			for range count {
				id = e.Start(engine.Start{Plan: s.process(process), Input: json.RawMessage(`"` + input + `"`), Key: key}).ID
			}
		})
		s.pass(time.Second)
		return id
	}
	rare, stuck, failed := start("rare", "", "", 1), start("p", "stick", "", 1), start("p", "fail", "", 1)
	keyed, ended := start("p", "park", "k", 1), start("p", "", "k\x00", 1)
	for range 10 {
		start("p", "park", "", 100)
		start("p", "", "", 100)
	}
	for filter, want := range map[engine.Filter][]string{
		{Process: "rare"}: {rare}, {Status: api.Stuck}: {stuck}, {Status: api.Failed}: {failed}, {Key: "k"}: {keyed}, {Key: "k\x00"}: {ended},
		{Prefix: failed[:10]}: {failed}, {Prefix: rare[:8], Process: "rare"}: {rare}, {Before: keyed, Active: true}: {stuck, rare},
		{Trigger: "t"}: nil, {Status: api.Compensating}: nil, {Process: "rare", Before: rare}: nil, {Status: api.Stuck, Before: stuck}: nil,
		{After: rare, Before: ended}: {keyed, failed, stuck}, {Status: api.Stuck, After: stuck}: nil, {Prefix: rare[:10], After: ended}: nil,
	} {
		for _, filter.Oldest = range []bool{false, true} {
			store := &counted{Reader: s.homeStore()}
			var got []string
			for inst := range engine.Select(store, filter) {
				got = append(got, inst.ID)
			}
			if !slices.Equal(got, want) || store.records > 20 {
				t.Errorf("%+v gave %v from %d records, want %v", filter, got, store.records, want)
			}
			slices.Reverse(want)
		}
	}
	if entries := len(slices.Collect(keysOf(s.homeStore(), "a"+tableCatalog))); entries > 30 {
		t.Errorf("the catalog has %d entries for 25 groups of starts", entries)
	}
	checkCatalog(s.homeStore())
}

func keysOf(store kv.Reader, tables string) iter.Seq[string] {
	return func(yield func(string) bool) {
		entries(store, tables)(func(key string, _ []byte) bool { return yield(key) })
	}
}
