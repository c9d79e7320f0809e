package rdf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

const (
	inTurtle = "@prefix : <x:> . @prefix rdf: <" + nsRDF + "> . @prefix rdfs: <" + nsRDFS + "> . @prefix xsd: <" + nsXSD + "> .\n"
	rdfStart = `<rdf:RDF xmlns:rdf="` + nsRDF + `" xmlns="x:">` + "\n"
)

func inXML(body string) string { return rdfStart + body + "</rdf:RDF>" }

var shorter = strings.NewReplacer(nsRDF, "rdf:", nsXSD, "xsd:", "x:", "", "_:d/", "_", baseIRI, "/")

func (t term) String() string {
	switch {
	case !t.literal:
		return t.text
	case t.language != "":
		return fmt.Sprintf("%q@%s", t.text, t.language)
	}
	return fmt.Sprintf("%q%s", t.text, t.datatype)
}

func statementsOf(d *Document) string {
	var lines []string
	for _, s := range d.statements {
		lines = append(lines, shorter.Replace(fmt.Sprint(s.subject, " ", s.predicate, " ", s.object)))
	}
	return strings.Join(lines, "; ")
}

func parse(t testing.TB, name, text string) *Document {
	t.Helper()
	d, err := Parse(name, "d", text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return d
}

var sound = []struct{ name, text, want string }{
	{"a.ttl", "", ""},
	{"a.ttl", inTurtle + ":s a :C ; :p :o, 'x' ;; . # end", `s rdf:type C; s p o; s p "x"`},
	{"a.ttl", inTurtle + ":s :p 1, -.5, 1.e3, true, 2.", `s p "1"xsd:integer; s p "-.5"xsd:decimal; s p "1.e3"xsd:double; s p "true"xsd:boolean; s p "2"xsd:integer`},
	{"a.ttl", inTurtle + `:s :p "a\t\u00e9\U0001F600"@en-GB, """b"` + "\r\n" + `c""", ''^^xsd:token .`, `s p "a\té😀"@en-GB; s p "b\"\nc"; s p ""xsd:token`},
	{"a.ttl", inTurtle + `:a.b :1\.%20: :, :é.`, `a.b 1.%20: ; a.b 1.%20: é`},
	{"a.ttl", inTurtle + "[ :p [] ] . _:b.c :p ( 1 () ) .", `_~1 p _~2; _~3 rdf:first rdf:nil; _~3 rdf:rest rdf:nil; _~4 rdf:first "1"xsd:integer; _~4 rdf:rest _~3; _b.c p _~4`},
	{"a.ttl", "prefix a: <x:> PREFIX true: <x:t> a:s a:p true: .", "s p t"},
	{"a b.TTL", "\uFEFF<#s> <x:p> <other.rdf#o> . BASE <http://h/a/b?q> <../é> <?r> <> .", "/a%20b.TTL#s p /other.rdf#o; http://h/é http://h/a/b?r http://h/a/b?q"},
	{"a.nt", "<x:s> <x:p> \"v\"^^<x:t> . # note\r\n\n_:b <x:p> _:c.", `s p "v"t; _b p _c`},
	{"unnamed", "<x:s> <x:p> <x:o> .", "s p o"},
	{"unnamed", `<C xmlns="x:" name="n"/>`, `_~1 rdf:type C; _~1 name "n"`},
	{"a.rdf", inXML(`<C rdf:ID="s" xml:lang="de"><p>a &amp; <![CDATA[<b>]]><!-- c --></p><q rdf:datatype="x:t">1</q><r xml:lang=""/></C>`),
		`/a.rdf#s rdf:type C; /a.rdf#s p "a & <b>"@de; /a.rdf#s q "1"t; /a.rdf#s r ""`},
	{"a.rdf", inXML(`<rdf:Description xml:base="http://h/d" rdf:about="s" rdf:type="x:C"><p rdf:resource="#o" q="1"/><p rdf:nodeID="n"/></rdf:Description>`),
		`http://h/s rdf:type C; http://h/d#o q "1"; http://h/s p http://h/d#o; http://h/s p _n`},
	{"a.rdf", inXML(`<rdf:Description rdf:about="x:s"><p> <rdf:Bag><rdf:li>1</rdf:li><rdf:li>2</rdf:li></rdf:Bag> </p></rdf:Description>`),
		`_~1 rdf:type rdf:Bag; _~1 rdf:_1 "1"; _~1 rdf:_2 "2"; s p _~1`},
	{"a.rdf", inXML(`<rdf:Description rdf:about="x:s"><p rdf:parseType="Resource"><q rdf:parseType="Literal"><b>x<i/></b></q></p>` +
		`<r rdf:parseType="Collection"><rdf:Description rdf:about="x:o"/></r></rdf:Description>`),
		`_~1 q "<b>x<i/></b>"rdf:XMLLiteral; s p _~1; _~2 rdf:first o; _~2 rdf:rest rdf:nil; s r _~2`},
	{"a.rdf", inXML(`<rdf:Description rdf:about="x:s"><p rdf:ID="t">v</p></rdf:Description>`),
		`s p "v"; /a.rdf#t rdf:type rdf:Statement; /a.rdf#t rdf:subject s; /a.rdf#t rdf:predicate p; /a.rdf#t rdf:object "v"`},
	{"a.owl", `<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE rdf:RDF SYSTEM "absent.dtd" [<!-- <!ENTITY a "no"> --><!ENTITY a "x:"><!ENTITY b '&a;&#115;'>]>` +
		inXML(`<C rdf:about="&b;"/>`), "s rdf:type C"},
}

func TestSyntaxes(t *testing.T) {
	for _, c := range sound {
		if got := statementsOf(parse(t, c.name, c.text)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

var broken = []struct{ name, text, want string }{
	{"a.ttl", inTurtle + ":s :p :o\n", `2:9: expected ".", ";" or ",", but the document ends`},
	{"a.ttl", inTurtle + ":é :p g:o .", `2:7: the prefix "g" is not declared`},
	{"a.ttl", inTurtle + ":s :p 'a\n' .", "2:7: this string has no closing '"},
	{"a.ttl", inTurtle + `:s :p "C:\dir" .`, `2:10: \d is not an escape`},
	{"a.ttl", inTurtle + `:s :p "\uD800" .`, `2:8: \uD800 is not an escape`},
	{"a.ttl", inTurtle + ":s :p <a b> .", "2:9: an IRI cannot hold ' '; write %20"},
	{"a.ttl", inTurtle + "'s' :p :o .", "2:1: expected a subject"},
	{"a.ttl", inTurtle + "[] .", "2:4: expected a property"},
	{"a.ttl", inTurtle + ":s :p ( 1", "2:10: expected a value"},
	{"a.ttl", inTurtle + ":s :p 'a'@ .", "2:10: expected a language"},
	{"a.ttl", "# caf\xe9", "1:6: this is not UTF-8"},
	{"a.nt", "<s> <x:p> <x:o> .", "1:1: N-Triples has only absolute IRIs"},
	{"a.nt", "<x:s> <x:p> 1 .", "1:13: expected a value"},
	{"a.nt", "<x:s> <x:p> <x:o> . <x:s> <x:p> <x:o> .", "1:21: N-Triples has each statement on a line"},
	{"a.rdf", "", "1:1: expected an rdf:RDF element"},
	{"a.rdf", "<html/>", "1:1: <html> has no namespace"},
	{"a.rdf", inXML("<C>\n</D>"), "3:4: this is not well-formed XML"},
	{"a.rdf", rdfStart + "<C>", "2:3: this is not well-formed XML"},
	{"a.rdf", inXML(" <g:C/>"), `2:2: the prefix "g" is not declared`},
	{"a.rdf", inXML("<C> loose </C>"), `2:5: expected an element, but found the text "loose"`},
	{"a.rdf", inXML(`<C rdf:resource="a"/>`), "2:1: <C> cannot have rdf:resource"},
	{"a.rdf", inXML(`<C rdf:about="a" rdf:ID="b"/>`), "2:1: <C> can have only one of"},
	{"a.rdf", inXML(`<C rdf:ID="a"/><C rdf:ID="a"/>`), `2:16: the rdf:ID "a" is given twice`},
	{"a.rdf", inXML(`<C rdf:ID="1"/>`), "2:1: rdf:ID must be an XML name"},
	{"a.rdf", inXML(`<C><p><D/><D/></p></C>`), "2:11: the property <p> holds one resource"},
	{"a.rdf", inXML(`<C><p rdf:resource="a">b</p></C>`), "2:4: the attributes of <p> do not go with its content"},
	{"a.rdf", inXML(`<rdf:li/>`), "2:1: rdf:li cannot be a class"},
	{"a.rdf", inXML("") + "<rdf:RDF xmlns:rdf='x:'/>", "2:11: a document has one outermost element"},
	{"a.rdf", `<!DOCTYPE a [<!ENTITY e SYSTEM "beside.txt">]>` + inXML("<C><p>&e;</p></C>"), `1:14: the entity "e" is external`},
	{"a.rdf", `<!DOCTYPE a [<!ENTITY % e "x">]>` + inXML(""), `1:14: the entity "e" is external, a parameter`},
	{"a.rdf", `<!DOCTYPE a [<!ENTITY e "&e;">]>` + inXML(""), "1:14: this entity uses &e;, which must be declared before it"},
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	for _, c := range broken {
		if _, err := Parse(c.name, "d", c.text); err == nil || !strings.HasPrefix(err.Error(), c.name+":"+c.want) {
			t.Errorf("%s\n got %v\nwant %s", c.text, err, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	long, doubling := strings.Repeat("a", 4000), `<!ENTITY e0 "aa">`
	for i := range 30 {
		doubling += fmt.Sprintf(`<!ENTITY e%d "&e%d;&e%[2]d;">`, i+1, i)
	}
	for _, c := range []struct{ name, text, want string }{
		{"size.ttl", strings.Repeat(" ", MaxSize+1), "4 MiB"},
		{"statements.ttl", inTurtle + ":s :p " + strings.Repeat(":,", maxStatements) + ": .", "500000 statements"},
		{"depth.ttl", inTurtle + ":s :p " + strings.Repeat("([:p ", 1000), "64 levels"},
		{"depth.rdf", inXML(strings.Repeat("<C><p>", 1000)), "64 levels"},
		{"name.ttl", "<" + long + long + "> a <b> .", "4096 bytes"},
		{"prefixes.ttl", "@prefix : <x:" + long + "> . :s :p " + strings.Repeat(":,", 100_000) + ": .", "128 MiB"},
		{"containers.ttl", inTurtle + ":l rdf:_1 '" + long + "' . :s :p " + strings.Repeat(":l,", 100_000) + ": .", "128 MiB"},
		{"doubling.rdf", "<!DOCTYPE a [" + doubling + "]>" + inXML(""), "4096 bytes"},
		{"entities.rdf", `<!DOCTYPE a [<!ENTITY e "` + long + `">]>` + inXML("<C><p>"+strings.Repeat("&e;", 100_000)+"</p></C>"), "128 MiB"},
	} {
		_, err := Parse(c.name, "d", c.text)
		if fault, ok := errors.AsType[*Error](err); !ok || !fault.TooLarge || !strings.Contains(fault.Message, c.want) {
			t.Errorf("%s: got %v, want the limit of %s", c.name, err, c.want)
		}
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	const declaration = `<?xml version="1.0" encoding="windows-1252"?>`
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune("# é")) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for file, want := range map[string]string{"\uFEFF# é": "# é", string(wide): "# é", declaration + "\xe9\x80": declaration + "é€"} {
		if got, err := Text("a", []byte(file)); got != want || err != nil {
			t.Errorf("%q: got %q and %v, want %q", file, got, err, want)
		}
	}
	if _, err := Text("a", []byte("\n# \xe9")); err == nil || !strings.HasPrefix(err.Error(), "a:2:3: this is not UTF-8") {
		t.Errorf("an unmarked encoding gives %v", err)
	}
}

// The examples of RFC 3986, section 5.4.
func TestRelativeIRIs(t *testing.T) {
	for reference, want := range map[string]string{
		"g": "/b/c/g", "./g": "/b/c/g", "g/": "/b/c/g/", "/g": "/g", "?y": "/b/c/d;p?y", "#s": "/b/c/d;p?q#s", "": "/b/c/d;p?q",
		".": "/b/c/", "..": "/b/", "../..": "/", "../../../g": "/g", "/./g": "/g", "g.": "/b/c/g.", "g/../h": "/b/c/h", "g?y/../x": "/b/c/g?y/../x",
	} {
		if got := resolve("http://a/b/c/d;p?q", reference); got != "http://a"+want {
			t.Errorf("%q: got %s, want http://a%s", reference, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range slices.Concat(sound, broken) {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.ttl", "a.nt", "a.rdf"} {
			d, err := Parse(name, "d", text)
			if fault, placed := errors.AsType[*Error](err); err != nil {
				if !placed || fault.Line > 1+strings.Count(text, "\n") {
					t.Fatalf("%s: an error outside the text: %v", name, err)
				}
				continue
			}
			_ = SchemaOf(d.Resources).Check(d) // either answer will do
			if name == "a.nt" && statementsOf(d) != statementsOf(parse(t, "a.ttl", text)) {
				t.Fatal("N-Triples means something else as Turtle")
			}
		}
	})
}
