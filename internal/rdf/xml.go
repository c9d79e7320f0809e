package rdf

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

const nsXML = "http://www.w3.org/XML/1998/namespace"

// syntaxNames are those of the RDF namespace that name neither a class nor a property.
var syntaxNames = []string{"RDF", "ID", "about", "parseType", "resource", "nodeID", "datatype", "aboutEach", "aboutEachPrefix", "bagID"}

// rdfXML reads RDF 1.1 XML Syntax.
type rdfXML struct {
	*builder
	decoder *xml.Decoder
	at      int // where the last token began
	ids     map[string]bool
}

// element is a start tag, with its attributes sorted out.
type element struct {
	name           string
	at             int
	base, language string
	syntax         map[string]string // by the names in syntaxNames
	properties     [][2]string
}

func readXML(b *builder, base string) {
	x := &rdfXML{builder: b, decoder: xml.NewDecoder(strings.NewReader(b.text)), ids: map[string]bool{}}
	x.decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil } // Text has decoded it
	document := &element{base: base}
	root := x.child(document)
	switch {
	case root == nil:
		x.fail(len(x.text), "expected an rdf:RDF element, but the document ends")
	case root.name == nsRDF+"RDF":
		for e := x.child(root); e != nil; e = x.child(root) {
			x.node(e)
		}
	default:
		x.node(root)
	}
	if extra := x.child(document); extra != nil {
		x.fail(extra.at, "a document has one outermost element; put them all inside rdf:RDF")
	}
}

// token returns nil at the end of the document.
func (x *rdfXML) token() xml.Token {
	x.at = int(x.decoder.InputOffset())
	token, err := x.decoder.Token()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		x.fail(max(int(x.decoder.InputOffset())-1, 0), "this is not well-formed XML: %.200s", syntax.Msg)
	} else if err != nil && !errors.Is(err, io.EOF) {
		x.fail(x.at, "%.200s", err.Error())
	}
	return token
}

// content returns the text up to the parent's next element, and that element, or nil at the parent's end.
func (x *rdfXML) content(parent *element) (string, *element) {
	var text strings.Builder
	for {
		switch token := x.token().(type) {
		case xml.CharData:
			text.Write(token)
		case xml.Directive:
			if parent.name != "" || x.decoder.Entity != nil {
				x.fail(x.at, "a document has one DOCTYPE, before its first element")
			}
			x.decoder.Entity = x.entities(x.at, int(x.decoder.InputOffset()))
		case xml.StartElement:
			return text.String(), x.element(token, parent)
		case xml.EndElement, nil:
			return text.String(), nil
		}
	}
}

func (x *rdfXML) child(parent *element) *element {
	at := int(x.decoder.InputOffset())
	text, e := x.content(parent)
	x.refuseText(at, text)
	return e
}

func (x *rdfXML) refuseText(at int, text string) {
	if text = strings.TrimSpace(text); text != "" {
		x.fail(len(x.text)-len(strings.TrimLeft(x.text[at:], " \t\n")),
			"expected an element, but found the text %.40q; text belongs in a property that holds nothing else", text)
	}
}

func (x *rdfXML) element(tag xml.StartElement, parent *element) *element {
	e := &element{at: x.at, base: parent.base, language: parent.language, syntax: map[string]string{}}
	// The first RDF specification let names go without a namespace, and such documents are still about.
	own := tag.Name.Space
	if own == "" && parent.name == "" {
		x.fail(e.at, `<%.40s> has no namespace, so this is not RDF/XML; begin with <rdf:RDF xmlns:rdf=%q>`, tag.Name.Local, nsRDF)
	} else if own == "" || own == nsRDF {
		own = baseIRI + "terms#"
	}
	expand := func(name xml.Name) string {
		if name.Space == "" {
			name.Space = own
		} else if !absolute(name.Space) {
			x.fail(e.at, `the prefix %.40q is not declared; add an attribute such as xmlns:%.40s="http://example.org/terms#"`, name.Space, name.Space)
		}
		return x.name(e.at, name.Space+name.Local)
	}
	e.name = expand(tag.Name)
	seen := map[xml.Name]bool{}
	for _, a := range tag.Attr {
		if seen[a.Name] {
			x.fail(e.at, "the attribute %.40q is given twice", a.Name.Local)
		}
		seen[a.Name] = true
		if a.Name.Space == "" && slices.Contains([]string{"ID", "about", "resource", "parseType", "type"}, a.Name.Local) {
			a.Name.Space = nsRDF
		}
		switch space, local := a.Name.Space, a.Name.Local; {
		case space == nsXML && local == "base":
			e.base = x.resolve(e, a.Value)
		case space == nsXML && local == "lang":
			e.language = a.Value
		case space == nsXML || space == "xmlns" || space == "" && strings.HasPrefix(strings.ToLower(local), "xml"):
		case space == nsRDF && (slices.Contains(syntaxNames, local) || local == "li" || local == "Description"):
			e.syntax[local] = a.Value
		default:
			e.properties = append(e.properties, [2]string{expand(a.Name), a.Value})
		}
	}
	return e
}

func (x *rdfXML) resolve(e *element, reference string) string {
	return x.name(e.at, resolve(e.base, x.name(e.at, reference)))
}

// permit refuses the attributes of the syntax that are not named, and more than one of those that are.
func (x *rdfXML) permit(e *element, names ...string) {
	given := 0
	for _, name := range append(slices.Clip(syntaxNames), "li", "Description") {
		if _, has := e.syntax[name]; has && !slices.Contains(names, name) {
			x.fail(e.at, "<%.40s> cannot have rdf:%s here; a resource is named by rdf:about, and a property refers to one by rdf:resource", localName(e.name), name)
		} else if has {
			given++
		}
	}
	if given > 1 {
		x.fail(e.at, "<%.40s> can have only one of rdf:%s", localName(e.name), strings.Join(names, ", rdf:"))
	}
}

