// Package planstore keeps, by hash, all that a peer has ever been given of each plan, so that an
// instance can end on the version it began with whatever is deployed meanwhile.
package planstore

import (
	"bytes"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Bucket is the part of a peer's store that holds its plans.
const Bucket = "repo.plans"

var bucket = []byte(Bucket)

// Store answers from memory, and only with what is on disk.
type Store struct {
	db      *bbolt.DB
	writing sync.Mutex // held across a commit, which readers must not wait for

	mu    sync.RWMutex
	plans map[string]*entry
}

type entry struct {
	plan  *plan.Process
	asked atomic.Int64 // Unix nanoseconds
}

func newEntry(p *plan.Process) *entry {
	e := &entry{plan: p}
	e.asked.Store(time.Now().UnixNano())
	return e
}

// Open reads the plans that db holds.
func Open(db *bbolt.DB) (*Store, error) {
	s := &Store{db: db, plans: map[string]*entry{}}
	return s, db.Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(bucket)
		if err != nil {
			return err
		}
		return b.ForEach(func(hash, data []byte) error {
			p, err := plan.Decode(data)
			if err != nil {
				return datadir.Unreadable(db, fmt.Sprintf("the plan %s", hash), err)
			}
			s.plans[p.Hash] = newEntry(p)
			return nil
		})
	})
}

// Get returns all that is held of a plan, or nil. It counts as asking for it.
func (s *Store) Get(hash string) *plan.Process {
	s.mu.RLock()
	defer s.mu.RUnlock()
	e := s.plans[hash]
	if e == nil {
		return nil
	}
	e.asked.Store(time.Now().UnixNano())
	return e.plan
}

// Whole is Get, but nil for a plan of which only fragments are held.
func (s *Store) Whole(hash string) *plan.Process {
	if p := s.Get(hash); p != nil && !p.Fragment {
		return p
	}
	return nil
}

// Add merges definitions and fragments into what is held, and returns the hashes that gained by it.
func (s *Store) Add(parts ...*plan.Process) (grown []string, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	changes := map[string]*plan.Process{}
	for _, part := range parts {
		held := changes[part.Hash]
		if held == nil {
			held = s.Get(part.Hash)
		}
		if merged := merge(held, part); merged != held {
			changes[part.Hash] = merged
		}
	}
	if len(changes) == 0 {
		return nil, nil
	}
	err = s.db.Update(func(tx *bbolt.Tx) error {
		for hash, p := range changes {
			if err := tx.Bucket(bucket).Put([]byte(hash), wire.Encode(p)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("store a plan: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for hash, p := range changes {
		s.plans[hash] = newEntry(p)
		grown = append(grown, hash)
	}
	return grown, nil
}

// merge returns held itself if part adds nothing to it.
func merge(held, part *plan.Process) *plan.Process {
	switch {
	case held != nil && !held.Fragment:
		return held
	case held == nil || !part.Fragment:
		return part
	}
	if merged := plan.Merge(held, part); !bytes.Equal(wire.Encode(merged), wire.Encode(held)) {
		return merged
	}
	return held
}

// Drop forgets the plans that were not asked for since a time and are not in the set that keep
// returns. It calls keep only if there is such a plan.
func (s *Store) Drop(since time.Time, keep func() (map[string]bool, error)) error {
	s.mu.RLock()
	idle := maps.Clone(s.plans)
	s.mu.RUnlock()
	wanted := func(e *entry) bool { return e.asked.Load() >= since.UnixNano() }
	if maps.DeleteFunc(idle, func(_ string, e *entry) bool { return wanted(e) }); len(idle) == 0 {
		return nil
	}
	kept, err := keep()
	if err != nil {
		return err
	}

	s.writing.Lock()
	defer s.writing.Unlock()
	// Out of memory first: from then on, whoever asks for one fetches or adds it anew.
	var dropped []string
	s.mu.Lock()
	for hash := range idle {
		if e := s.plans[hash]; e != nil && !kept[hash] && !wanted(e) {
			delete(s.plans, hash)
			dropped = append(dropped, hash)
		}
	}
	s.mu.Unlock()
	if len(dropped) == 0 {
		return nil
	}
	return s.db.Update(func(tx *bbolt.Tx) error {
		for _, hash := range dropped {
			if err := tx.Bucket(bucket).Delete([]byte(hash)); err != nil {
				return err
			}
		}
		return nil
	})
}
