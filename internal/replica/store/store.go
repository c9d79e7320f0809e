// Package store holds a replica's records in memory, says what is to be saved of them, and compares
// them with another's. It has no I/O and checks no signatures. Whatever it lists is in order.
package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// Store is safe for concurrent use.
type Store struct {
	self    transport.PeerID
	durable func(record.Class) bool
	common  string // see SetCommon

	mu       sync.RWMutex
	topics   map[string]*topic
	holdings holdings
	epoch    uint64 // counts the times that records were let go, which spoils a snapshot under way
	changed  map[string]bool
	unsaved  map[record.ID]bool
	// holdingsUnsaved is saved in one transaction with unsaved, so no topic is synced without its records.
	holdingsUnsaved bool
}

// holdings is what a store knows about its own completeness.
type holdings struct {
	Everything bool            `cbor:"1,keyasint,omitempty"`
	Complete   bool            `cbor:"2,keyasint,omitempty"` // everything is synced
	Synced     map[string]bool `cbor:"3,keyasint,omitempty"` // of the subscribed topics
}

// Get returns a record or its tombstone.
func (s *Store) Get(id record.ID) (record.Record, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	r, ok := s.topic(id.Topic).records[id]
	return r, ok
}

// emptyTopic is read, and never written, in place of a topic that has no records.
var emptyTopic = &topic{}

func (s *Store) topic(name string) *topic { return cmp.Or(s.topics[name], emptyTopic) }

// Visible tells whether the replica's users get to see a record.
func Visible(r record.Record) bool { return !r.Deleted && !IsSubscription(r.ID) }

// List returns a topic's visible records in order.
func (s *Store) List(topic string) []record.Record {
	var records []record.Record
	s.mu.RLock()
	for _, r := range s.topic(topic).records {
		if Visible(r) {
			records = append(records, r)
		}
	}
	s.mu.RUnlock()
	slices.SortFunc(records, func(a, b record.Record) int { return CompareIDs(a.ID, b.ID) })
	return records
}

// CompareIDs orders by topic, class, key and owner.
func CompareIDs(a, b record.ID) int {
	return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Class, b.Class), strings.Compare(a.Key, b.Key), cmp.Compare(a.Owner, b.Owner))
}

// Topics lists those with visible records.
func (s *Store) Topics() []string {
	return s.topicsWhere(func(t *topic) bool {
		for _, r := range t.records {
			if Visible(r) {
				return true
			}
		}
		return false
	})
}

// Subscriptions lists this peer's.
func (s *Store) Subscriptions() []string {
	names := s.topicsWhere(func(t *topic) bool { return t.subscribers[s.self] })
	if i, listed := slices.BinarySearch(names, s.common); !listed && s.common != "" {
		return slices.Insert(names, i, s.common)
	}
	return names
}

func (s *Store) topicsWhere(match func(*topic) bool) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var names []string
	for name, t := range s.topics {
		if match(t) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Subscribers lists the peers known to subscribe to any of the topics.
func (s *Store) Subscribers(topics ...string) []transport.PeerID {
	s.mu.RLock()
	defer s.mu.RUnlock()
	all := map[transport.PeerID]bool{}
	for _, name := range topics {
		maps.Copy(all, s.topic(name).subscribers)
	}
	return slices.Sorted(maps.Keys(all))
}

// Writers lists the owners of a topic's visible records.
func (s *Store) Writers(topic string) []transport.PeerID {
	s.mu.RLock()
	defer s.mu.RUnlock()
	owners := map[transport.PeerID]bool{}
	for _, r := range s.topic(topic).records {
		if Visible(r) && r.Owner != "" {
			owners[r.Owner] = true
		}
	}
	return slices.Sorted(maps.Keys(owners))
}

// Subscribed tells whether this peer subscribes to a topic.
func (s *Store) Subscribed(topic string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.subscribed(topic)
}

func (s *Store) subscribed(topic string) bool {
	return s.IsCommon(topic) || s.topic(topic).subscribers[s.self]
}

func (s *Store) holds(topic string) bool { return s.holdings.Everything || s.subscribed(topic) }

// Wants tells whether Put would take a record with this stamp.
func (s *Store) Wants(stamp Stamp) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.wants(stamp)
}

func (s *Store) wants(stamp Stamp) bool {
	return (stamp.Owner == s.self || s.holds(stamp.Topic)) && stamp.Beats(StampOf(s.topic(stamp.Topic).records[stamp.ID]))
}

// Put takes a record if it is newer, and this peer owns it or holds its topic.
func (s *Store) Put(r record.Record) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.wants(StampOf(r)) {
		return false
	}
	s.insert(r)
	s.touch(r.ID)
	if r.ID == Subscription(r.Topic, s.self) {
		s.subscriptionChanged(r.Topic)
	}
	return true
}

// Endorse replaces a record's signature with that of another copy of the same version.
func (s *Store) Endorse(r record.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held, ok := s.topic(r.Topic).records[r.ID]; ok && held.Version == r.Version {
		s.insert(r)
		s.unsaved[r.ID] = true
	}
}

func (s *Store) insert(r record.Record) {
	if s.topics[r.Topic] == nil {
		s.topics[r.Topic] = newTopic()
	}
	s.topics[r.Topic].put(r)
}

func (s *Store) touch(id record.ID) {
	s.unsaved[id] = true
	if !IsSubscription(id) {
		s.changed[id.Topic] = true
	}
}

// Drop forgets an owner's records.
func (s *Store) Drop(owner transport.PeerID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.topics {
		s.forget(name, func(id record.ID) bool { return id.Owner == owner })
	}
}

func (s *Store) forget(name string, match func(record.ID) bool) {
	t := s.topic(name)
	for id := range t.records {
		if id.Owner != s.self && match(id) {
			t.remove(id)
			s.touch(id)
		}
	}
	if len(t.records) == 0 && !s.IsCommon(name) {
		delete(s.topics, name)
	}
}

// TakeChanged returns the topics that changed or became synced since it was last called.
func (s *Store) TakeChanged() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	changed := slices.Sorted(maps.Keys(s.changed))
	clear(s.changed)
	return changed
}
