package rdf

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func show(r *Resource) string {
	text := fmt.Sprint(r.ID, r.Classes)
	for _, p := range r.Properties {
		text += fmt.Sprintf(" %s=%s", p.Name, p.JSON())
	}
	return shorter.Replace(text)
}

func TestStatementsBecomeResources(t *testing.T) {
	d := parse(t, "a.ttl", inTurtle+`:s a :C, :C ; :n 12345678901234567890.10 ; :t "7" ; :b false ; :many 'a', 'b', 'a' ; :list (2 1 2) ; :none () ;
		:seq [ a rdf:Seq ; rdf:_10 :z ; rdf:_9 :y ] ; :one [ rdf:_1 'v' ] ; :ring _:r ; :inner [ :p 1 ] .
		_:r rdf:first 1 ; rdf:rest _:r .`)
	var got []string
	for _, r := range d.Resources {
		got = append(got, show(r))
	}
	want := []string{"_~6[] p=1", `s[C] b=false inner="_~6" list=[2,1,2] many=["a","b"] n=12345678901234567890.10 none=[] one=["v"] ring=[1] seq=["y","z"] t="7"`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAGraphFollowsItsSources(t *testing.T) {
	g := NewGraph()
	set := func(name string, edition uint64, text, want string) {
		t.Helper()
		g.Set(name, Source{Resources: parse(t, "a.ttl", inTurtle+text).Resources, Edition: edition})
		var changes []string
		g.Settle(func(id string, now *Resource) {
			if id == "x:s" && now == nil {
				changes = append(changes, "gone")
			} else if id == "x:s" {
				changes = append(changes, fmt.Sprint(show(now), " ", now.Kinds))
			}
		})
		if got := strings.Join(changes, "; "); got != want {
			t.Errorf("after %q: got %q, want %q", text, got, want)
		}
	}
	set("b", 0, ":s a :Inn ; :p 1 .", "s[Inn] p=1 [Inn Resource]")
	set("a", 0, ":s :p 2 .", "s[Inn] p=[2,1] [Inn Resource]")
	set("a", 0, ":s :p 2 . :t :p 3 .", "")
	set("schema", 0, ":Inn rdfs:subClassOf :Hotel . :Hotel rdfs:subClassOf :Inn, :Place .", "s[Inn] p=[2,1] [Hotel Inn Place Resource]")
	if places := slices.Collect(g.Instances("Place")); len(places) != 1 || places[0] != g.Resource("x:s") {
		t.Errorf("the places are %v", places)
	}
	set("schema", 0, "", "s[Inn] p=[2,1] [Inn Resource]")
	set("a", 0, "", "s[Inn] p=1 [Inn Resource]")
	set("b", 0, "", "gone")
	set("new", 2, ":s :p 2 .", "s[] p=2 [Resource]")
	set("old", 1, ":s :p 1 .", "")
}

func TestDocumentsAreCheckedAgainstTheSchema(t *testing.T) {
	schema := SchemaOf(parse(t, "schema.ttl", inTurtle+`
		:Partition a rdfs:Class . :Mirror rdfs:subClassOf :Partition . :Theme a rdfs:Class . :Topic rdfs:subClassOf :Theme .
		:size rdfs:domain :Partition ; rdfs:range xsd:integer .
		:theme a rdf:Property ; rdfs:domain :Partition ; rdfs:range :Theme .
		:origin rdfs:domain :Mirror .
		:note a rdf:Property ; rdfs:range rdfs:Literal .`).Resources)
	for text, want := range map[string]string{
		":s a :Mirror ; :size ' 12 ' ; :origin 1 ; :note 'n' ; rdfs:label 'l' ; :theme :elsewhere, [ a :Topic ] .": "",
		":s a :Other ; :size 'many' .":              "",
		":s a :Theme ; :anything 1 .":               "",
		":s a :Theme ; :note :o .":                  "2:15: the schema gives note the range Literal",
		":s a :Mirror ; :sise 1 .":                  "2:16: the schema of Mirror has no property sise, only origin, size, theme",
		":s a :Partition ; :origin 1 .":             "2:19: the schema of Partition has no property origin",
		":s a :Partition ;\n:size (1 'many') .":     `3:1: the schema gives size the range integer, which the literal "many" is not in`,
		":s a :Partition ; :theme 'Hotels' .":       "2:19: the schema gives theme the range Theme",
		":s a :Partition ; :theme :s ; :size 'x' .": "2:19: the schema gives theme the range Theme, which the resource <x:s> is not in",
	} {
		err := schema.Check(parse(t, "a.ttl", inTurtle+text))
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), "a.ttl:"+want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
