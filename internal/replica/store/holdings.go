package store

import "github.com/osiris-hdb/osiris/internal/record"

// SetCommon names a topic to which every member subscribes, so that none needs a record to say so.
// It is to be called before the store is shared.
func (s *Store) SetCommon(topic string) {
	if s.common = topic; topic != "" && s.topics[topic] == nil {
		s.topics[topic] = newTopic()
	}
}

// IsCommon tells whether every member subscribes to a topic.
func (s *Store) IsCommon(topic string) bool { return topic == s.common && topic != "" }

// Synced tells whether a topic is held and has had its snapshot.
func (s *Store) Synced(topic string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.synced(topic)
}

func (s *Store) synced(topic string) bool { return s.holdings.Complete || s.holdings.Synced[topic] }

// Lacking tells whether a snapshot is still due.
func (s *Store) Lacking() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.holdings.Everything {
		return !s.holdings.Complete
	}
	for name := range s.topics {
		if s.subscribed(name) && !s.synced(name) {
			return true
		}
	}
	return false
}

// Epoch is to be read before a snapshot is fetched, and given to MarkSynced or MarkComplete after.
func (s *Store) Epoch() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.epoch
}

// MarkSynced records that a subscribed topic has had its snapshot, and tells whether that is news.
func (s *Store) MarkSynced(epoch uint64, topic string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return epoch == s.epoch && s.markSynced(topic)
}

func (s *Store) markSynced(topic string) bool {
	if !s.subscribed(topic) || s.holdings.Synced[topic] {
		return false
	}
	s.holdings.Synced[topic], s.changed[topic], s.holdingsUnsaved = true, true, true
	return true
}

// MarkComplete records that a store which holds everything has had a snapshot of it.
func (s *Store) MarkComplete(epoch uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch != s.epoch || !s.holdings.Everything || s.holdings.Complete {
		return
	}
	s.holdings.Complete, s.holdingsUnsaved = true, true
	for name := range s.topics {
		s.markSynced(name)
		s.changed[name] = true
	}
}

// HoldEverything sets whether all topics are held, and tells whether that is a change.
func (s *Store) HoldEverything(on bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if on == s.holdings.Everything {
		return false
	}
	s.holdings.Everything, s.holdings.Complete, s.holdingsUnsaved = on, false, true
	if !on {
		s.epoch++ // what is not held from now on is let go too
	}
	for name := range s.topics {
		s.prune(name)
	}
	return true
}

func (s *Store) subscriptionChanged(topic string) {
	if !s.subscribed(topic) {
		delete(s.holdings.Synced, topic)
		s.holdingsUnsaved = true
		s.prune(topic)
	} else if s.holdings.Complete {
		s.markSynced(topic)
	}
}

func (s *Store) prune(topic string) {
	if !s.holds(topic) {
		s.epoch++
		s.forget(topic, func(record.ID) bool { return true })
	}
}

// Holds tells whether the store keeps others' records of a topic.
func (s *Store) Holds(topic string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.holds(topic)
}
