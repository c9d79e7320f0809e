// Package catalog turns the catalog into records and back. It has no I/O of its own.
//
// Documents are records that only the backbone holds. Each rule has a topic, in which its subscribers
// state it and the leader's Publisher answers with pages of resources. A View reads either kind.
//
// The pages of a rule are not ordered by any log. The leader only ever makes the topic equal to what
// the rule selects now, whatever it finds there, so it mends what an earlier leader left half done.
package catalog

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/rules"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

// The topics, each followed by a hash.
const (
	documentTopics = "documents/"
	matchTopics    = "matches/"
)

// The classes of records.
const (
	DocumentClass record.Class = "document"  // a backbone.Document, at its index; the key is its name
	PageClass     record.Class = "resources" // a page, at an index that the leader took for it
	ruleClass     record.Class = "rule"      // a subscriber's own, with the rule's text
)

// The keys of the pages that hold no resources.
const (
	classesKey = "classes"
	headKey    = "head"
)

// page is a document's content, or a part of a rule's topic.
type page struct {
	Resources []rdf.Resource `cbor:"1,keyasint,omitempty"`
	Classes   rdf.Hierarchy  `cbor:"2,keyasint,omitempty"`
	// The head has a digest of all other pages. They arrive one by one, and it tells when they belong together.
	Digest  []byte `cbor:"3,keyasint,omitempty"`
	Problem string `cbor:"4,keyasint,omitempty"` // why the rule has been given up
}

// shard spreads names over 256 topics or pages. A replica lists and compares a topic whole, and keeps a
// tombstone for each key, so this bounds both, however many resources come and go.
func shard(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:1])
}

type sum = [sha256.Size]byte

func digestOf(pages map[string]sum) []byte {
	digest := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(pages)) {
		page := pages[key]
		digest.Write(append([]byte(key), page[:]...))
	}
	return digest.Sum(nil)
}

// Encode returns a document's content as it is stored.
func Encode(resources []*rdf.Resource) []byte {
	var p page
	for _, r := range resources {
		p.Resources = append(p.Resources, *r)
	}
	return wire.Encode(p)
}

// Decode reads content or a page. What cannot be read counts as empty, on every peer alike.
func Decode(content []byte) rdf.Source {
	var p page
	if wire.Decode(content, &p) != nil {
		return rdf.Source{}
	}
	source := rdf.Source{Classes: p.Classes}
	for i := range p.Resources {
		source.Resources = append(source.Resources, rdf.Merge(&p.Resources[i])) // which puts it in order, whoever wrote it
	}
	return source
}

// DocumentRecord returns that of a document, or its tombstone.
func DocumentRecord(d backbone.Document) record.Record {
	rec := record.Record{ID: record.ID{Class: DocumentClass, Topic: documentTopics + shard(d.Name), Key: d.Name}, Version: d.Index, Deleted: d.Removed()}
	if !rec.Deleted {
		rec.Value = wire.Encode(d)
	}
	return rec
}

// Documents returns those that a replica holds.
func Documents(replica Replica) (documents []backbone.Document) {
	for _, topic := range replica.Topics() {
		if strings.HasPrefix(topic, documentTopics) {
			for _, rec := range replica.List(topic) {
				if d, ok := documentOf(rec); ok {
					documents = append(documents, d)
				}
			}
		}
	}
	return documents
}

// Strays returns tombstones for the documents that a recovery has lost, and that a voter which missed it
// has brought back.
func Strays(replica Replica, era uint64, agreed []backbone.Document) (tombstones []record.Record) {
	known := make(map[string]bool, len(agreed))
	for _, d := range agreed {
		known[d.Name] = true
	}
	for _, d := range Documents(replica) {
		if d.Index < era && !known[d.Name] {
			tombstones = append(tombstones, DocumentRecord(backbone.Document{Name: d.Name, Index: era}))
		}
	}
	return tombstones
}

func documentOf(rec record.Record) (d backbone.Document, ok bool) {
	ok = rec.Class == DocumentClass && wire.Take(rec.Value, &d) == nil
	return d, ok
}

// Topic returns that of a rule, which all its subscribers share.
func Topic(rule *rules.Rule) string {
	sum := sha256.Sum256([]byte(rule.String()))
	return matchTopics + hex.EncodeToString(sum[:12])
}

func ruleID(topic string, owner transport.PeerID) record.ID {
	return record.ID{Class: ruleClass, Topic: topic, Owner: owner}
}

// States tells whether a peer has asked for the pages of a topic.
func States(replica Replica, peer transport.PeerID, topic string) bool {
	_, stated := replica.Get(ruleID(topic, peer))
	return stated
}

// Restate returns the records that make a peer state some rules, by topic, and no others.
//
// Its subscriptions to those topics must be on its disk first. A statement that a crash made it forget
// then comes back by repair, and is to be withdrawn by another call. Otherwise it would stand for good.
func Restate(replica Replica, self transport.PeerID, texts map[string]string) (records []record.Record) {
	for topic, text := range texts {
		if !States(replica, self, topic) {
			records = append(records, record.Record{ID: ruleID(topic, self), Value: []byte(text)})
		}
	}
	for _, topic := range replica.Topics() {
		if texts[topic] == "" && States(replica, self, topic) {
			records = append(records, record.Record{ID: ruleID(topic, self), Deleted: true})
		}
	}
	return records
}

// Replica is what is read of a record.Replica.
type Replica interface {
	Get(id record.ID) (record.Record, bool)
	List(topic string) []record.Record
	Topics() []string
	Synced(topic string) bool
}

// HoldsAll tells whether a replica has had a snapshot of the whole catalog, as a voter's has. Nobody
// subscribes to documents, so nothing else makes their topics synced.
func HoldsAll(replica Replica) bool { return replica.Synced(documentTopics + shard("")) }

// Inbox collects the topics that have changed. It is safe for concurrent use, and never waits for their reader.
type Inbox struct {
	mu     sync.Mutex
	topics map[string]bool
}

// Add notes some topics.
func (i *Inbox) Add(topics ...string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.topics == nil {
		i.topics = map[string]bool{}
	}
	for _, topic := range topics {
		i.topics[topic] = true
	}
}

// Take returns them in order, and empties it.
func (i *Inbox) Take() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	topics := slices.Sorted(maps.Keys(i.topics))
	i.topics = nil
	return topics
}
