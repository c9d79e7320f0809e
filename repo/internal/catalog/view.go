package catalog

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// ErrAwaited says that a rule's pages have not all arrived yet.
var ErrAwaited = errors.New("its matches have yet to come from the backbone")

// View is a peer's private documents with the pages of some rules, or else with the whole public catalog.
// It is not safe for concurrent use.
type View struct {
	*reader
	private map[string]rdf.Source
	topics  map[string]*topicState
	whole   bool
}

type topicState struct {
	sums    map[edition]sum // so that a page is hashed once
	problem error           // ErrAwaited until its pages have once belonged together
}

type edition struct {
	key     string
	version uint64
}

// NewView returns an empty one.
func NewView(replica Replica) *View {
	return &View{reader: newReader(replica), private: map[string]rdf.Source{}, topics: map[string]*topicState{}}
}

// SetPrivate replaces a private document, or with the zero value removes it.
func (v *View) SetPrivate(name string, content rdf.Source) {
	if v.private[name] = content; content.Resources == nil {
		delete(v.private, name)
	}
	v.graph.Set(privateSource(name), content)
}

// SetTopics says which rules' pages it has.
func (v *View) SetTopics(topics []string) {
	before := v.topics
	v.topics = map[string]*topicState{}
	for _, topic := range topics {
		if v.topics[topic] = before[topic]; before[topic] == nil {
			v.topics[topic] = &topicState{problem: ErrAwaited}
			v.Read(topic)
		}
		delete(before, topic)
	}
	for topic := range before {
		v.load(topic, nil, nil, nil)
	}
}

// SetWhole says whether it has the whole public catalog, which needs a replica that HoldsAll.
func (v *View) SetWhole(whole bool) {
	if whole == v.whole {
		return
	}
	v.whole, v.reader = whole, newReader(v.replica)
	for name, content := range v.private {
		v.SetPrivate(name, content)
	}
	for _, state := range v.topics {
		state.problem = ErrAwaited
	}
	for _, topic := range v.replica.Topics() {
		v.Read(topic)
	}
}

// Read takes in a topic that has changed. While a rule's pages do not belong together, those that last
// did are kept. After a start there are none, and then any are better than nothing.
func (v *View) Read(topic string) {
	state := v.topics[topic]
	if state == nil {
		if v.whole {
			v.readPublic(topic)
		}
		return
	}
	var head page
	pages := slices.DeleteFunc(v.list(topic, PageClass), func(rec record.Record) bool {
		return rec.Key == headKey && wire.Decode(rec.Value, &head) == nil
	})
	switch together := bytes.Equal(state.digest(pages), head.Digest); {
	case together && head.Problem != "":
		state.problem = errors.New(head.Problem)
	case together:
		state.problem = nil
	case !errors.Is(state.problem, ErrAwaited):
		return
	}
	if !v.whole {
		v.load(topic, pages, func(rec record.Record) string { return topic + "/" + rec.Key }, func(rec record.Record) rdf.Source {
			source := Decode(rec.Value)
			source.Edition = rec.Version
			return source
		})
	}
}

func (s *topicState) digest(pages []record.Record) []byte {
	before, sums := s.sums, map[string]sum{}
	s.sums = map[edition]sum{}
	for _, rec := range pages {
		at := edition{rec.Key, rec.Version}
		known, hashed := before[at]
		if !hashed {
			known = sha256.Sum256(rec.Value)
		}
		s.sums[at], sums[rec.Key] = known, known
	}
	return digestOf(sums)
}

// Problem says why the view cannot answer for the rule of a topic, if it cannot.
func (v *View) Problem(topic string) error {
	if state := v.topics[topic]; state != nil {
		return state.problem
	}
	return ErrAwaited
}

// Graph returns what the view has taken in.
func (v *View) Graph() *rdf.Graph {
	v.graph.Settle(func(string, *rdf.Resource) {})
	return v.graph
}
