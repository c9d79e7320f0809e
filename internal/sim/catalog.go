package sim

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// checkCatalog compares what listings find by the catalog with a scan of the store.
func checkCatalog(store kv.Reader) {
	want := map[engine.Filter][]string{{}: nil}
	for inst := range engine.Newest(store, "", "", true, true) {
		filters := []engine.Filter{{}, {Status: inst.Status}, {Process: inst.Process}}
		if inst.Pending.Failed() {
			filters = nil
		}
		if inst.Trigger != "" {
			filters = append(filters, engine.Filter{Trigger: inst.Trigger})
		}
		if inst.Key != "" {
			filters = append(filters, engine.Filter{Key: inst.Key})
		}
		for _, filter := range filters {
			want[filter] = append(want[filter], inst.ID)
		}
	}
	for filter, ids := range want {
		var got []string
		for inst := range engine.Select(store, filter) {
			got = append(got, inst.ID)
		}
		if !slices.Equal(got, ids) {
			violated("a listing of %+v has %v, want %v", filter, got, ids)
		}
	}
}
