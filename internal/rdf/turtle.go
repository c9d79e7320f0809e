package rdf

import "strings"

// turtle reads Turtle 1.1, and N-Triples, which has its tokens.
type turtle struct {
	*builder
	at       int
	base     string            // empty in N-Triples
	prefixes map[string]string // nil in N-Triples
}

func (t *turtle) document() {
	for t.next() != end {
		switch {
		case t.directive("@prefix"):
			t.prefix()
			t.expect('.', `"." after @prefix`)
		case t.directive("@base"):
			t.base = t.iriRef()
			t.expect('.', `"." after @base`)
		case t.keyword("PREFIX", strings.EqualFold):
			t.prefix()
		case t.keyword("BASE", strings.EqualFold):
			t.base = t.iriRef()
		default:
			t.triples()
			t.expect('.', `".", ";" or ","`)
		}
	}
}

func (t *turtle) prefix() {
	t.next()
	name := t.word(isNameStart)
	if t.peek() != ':' {
		t.unexpected(`a prefix and ":"`)
	}
	t.at++
	t.prefixes[name] = t.iriRef()
}

func (t *turtle) triples() {
	switch t.next() {
	case '[':
		if subject, described := t.brackets(); !described || t.next() != '.' {
			t.predicates(subject)
		}
	case '(':
		t.predicates(t.collection().text)
	case '_':
		t.predicates(t.blankLabel())
	default:
		t.predicates(t.iri("a subject or @prefix"))
	}
}

func (t *turtle) predicates(subject string) {
	for {
		t.next()
		at, predicate := t.at, nsRDF+"type"
		if !t.keyword("a", exactly) {
			predicate = t.iri("a property")
		}
		for t.add(at, subject, predicate, t.object()); t.take(','); {
			t.next()
			at = t.at
			t.add(at, subject, predicate, t.object())
		}
		if t.next() != ';' {
			return
		}
		for t.take(';') {
		}
		if next := t.next(); next == '.' || next == ']' || next == end {
			return
		}
	}
}

func (t *turtle) object() term {
	switch next := t.next(); {
	case next == '[':
		node, _ := t.brackets()
		return iri(node)
	case next == '(':
		return t.collection()
	case next == '_':
		return iri(t.blankLabel())
	case next == '"' || next == '\'':
		return t.literal()
	case strings.ContainsRune("+-.0123456789", next):
		return t.number()
	}
	for _, truth := range []string{"true", "false"} {
		if t.keyword(truth, exactly) {
			return term{text: truth, literal: true, datatype: nsXSD + "boolean"}
		}
	}
	return iri(t.iri("a value"))
}

func (t *turtle) brackets() (node string, described bool) {
	defer t.descend(t.at)()
	t.at++
	if node = t.fresh(); t.take(']') {
		return node, false
	}
	t.predicates(node)
	t.expect(']', `"]", ";" or ","`)
	return node, true
}

func (t *turtle) collection() term {
	at := t.at
	defer t.descend(at)()
	t.at++
	var items []term
	for !t.take(')') {
		if items = append(items, t.object()); len(items) > maxStatements {
			break // list refuses it
		}
	}
	return t.list(at, items)
}

func (t *turtle) literal() term {
	value := term{text: t.quoted(), literal: true}
	if t.next() == '@' {
		value.language = t.language()
	} else if strings.HasPrefix(t.text[t.at:], "^^") {
		t.at += 2
		value.datatype = t.iri("a datatype")
	}
	return value
}

func (t *turtle) iri(what string) string {
	if t.next() == '<' {
		return t.iriRef()
	}
	at := t.at
	prefix := t.word(isNameStart)
	if t.peek() != ':' || t.prefixes == nil {
		t.at = at
		t.unexpected(what)
	}
	t.at++
	namespace, declared := t.prefixes[prefix]
	if !declared {
		t.fail(at, "the prefix %.40q is not declared; add a line such as: @prefix %.40s: <http://example.org/terms#> .", prefix, prefix)
	}
	return t.name(at, namespace+t.local())
}

func (t *turtle) nTriples() {
	node := func(what string) string {
		if t.next() == '_' {
			return t.blankLabel()
		}
		return t.iri(what + " in <…>")
	}
	for ended := -1; t.next() != end; ended = t.at {
		at := t.at
		subject, predicate := node("a subject"), t.iri("a property in <…>")
		if t.next() == '"' && !strings.HasPrefix(t.text[t.at:], `"""`) {
			t.add(at, subject, predicate, t.literal())
		} else {
			t.add(at, subject, predicate, iri(node(`a value in "…" or`)))
		}
		t.expect('.', `"."`)
		if strings.ContainsAny(t.text[at:t.at], "\n\r") || ended >= 0 && !strings.ContainsAny(t.text[ended:at], "\n\r") {
			t.fail(at, "N-Triples has each statement on a line of its own; if this is Turtle, end the name with .ttl")
		}
	}
}
