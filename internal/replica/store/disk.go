package store

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// New returns an empty store. What was saved is to be loaded before any other use.
func New(self transport.PeerID, durable func(record.Class) bool) *Store {
	return &Store{
		self:     self,
		durable:  durable,
		topics:   map[string]*topic{},
		holdings: holdings{Synced: map[string]bool{}},
		changed:  map[string]bool{},
		unsaved:  map[record.ID]bool{},
	}
}

// LoadHoldings takes the Holdings that were saved last.
func (s *Store) LoadHoldings(saved []byte) error {
	err := wire.Decode(saved, &s.holdings)
	if s.holdings.Synced == nil {
		s.holdings.Synced = map[string]bool{}
	}
	return err
}

// LoadRecord takes the Value of a saved Write.
func (s *Store) LoadRecord(saved []byte) error {
	var r record.Record
	if err := wire.Decode(saved, &r); err != nil {
		return err
	}
	s.insert(r)
	return nil
}

// Batch is to be saved in one transaction.
type Batch struct {
	Records  []Write // by key, since bbolt takes quadratic time over many unsorted ones
	Holdings []byte  // nil if unchanged
}

// Write stores or removes a record.
type Write struct {
	id    record.ID
	Key   []byte // a hash of the ID, which may be too long for a key
	Value []byte // nil to remove it
}

// Empty tells whether there is nothing to save.
func (b Batch) Empty() bool { return len(b.Records) == 0 && b.Holdings == nil }

// TakeUnsaved returns what has changed. The batch must be saved or given to SaveFailed before the
// next is taken.
func (s *Store) TakeUnsaved() (b Batch) {
	var records []record.Record
	s.mu.Lock()
	for id := range s.unsaved {
		r := s.topic(id.Topic).records[id]
		r.ID = id
		records = append(records, r)
	}
	if s.holdingsUnsaved {
		b.Holdings = wire.Encode(s.holdings)
	}
	s.unsaved, s.holdingsUnsaved = map[record.ID]bool{}, false
	s.mu.Unlock()
	for _, r := range records {
		if IsSubscription(r.ID) || s.durable(r.Class) {
			key := sha256.Sum256(wire.Encode(r.ID))
			w := Write{id: r.ID, Key: key[:]}
			if r.Version > 0 {
				w.Value = wire.Encode(r)
			}
			b.Records = append(b.Records, w)
		}
	}
	slices.SortFunc(b.Records, func(a, b Write) int { return bytes.Compare(a.Key, b.Key) })
	return b
}

// SaveFailed has the next batch make up for one that was not saved.
func (s *Store) SaveFailed(b Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range b.Records {
		s.unsaved[w.id] = true
	}
	s.holdingsUnsaved = true
}
