package catalog

import (
	"strings"

	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// reader keeps a graph equal to topics of a replica.
type reader struct {
	replica  Replica
	graph    *rdf.Graph
	versions map[string]map[string]uint64 // by topic and source
	roster   listedRoster
}

func newReader(replica Replica) *reader {
	return &reader{replica: replica, graph: rdf.NewGraph(), versions: map[string]map[string]uint64{}}
}

// load makes each record a source in place of the topic's earlier ones, and decodes only those that are new.
func (r *reader) load(topic string, records []record.Record, name func(record.Record) string, decode func(record.Record) rdf.Source) {
	before, now := r.versions[topic], make(map[string]uint64, len(records))
	for _, rec := range records {
		source := name(rec)
		if now[source] = rec.Version; before[source] != rec.Version {
			r.graph.Set(source, decode(rec))
		}
		delete(before, source)
	}
	for source := range before {
		r.graph.Set(source, rdf.Source{})
	}
	if r.versions[topic] = now; len(now) == 0 {
		delete(r.versions, topic)
	}
}

func documentSource(name string) string { return "document/" + name }
func privateSource(name string) string  { return "private/" + name }

// Declarations returns the schema that a graph from this package would have without some documents.
func Declarations(graph *rdf.Graph, public, private []string) []*rdf.Resource {
	var sources []string
	for _, name := range public {
		sources = append(sources, documentSource(name))
	}
	for _, name := range private {
		sources = append(sources, privateSource(name))
	}
	return graph.Declarations(sources)
}

// readPublic takes in a topic if it is a part of the public catalog.
func (r *reader) readPublic(topic string) {
	switch kind, name := schema.SplitTopic(topic); kind {
	case documentTopics:
		r.load(topic, r.list(topic, DocumentClass), func(rec record.Record) string { return documentSource(rec.Key) }, func(rec record.Record) rdf.Source {
			d, _ := documentOf(rec)
			return Decode(d.Content)
		})
	case schema.ProcessTopics:
		r.load(topic, r.list(topic, schema.DefinitionClass), func(record.Record) string { return topic }, listProcess)
	case schema.ProvidersTopics:
		r.graph.Set(topic, r.roster.listService(name, r.list(topic, schema.OfferClass)))
	case schema.RosterTopic:
		r.readPeers()
		r.graph.Set(topic+"/sources", r.roster.listSources(r.list(topic, schema.SourcesClass)))
	}
}

func (r *reader) list(topic string, class record.Class) (records []record.Record) {
	for _, rec := range r.replica.List(topic) {
		if rec.Class == class {
			records = append(records, rec)
		}
	}
	return records
}

func (r *reader) readPeers() {
	rec, _ := r.replica.Get(schema.RosterID)
	if rec.Version == r.roster.version {
		return
	}
	r.roster = readRoster(rec)
	r.graph.Set(schema.RosterTopic, r.roster.listPeers())
	for _, other := range r.replica.Topics() {
		if strings.HasPrefix(other, schema.ProvidersTopics) {
			r.readPublic(other) // an offer may have come ahead of its peer
		}
	}
}