func (x *rdfXML) checkName(e *element, role, alsoBarred string) {
	if local, ours := strings.CutPrefix(e.name, nsRDF); ours && (local == alsoBarred || slices.Contains(syntaxNames, local)) {
		x.fail(e.at, "rdf:%s cannot be a %s", local, role)
	}
}

func (x *rdfXML) label(e *element, attribute string) string {
	label := e.syntax[attribute]
	for i, r := range label {
		if !isNameStart(r) && r != '_' && (i == 0 || r != '.' && !isNamePart(r)) {
			label = ""
		}
	}
	if label == "" {
		x.fail(e.at, "rdf:%s must be an XML name, which %.40q is not; rdf:about takes any IRI", attribute, e.syntax[attribute])
	}
	return label
}

// identify returns the resource that an element's attributes name, or else a new one.
func (x *rdfXML) identify(e *element, reference string) string {
	if written, has := e.syntax[reference]; has {
		return x.resolve(e, written)
	}
	if _, has := e.syntax["nodeID"]; has {
		return x.name(e.at, x.scope+x.label(e, "nodeID"))
	}
	return x.fresh()
}

// takeID returns the IRI of an element's rdf:ID, or "".
func (x *rdfXML) takeID(e *element) string {
	if _, has := e.syntax["ID"]; !has {
		return ""
	}
	id := x.resolve(e, "#"+x.label(e, "ID"))
	if x.ids[id] {
		x.fail(e.at, "the rdf:ID %.40q is given twice; to say more about that resource, use rdf:about", e.syntax["ID"])
	}
	x.ids[id] = true
	delete(e.syntax, "ID")
	return id
}

func (x *rdfXML) node(e *element) string {
	x.checkName(e, "class", "li")
	x.permit(e, "ID", "about", "nodeID")
	subject := x.takeID(e)
	if subject == "" {
		subject = x.identify(e, "about")
	}
	if e.name != nsRDF+"Description" {
		x.add(e.at, subject, nsRDF+"type", iri(e.name))
	}
	x.attributes(e, subject)
	x.properties(e, subject)
	return subject
}

func (x *rdfXML) attributes(e *element, subject string) {
	for _, p := range e.properties {
		if p[0] == nsRDF+"type" {
			x.add(e.at, subject, p[0], iri(x.resolve(e, p[1])))
		} else {
			x.add(e.at, subject, p[0], term{text: p[1], literal: true, language: e.language})
		}
	}
}

func (x *rdfXML) properties(parent *element, subject string) {
	defer x.descend(parent.at)()
	members := 0
	for e := x.child(parent); e != nil; e = x.child(parent) {
		x.checkName(e, "property", "Description")
		predicate := e.name
		if predicate == nsRDF+"li" {
			members++
			predicate = nsRDF + "_" + strconv.Itoa(members)
		}
		reified := x.takeID(e)
		object := x.object(e)
		x.add(e.at, subject, predicate, object)
		if reified != "" {
			x.add(e.at, reified, nsRDF+"type", iri(nsRDF+"Statement"))
			x.add(e.at, reified, nsRDF+"subject", iri(subject))
			x.add(e.at, reified, nsRDF+"predicate", iri(predicate))
			x.add(e.at, reified, nsRDF+"object", object)
		}
	}
}

// object reads a property's element to its end.
func (x *rdfXML) object(e *element) term {
	x.permit(e, "parseType", "resource", "nodeID", "datatype")
	parseType, parsed := e.syntax["parseType"]
	datatype, typed := e.syntax["datatype"]
	if (parsed || typed) && len(e.properties) > 0 {
		x.fail(e.at, "<%.40s> has rdf:parseType or rdf:datatype, so it cannot have properties as attributes", localName(e.name))
	}
	if parsed {
		return x.parsedObject(e, parseType)
	}
	at := int(x.decoder.InputOffset())
	text, inner := x.content(e)
	attributed := len(e.syntax)+len(e.properties) > 0
	switch {
	case attributed && (inner != nil || !typed && strings.TrimSpace(text) != ""):
		x.fail(e.at, "the attributes of <%.40s> do not go with its content; keep one or the other", localName(e.name))
	case inner != nil:
		x.refuseText(at, text)
		object := x.node(inner)
		if second := x.child(e); second != nil {
			x.fail(second.at, "the property <%.40s> holds one resource; repeat it, or put them in an rdf:Bag", localName(e.name))
		}
		return iri(object)
	case typed:
		return term{text: text, literal: true, datatype: x.resolve(e, datatype)}
	case !attributed:
		return term{text: text, literal: true, language: e.language}
	}
	object := x.identify(e, "resource")
	x.attributes(e, object)
	return iri(object)
}

func (x *rdfXML) parsedObject(e *element, parseType string) term {
	switch parseType {
	case "Resource":
		object := x.fresh()
		x.properties(e, object)
		return iri(object)
	case "Collection":
		var items []term
		for item := x.child(e); item != nil; item = x.child(e) {
			items = append(items, iri(x.node(item)))
		}
		return x.list(e.at, items)
	}
	start := int(x.decoder.InputOffset())
	for open := 1; open > 0; {
		switch x.token().(type) {
		case xml.StartElement:
			open++
		case xml.EndElement, nil:
			open--
		}
	}
	return term{text: x.text[start:x.at], literal: true, datatype: nsRDF + "XMLLiteral"}
}
