package catalog

import (
	"bytes"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/rules"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Publisher works out the pages of all rules, from a replica that HoldsAll. It keeps nothing that it
// could not work out again. It is not safe for concurrent use.
type Publisher struct {
	*reader
	inbox   *Inbox
	unread  Inbox // the catalog is not read until a rule or a lookup needs it
	uneven  Inbox // the rules' topics that may differ from their pages
	network *rules.Network
	byTopic map[string]*publication
	byWatch map[*rules.Watch]*publication
}

// publication is what a rule's topic should hold.
type publication struct {
	topic   string
	watch   *rules.Watch
	members map[string]map[string]bool // by page
	pages   map[string][]byte          // but for the head
	sums    map[string]sum
}

// NewPublisher takes the inbox that is told of the replica's changes.
func NewPublisher(replica Replica, inbox *Inbox) *Publisher {
	inbox.Add(replica.Topics()...)
	return &Publisher{
		reader: newReader(replica), inbox: inbox, network: rules.NewNetwork(),
		byTopic: map[string]*publication{}, byWatch: map[*rules.Watch]*publication{},
	}
}

// Level has publish called with the records that the rules' topics lack, if there are any. It must give
// them a version above all that any leader has given before. After an error they are offered again.
func (p *Publisher) Level(publish func([]record.Record) error) error {
	if p.sortMail(); len(p.byTopic) > 0 {
		p.catchUp()
	}
	for watch := range p.network.Touched() {
		p.byWatch[watch].repage()
		p.uneven.Add(p.byWatch[watch].topic)
	}
	var records []record.Record
	topics := p.uneven.Take()
	for _, topic := range topics {
		records = append(records, p.differences(topic)...)
	}
	if len(records) == 0 {
		return nil
	}
	err := publish(records)
	if err != nil {
		p.uneven.Add(topics...)
	}
	return err
}

// Graph returns the public catalog as it is now.
func (p *Publisher) Graph() *rdf.Graph {
	p.sortMail()
	p.catchUp()
	return p.graph
}

// sortMail takes in rules ahead of resources: a new rule has to try them all, and a new resource only the index.
func (p *Publisher) sortMail() {
	for _, topic := range p.inbox.Take() {
		if !strings.HasPrefix(topic, matchTopics) {
			p.unread.Add(topic)
			continue
		}
		p.uneven.Add(topic)
		switch stated, known := p.list(topic, ruleClass), p.byTopic[topic]; {
		case known == nil:
			p.takeUp(topic, stated)
		case len(stated) == 0:
			known.watch.Close()
			delete(p.byTopic, topic)
			delete(p.byWatch, known.watch)
		}
	}
}

func (p *Publisher) takeUp(topic string, stated []record.Record) {
	for _, rec := range stated {
		if rule, err := rules.Parse(string(rec.Value)); err == nil && Topic(rule) == topic {
			pub := &publication{
				topic: topic, watch: p.network.Watch(rule),
				members: map[string]map[string]bool{}, pages: map[string][]byte{}, sums: map[string]sum{},
			}
			pub.set(classesKey, page{Classes: p.graph.Classes()})
			p.byTopic[topic], p.byWatch[pub.watch] = pub, pub
			return
		}
	}
}

func (p *Publisher) catchUp() {
	for _, topic := range p.unread.Take() {
		p.readPublic(topic)
	}
	if reclassed := p.graph.Settle(p.network.Set); reclassed {
		for topic, pub := range p.byTopic {
			pub.set(classesKey, page{Classes: p.graph.Classes()})
			p.uneven.Add(topic)
		}
	}
}

func (pub *publication) repage() {
	changed := map[string]bool{}
	for id := range pub.watch.Changes() {
		key := shard(id)
		if changed[key] = true; pub.members[key] == nil {
			pub.members[key] = map[string]bool{}
		}
		pub.members[key][id] = true
	}
	for key := range changed {
		var p page
		for _, id := range slices.Sorted(maps.Keys(pub.members[key])) {
			if held, _ := pub.watch.Standing(id); held != nil {
				p.Resources = append(p.Resources, *held)
			} else {
				delete(pub.members[key], id)
			}
		}
		pub.set(key, p)
	}
}

func (pub *publication) set(key string, p page) {
	if len(p.Resources)+len(p.Classes) == 0 {
		delete(pub.members, key)
		delete(pub.pages, key)
		delete(pub.sums, key)
		return
	}
	pub.pages[key] = wire.Encode(p)
	pub.sums[key] = sha256.Sum256(pub.pages[key])
}

// wanted returns the values of all its records, by key.
func (pub *publication) wanted() map[string][]byte {
	switch {
	case pub == nil:
		return nil
	case pub.watch.Err() != nil:
		return map[string][]byte{headKey: wire.Encode(page{Digest: digestOf(nil), Problem: pub.watch.Err().Error()})}
	}
	values := maps.Clone(pub.pages)
	values[headKey] = wire.Encode(page{Digest: digestOf(pub.sums)})
	return values
}

func (p *Publisher) differences(topic string) (records []record.Record) {
	wanted := p.byTopic[topic].wanted()
	for _, held := range p.list(topic, PageClass) {
		if value, stays := wanted[held.Key]; !stays {
			records = append(records, record.Record{ID: held.ID, Deleted: true})
		} else if bytes.Equal(value, held.Value) {
			delete(wanted, held.Key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		records = append(records, record.Record{ID: record.ID{Class: PageClass, Topic: topic, Key: key}, Value: wanted[key]})
	}
	return records
}
