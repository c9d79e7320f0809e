package repo

import (
	"fmt"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	hotelsRule = "search Partition p register p where p.theme.themeName = 'Hotels' AND p.cardinality > '1000'"
	everything = "search Resource r register r where r contains 'x:'"
	partitions = ":big a :Partition ; :cardinality 30000 ; :theme :inns . :small a :Partition ; :cardinality 200 ; :theme :inns ."
)

func turtle(name, text string) api.DocumentText {
	const prefixes = "@prefix : <x:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n"
	return api.DocumentText{Name: name, Text: prefixes + text}
}

func theme(name string) api.DocumentText {
	return turtle("theme.ttl", ":inns a :Theme ; :themeName '"+name+"' .")
}

func (p *peer) add(private bool, texts ...api.DocumentText) error {
	_, err := p.Catalog().AddDocuments(p.t.Context(), texts, private)
	return err
}

func (p *peer) finds(rule string, backbone bool) string {
	var ids []string
	for _, r := range must(p.Catalog().Lookup(p.t.Context(), api.Lookup{Rule: rule, Backbone: backbone})).Resources {
		ids = append(ids, r.ID[strings.LastIndexAny(r.ID, ":/")+1:])
	}
	return strings.Join(ids, " ")
}

func TestSubscribersHoldTheirMatchesThroughFailures(t *testing.T) {
	t.Parallel()
	a, b, c := threeVoters(t)
	edge := a.addEdge("edge")
	b.ok(b.add(false, turtle("partitions.ttl", partitions), theme("Hotels")))
	same(t, "matches", must(edge.Catalog().Subscribe(t.Context(), "hotels", hotelsRule)).Matches, 1)
	same(t, "on the edge", edge.finds(everything, false), "big inns")
	same(t, "on the backbone", edge.finds(everything, true), "big inns small")
	same(t, "on a voter", c.finds(everything, false), "big inns small")
	edge.ok(edge.add(false, theme("Hostels")))
	same(t, "after a change to what it refers to", edge.finds(everything, false), "")
	edge.ok(edge.add(true, turtle("own.ttl", ":own a :Partition .")))

	edge.stop()
	b.ok(b.add(false, theme("Hotels")))
	a.stop()
	c.ok(c.add(false, turtle("more.ttl", ":Mirror rdfs:subClassOf :Partition . :copy a :Mirror ; :cardinality 5000 ; :theme :inns .")))
	edge.up()
	eventually(t, "the edge has caught up with a new leader", func() bool { return edge.finds(hotelsRule, false) == "big copy" })

	b.stop()
	c.stop()
	edge.stop()
	same(t, "with no backbone", edge.up().finds("search Partition p register p", false), "big copy own")
	same(t, "matches of a repeat", must(edge.Catalog().Subscribe(t.Context(), "hotels", hotelsRule)).Matches, 2)
	must(c.recover(nil))
	same(t, "after a recovery", c.up().finds(everything, true), "Mirror big copy inns small")
	must(c.Catalog().RemoveDocument(t.Context(), "partitions.ttl", ""))
	eventually(t, "the edge follows the recovered backbone", func() bool { return edge.finds(everything, false) == "copy inns own" })
	edge.ok(edge.Catalog().Unsubscribe(t.Context(), "hotels"))
	same(t, "with no rule", edge.finds(everything, false), "own")
	same(t, "subscriptions", edge.Replica().Subscriptions, []string{"roster"})
}

func TestTheCatalogOfOneVoter(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub", "x")
	edge := hub.addEdge("edge", "y")

	hub.deploy(chain("p", "x"), chain("q", "y"))
	const reaching = "search Process p register p where p.services?.providers?.backbone = 'false'"
	must(edge.Catalog().Subscribe(t.Context(), "listed", reaching))
	same(t, "what lists itself", edge.finds("search Resource r register r", false), "edge q y")
	edge.offer("x")
	eventually(t, "the listing follows the offers", func() bool { return edge.finds(reaching, false) == "p" })
	same(t, "services", hub.finds("search Service s register s", false), "x")

	hub.ok(hub.add(false, turtle("schema.ttl", ":cardinality rdfs:domain :Partition ; rdfs:range xsd:integer .")))
	for _, private := range []bool{false, true} {
		refused(t, edge.add(private, theme("Hotels"), turtle("a.ttl", ":a a :Partition ; :cardinality 'many' .")), api.CodeInvalid, "a.ttl:2:19", "integer")
		refused(t, edge.add(private, theme("Hotels"), turtle("a.ttl", ":a a")), api.CodeInvalid, "a.ttl:2:5")
	}
	refused(t, edge.add(false, theme("a"), theme("b")), api.CodeInvalid, "two documents")
	refused(t, edge.add(false, turtle("a/b", "")), api.CodeInvalid, "without its folder")
	same(t, "after refusals", hub.finds(everything, false)+edge.finds(everything, false), "cardinality")
	hub.ok(hub.add(false, turtle("schema.ttl", ""), turtle("a.ttl", ":a a :Partition ; :cardinality 'many' .")))

	var many, deep strings.Builder
	for i := range 1100 {
		fmt.Fprintf(&deep, ":c%d rdfs:subClassOf :c%d .\n", i, i+1)
		fmt.Fprintf(&many, ":n%d a :N ; :v %[1]d .\n", i)
	}
	refused(t, hub.add(false, turtle("deep.ttl", deep.String())), api.CodeTooLarge, "c0", "256 superclasses")
	hub.ok(hub.add(false, turtle("many.ttl", many.String())))
	_, err := edge.Catalog().Subscribe(t.Context(), "listed", "search N a, N b register a where a.v < b.v AND a.v > b.v")
	refused(t, err, api.CodeTooLarge, "pairs")
	same(t, "after a subscription that failed", must(edge.Catalog().Contents(t.Context())).Subscriptions, []api.Subscription{{Name: "listed", Rule: reaching, Matches: 1}})

	edge.ok(edge.add(true, turtle("a.ttl", ":secret a :Partition .")))
	same(t, "on the backbone", hub.finds("search Partition p register p", false), "a")
	for _, private := range []bool{true, false} {
		same(t, "private", must(edge.Catalog().RemoveDocument(t.Context(), "a.ttl", "")).Private, private)
	}
	_, err = edge.Catalog().RemoveDocument(t.Context(), "many.tl", "")
	refused(t, err, api.CodeNotFound, `"many.ttl"`)
}
