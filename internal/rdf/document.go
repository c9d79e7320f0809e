// Package rdf reads RDF/XML, Turtle and N-Triples, turns statements into resources, and applies RDF
// Schema to them. It reads nothing but the text that it is given.
package rdf

import (
	"bytes"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of one document.
const (
	MaxSize       = 4 << 20
	maxStatements = 500_000
	maxExpanded   = 128 << 20 // bytes handled, with prefixes, entities and containers written out
	maxDepth      = 64
	maxIRI        = 4 << 10
)

// The namespaces of the W3C's vocabularies.
const (
	nsRDF  = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
	nsRDFS = "http://www.w3.org/2000/01/rdf-schema#"
	nsXSD  = "http://www.w3.org/2001/XMLSchema#"
	nsOWL  = "http://www.w3.org/2002/07/owl#"
)

// baseIRI is followed by a document's name, so that documents can refer to each other by relative IRIs.
const baseIRI = "osiris://catalog/"

// term is an IRI, a blank node (which begins with "_:") or a literal.
type term struct {
	text     string
	literal  bool
	datatype string
	language string
}

func iri(text string) term { return term{text: text} }

func (t term) blank() bool { return !t.literal && strings.HasPrefix(t.text, "_:") }

type statement struct {
	subject, predicate string
	object             term
	at                 int // offset in the text
}

// Document is a parsed one.
type Document struct {
	Name      string
	Resources []*Resource // by ID

	text         string
	statements   []statement
	descriptions map[string]*description
}

// Statements counts those that it makes.
func (d *Document) Statements() int { return len(d.statements) }

// Error is a fault at a place in a document. Columns count characters, from 1.
type Error struct {
	Document     string
	Line, Column int
	Message      string
	TooLarge     bool
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.Document, e.Line, e.Column, e.Message)
}

func (d *Document) errorAt(offset int, format string, args ...any) *Error {
	before := d.text[:min(offset, len(d.text))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{
		Document: d.Name, Line: 1 + strings.Count(before, "\n"), Column: 1 + utf8.RuneCountInString(line),
		Message: fmt.Sprintf(format, args...),
	}
}

var declaredEncoding = regexp.MustCompile(`^<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// Text returns a file as UTF-8, going by its byte-order mark or its XML declaration.
func Text(name string, file []byte) (string, error) {
	var fallback transform.Transformer = transform.Nop
	if declared := declaredEncoding.FindSubmatch(file); declared != nil && !bytes.HasPrefix(bytes.ToLower(declared[1]), []byte("utf")) {
		encoding, err := htmlindex.Get(string(declared[1]))
		if err != nil {
			return "", (&Document{Name: name}).errorAt(0, "the encoding %.40q is unknown; save the file as UTF-8", declared[1])
		}
		fallback = encoding.NewDecoder()
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(fallback), file)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(text), (&Document{Name: name, text: string(text)}).checkText()
}

func (d *Document) checkText() error {
	for at, r := range d.text {
		if r == utf8.RuneError && !strings.HasPrefix(d.text[at:], string(utf8.RuneError)) {
			return d.errorAt(at, "this is not UTF-8; save the file as UTF-8")
		}
	}
	return nil
}

var looksLikeXML = regexp.MustCompile(`^\s*<([?!]|[\w.:-]+\s)`)

// Parse reads a document in the syntax that the end of its name, or else its beginning, shows. Scope
// keeps its blank nodes apart from those of other documents. Errors are *Error.
func Parse(name, scope, text string) (_ *Document, err error) {
	d := &Document{Name: name}
	if len(text) > MaxSize {
		fault := d.errorAt(0, "the document is past the limit of %d MiB; split it", MaxSize>>20)
		fault.TooLarge = true
		return nil, fault
	}
	d.text = strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\r\n", "\n")
	if err := d.checkText(); err != nil {
		return nil, err
	}
	defer func() {
		if cause := recover(); cause != nil {
			fault, ours := cause.(*Error)
			if !ours {
				panic(cause)
			}
			err = fault
		}
	}()
	b, base := &builder{Document: d, scope: "_:" + scope + "/"}, baseIRI+url.PathEscape(name)
	switch extension := strings.ToLower(path.Ext(name)); {
	case extension == ".nt":
		(&turtle{builder: b}).nTriples()
	case extension == ".ttl", !looksLikeXML.MatchString(d.text) && extension != ".rdf" && extension != ".xml":
		(&turtle{builder: b, base: base, prefixes: map[string]string{}}).document()
	default:
		readXML(b, base)
	}
	b.describe()
	d.collect()
	return d, nil
}

// builder collects statements within the limits. A fault unwinds the parser as a panic, which Parse recovers.
type builder struct {
	*Document
	scope                   string
	blanks, depth, expanded int
}

func (b *builder) fail(at int, format string, args ...any) { panic(b.errorAt(at, format, args...)) }

func (b *builder) exceed(at int, format string, args ...any) {
	fault := b.errorAt(at, format, args...)
	fault.TooLarge = true
	panic(fault)
}

func (b *builder) spend(at, bytes int) {
	if b.expanded += bytes; b.expanded > maxExpanded {
		b.exceed(at, "with its prefixes, entities and containers written out, the document is past the limit of %d MiB; split it", maxExpanded>>20)
	}
}

func (b *builder) add(at int, subject, predicate string, object term) {
	if len(b.statements) == maxStatements {
		b.exceed(at, "the document is past the limit of %d statements; split it", maxStatements)
	}
	b.spend(at, len(subject)+len(predicate)+len(object.text)+len(object.datatype))
	b.statements = append(b.statements, statement{subject, predicate, object, at})
}

// list adds the cells of a collection, and returns the first.
func (b *builder) list(at int, items []term) term {
	rest := iri(nsRDF + "nil")
	for i := len(items) - 1; i >= 0; i-- {
		cell := b.fresh()
		b.add(at, cell, nsRDF+"first", items[i])
		b.add(at, cell, nsRDF+"rest", rest)
		rest = iri(cell)
	}
	return rest
}

// fresh names a blank node as no label can.
func (b *builder) fresh() string {
	b.blanks++
	return b.scope + "~" + strconv.Itoa(b.blanks)
}

func (b *builder) descend(at int) (ascend func()) {
	if b.depth++; b.depth > maxDepth {
		b.exceed(at, "this is nested past the limit of %d levels; give the inner resource a name", maxDepth)
	}
	return func() { b.depth-- }
}

// name checks the length of an IRI or label, and counts it, since it may be built and never stated.
func (b *builder) name(at int, text string) string {
	if len(text) > maxIRI {
		b.exceed(at, "this name is past the limit of %d bytes", maxIRI)
	}
	b.spend(at, len(text))
	return text
}
