package rdf

import (
	"html"
	"regexp"
	"strings"
)

// maxEntity suits the usual purpose of an entity, which is to shorten a namespace.
const maxEntity = 4 << 10

var (
	entityDeclaration = regexp.MustCompile(`(?s)<!--.*?(?:-->|$)|<!ENTITY\s+(%\s+)?(\S+)\s+("[^"]*"|'[^']*')?`)
	entityReference   = regexp.MustCompile(`&[^\s&;<>]+;`)
)

// entities returns those that the DOCTYPE between two offsets declares. Only plain text is taken:
// nothing outside the document is ever read.
func (x *rdfXML) entities(start, stop int) map[string]string {
	declared := map[string]string{}
	for _, found := range entityDeclaration.FindAllStringSubmatchIndex(x.text[start:stop], -1) {
		if found[4] < 0 {
			continue // a comment
		}
		at, name := start+found[0], x.text[start+found[4]:start+found[5]]
		if found[2] >= 0 || found[6] < 0 || strings.Contains(x.text[start+found[6]:start+found[7]], "<") {
			x.fail(at, "the entity %.40q is external, a parameter or markup, and those are never expanded; write its content in place", name)
		}
		if _, again := declared[name]; !again {
			declared[name] = x.expand(at, x.text[start+found[6]+1:start+found[7]-1], declared)
		}
	}
	// The decoder would expand them all in one token, so their cost is counted ahead.
	for rest := x.text[stop:]; len(declared) > 0; {
		found := entityReference.FindStringIndex(rest)
		if found == nil {
			break
		}
		x.spend(len(x.text)-len(rest)+found[0], len(declared[rest[found[0]+1:found[1]-1]]))
		rest = rest[found[1]:]
	}
	return declared
}

func (x *rdfXML) expand(at int, value string, declared map[string]string) string {
	size := len(value)
	grow := func(bytes int) {
		if size += bytes; size > maxEntity {
			x.exceed(at, "this entity is past the limit of %d bytes; write its content in place", maxEntity)
		}
		x.spend(at, bytes)
	}
	grow(0)
	return entityReference.ReplaceAllStringFunc(value, func(reference string) string {
		text, known := declared[reference[1:len(reference)-1]]
		if !known {
			if text = html.UnescapeString(reference); text == reference {
				x.fail(at, "this entity uses %.40s, which must be declared before it", reference)
			}
		}
		grow(len(text))
		return text
	})
}
