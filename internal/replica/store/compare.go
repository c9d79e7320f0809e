package store

import (
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// Summary is what one store, the asker, tells another so that they can find where they differ.
// Two that both hold a topic should have the same records of it. If only one does, they should
// agree on those that the other owns.
type Summary struct {
	Topics []TopicSummary `cbor:"1,keyasint,omitempty"`
	// Everything means that the asker holds the other topics too, and has nothing in them.
	Everything bool `cbor:"2,keyasint,omitempty"`
}

// TopicSummary has a digest for each part of a topic on which the two may have to agree.
type TopicSummary struct {
	Name     string `cbor:"1,keyasint,omitempty"`
	Held     bool   `cbor:"2,keyasint,omitempty"`
	Unsynced bool   `cbor:"3,keyasint,omitempty"`
	Whole    uint64 `cbor:"4,keyasint,omitempty"`
	Asker    uint64 `cbor:"5,keyasint,omitempty"`
	Answerer uint64 `cbor:"6,keyasint,omitempty"`
}

// Comparison is the answer to a Summary.
type Comparison struct {
	Differences []Difference `cbor:"1,keyasint,omitempty"`
	Synced      []string     `cbor:"2,keyasint,omitempty"` // of the asker's unsynced topics
	Everything  bool         `cbor:"3,keyasint,omitempty"`
	Complete    bool         `cbor:"4,keyasint,omitempty"`
}

// Difference lists all that the answerer has of a topic, or of one owner's part of it.
type Difference struct {
	Topic  string           `cbor:"1,keyasint,omitempty"`
	Owner  transport.PeerID `cbor:"2,keyasint,omitempty"` // empty for the whole topic
	Stamps []Stamp          `cbor:"3,keyasint,omitempty"`
}

func (d Difference) covers(id record.ID) bool { return d.Owner == "" || d.Owner == id.Owner }

// Summarize describes some topics, or with nil all, for another peer.
func (s *Store) Summarize(answerer transport.PeerID, topics []string) Summary {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var summary Summary
	if topics == nil {
		topics, summary.Everything = slices.Sorted(maps.Keys(s.topics)), s.holdings.Everything
	}
	for _, name := range topics {
		t := s.topic(name)
		summary.Topics = append(summary.Topics, TopicSummary{
			Name:     name,
			Held:     s.holds(name),
			Unsynced: s.subscribed(name) && !s.synced(name),
			Whole:    t.digest,
			Asker:    t.ownerDigest[s.self],
			Answerer: t.ownerDigest[answerer],
		})
	}
	return summary
}

// Compare answers a summary.
func (s *Store) Compare(asker transport.PeerID, summary Summary) Comparison {
	s.mu.RLock()
	defer s.mu.RUnlock()
	theirs := map[string]TopicSummary{}
	if summary.Everything {
		for name := range s.topics {
			theirs[name] = TopicSummary{Name: name, Held: true}
		}
	}
	for _, t := range summary.Topics {
		theirs[t.Name] = t
	}
	c := Comparison{Everything: s.holdings.Everything, Complete: s.holdings.Complete}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		t := theirs[name]
		if t.Unsynced && s.synced(name) {
			c.Synced = append(c.Synced, name)
		}
		if d, differs := s.compareTopic(asker, t); differs {
			c.Differences = append(c.Differences, d)
		}
	}
	return c
}

func (s *Store) compareTopic(asker transport.PeerID, theirs TopicSummary) (d Difference, differs bool) {
	d.Topic = theirs.Name
	ours := s.topic(d.Topic)
	switch held := s.holds(d.Topic); {
	case held && theirs.Held:
		differs = ours.digest != theirs.Whole
	case held:
		d.Owner, differs = asker, ours.ownerDigest[asker] != theirs.Asker
	case theirs.Held:
		d.Owner, differs = s.self, ours.ownerDigest[s.self] != theirs.Answerer
	}
	if !differs {
		return d, false
	}
	for id, r := range ours.records {
		if d.covers(id) {
			d.Stamps = append(d.Stamps, StampOf(r))
		}
	}
	slices.SortFunc(d.Stamps, func(a, b Stamp) int { return CompareIDs(a.ID, b.ID) })
	return d, true
}

// Resolve tells the asker which records to give the answerer, and which to take.
func (s *Store) Resolve(differences []Difference) (give, take []record.ID) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, d := range differences {
		theirs := make(map[record.ID]Stamp, len(d.Stamps))
		for _, stamp := range d.Stamps {
			theirs[stamp.ID] = stamp
			if s.wants(stamp) {
				take = append(take, stamp.ID)
			}
		}
		for id, r := range s.topic(d.Topic).records {
			if d.covers(id) && StampOf(r).Beats(theirs[id]) {
				give = append(give, id)
			}
		}
	}
	slices.SortFunc(give, CompareIDs)
	return give, take
}
