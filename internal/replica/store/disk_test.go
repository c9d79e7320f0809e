package store

import (
	"testing"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/testbed/garble"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// FuzzLoad holds that what loads can be used, and saved in a form that loads.
func FuzzLoad(f *testing.F) {
	const self = "\x00\x01a"
	held := wire.Encode(holdings{Everything: true, Synced: map[string]bool{"other": true}})
	saved := wire.Encode(record.Record{ID: Subscription("topic", self), Version: 1, Value: []byte("v"), Signer: self})
	for data := range garble.Fields(held) {
		f.Add(data, saved)
	}
	for data := range garble.Fields(saved) {
		f.Add(held, data)
	}
	f.Fuzz(func(t *testing.T, held, saved []byte) {
		s := New(self, func(record.Class) bool { return true })
		if s.LoadHoldings(held) != nil || s.LoadRecord(saved) != nil {
			return
		}
		s.MarkSynced(s.Epoch(), "topic")
		s.Resolve(s.Compare(self, s.Summarize(self, nil)).Differences)
		if again := s.TakeUnsaved().Holdings; again != nil && s.LoadHoldings(again) != nil {
			t.Errorf("%x does not load", again)
		}
	})
}
