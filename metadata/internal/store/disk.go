package store

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

var (
	recordsBucket  = []byte("metadata.records") // by a hash of the ID, which may be too long for a key
	holdingsBucket = []byte("metadata.holdings")
	holdingsKey    = []byte("holdings")
)

// Open reads what was saved.
func Open(db *bbolt.DB, self transport.PeerID, durable func(record.Class) bool) (*Store, error) {
	s := &Store{
		db:       db,
		self:     self,
		durable:  durable,
		topics:   map[string]*topic{},
		holdings: holdings{Synced: map[string]bool{}},
		changed:  map[string]bool{},
		unsaved:  map[record.ID]bool{},
	}
	if err := db.View(s.load); err != nil {
		return nil, fmt.Errorf("read the metadata in %s: %w", db.Path(), err)
	}
	return s, nil
}

func (s *Store) load(tx *bbolt.Tx) error {
	if bucket := tx.Bucket(holdingsBucket); bucket != nil {
		if err := wire.Decode(bucket.Get(holdingsKey), &s.holdings); err != nil {
			return err
		}
	}
	bucket := tx.Bucket(recordsBucket)
	if bucket == nil {
		return nil
	}
	return bucket.ForEach(func(_, value []byte) error {
		var r record.Record
		if err := wire.Decode(value, &r); err != nil {
			return err
		}
		s.insert(r)
		return nil
	})
}

// batch is what one Save writes.
type batch struct {
	records  map[string]record.Record // by key; one of version 0 is to be removed
	holdings []byte                   // nil if unchanged
}

// Save writes what changed since the last Save that succeeded, in one transaction.
func (s *Store) Save() error {
	b := s.takeUnsaved()
	if len(b.records) == 0 && b.holdings == nil {
		return nil
	}
	if err := s.db.Update(b.write); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, r := range b.records {
			s.unsaved[r.ID] = true
		}
		s.holdingsUnsaved = true
		return fmt.Errorf("store metadata in %s: %w", s.db.Path(), err)
	}
	return nil
}

func (s *Store) takeUnsaved() batch {
	b := batch{records: map[string]record.Record{}}
	var records []record.Record
	s.mu.Lock()
	for id := range s.unsaved {
		r := s.topic(id.Topic).records[id]
		r.ID = id
		records = append(records, r)
	}
	if s.holdingsUnsaved {
		b.holdings = wire.Encode(s.holdings)
	}
	s.unsaved, s.holdingsUnsaved = map[record.ID]bool{}, false
	s.mu.Unlock()
	for _, r := range records {
		if IsSubscription(r.ID) || s.durable(r.Class) {
			key := sha256.Sum256(wire.Encode(r.ID))
			b.records[string(key[:])] = r
		}
	}
	return b
}

func (b batch) write(tx *bbolt.Tx) error {
	bucket, err := tx.CreateBucketIfNotExists(recordsBucket)
	if err != nil {
		return err
	}
	// bbolt takes quadratic time over many unsorted keys.
	for _, key := range slices.Sorted(maps.Keys(b.records)) {
		if r := b.records[key]; r.Version == 0 {
			err = bucket.Delete([]byte(key))
		} else {
			err = bucket.Put([]byte(key), wire.Encode(r))
		}
		if err != nil {
			return err
		}
	}
	if b.holdings == nil {
		return nil
	}
	if bucket, err = tx.CreateBucketIfNotExists(holdingsBucket); err != nil {
		return err
	}
	return bucket.Put(holdingsKey, b.holdings)
}
