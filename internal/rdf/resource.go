package rdf

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// AnyClass is RDF Schema's class of all resources.
const AnyClass = "Resource"

// Resource is all that is said about one subject, with classes and properties by their local names.
// It never changes once it is shared.
type Resource struct {
	ID         string     `cbor:"1,keyasint"`
	Classes    []string   `cbor:"2,keyasint,omitempty"` // as stated
	Properties []Property `cbor:"3,keyasint,omitempty"` // by name
	// Kinds are its classes and all above them, in order. A Graph fills them in.
	Kinds []string `cbor:"-"`
}

// Property has the elements of a container or collection as its own values.
type Property struct {
	Name   string  `cbor:"1,keyasint"`
	Values []Value `cbor:"2,keyasint,omitempty"`
	List   bool    `cbor:"3,keyasint,omitempty"` // it was a container, even if it has one value
}

// Value is a literal's text or an IRI.
type Value struct {
	Text string `cbor:"1,keyasint,omitempty"`
	Bare bool   `cbor:"2,keyasint,omitempty"` // its datatype makes it a number or a boolean, and it reads as JSON
}

// Values returns those of a property.
func (r *Resource) Values(property string) []Value {
	if i, found := slices.BinarySearchFunc(r.Properties, property, func(p Property, name string) int { return strings.Compare(p.Name, name) }); found {
		return r.Properties[i].Values
	}
	return nil
}

// Is tells whether a resource of a Graph belongs to a class.
func (r *Resource) Is(class string) bool {
	_, found := slices.BinarySearch(r.Kinds, class)
	return found
}

// Equal tells whether two resources, of which either may be nil, say the same.
func (r *Resource) Equal(other *Resource) bool {
	if r == nil || other == nil {
		return r == other
	}
	return r.ID == other.ID && slices.Equal(r.Classes, other.Classes) && slices.Equal(r.Kinds, other.Kinds) &&
		slices.EqualFunc(r.Properties, other.Properties, func(a, b Property) bool {
			return a.Name == b.Name && a.List == b.List && slices.Equal(a.Values, b.Values)
		})
}

// JSON returns a property's one value, or a list.
func (p Property) JSON() json.RawMessage {
	values := make([]any, len(p.Values))
	for i, v := range p.Values {
		if values[i] = v.Text; v.Bare && json.Valid([]byte(v.Text)) {
			values[i] = json.RawMessage(v.Text)
		}
	}
	var shown any = values
	if len(values) == 1 && !p.List {
		shown = values[0]
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(shown) // strings and valid JSON cannot fail
	return bytes.TrimSpace(text.Bytes())
}

// Merge returns what several descriptions of one resource say together. Their properties may repeat,
// and be in any order.
func Merge(parts ...*Resource) *Resource {
	merged := &Resource{ID: parts[0].ID}
	var properties []Property
	for _, part := range parts {
		merged.Classes, properties = append(merged.Classes, part.Classes...), append(properties, part.Properties...)
	}
	slices.SortStableFunc(properties, func(a, b Property) int { return strings.Compare(a.Name, b.Name) })
	for _, p := range properties {
		if n := len(merged.Properties); n == 0 || merged.Properties[n-1].Name != p.Name {
			merged.Properties = append(merged.Properties, Property{Name: p.Name})
		}
		last := &merged.Properties[len(merged.Properties)-1]
		last.Values, last.List = append(last.Values, p.Values...), last.List || p.List
	}
	merged.Classes = distinct(merged.Classes)
	for i, p := range merged.Properties {
		if !p.List {
			merged.Properties[i].Values = distinct(p.Values)
		}
	}
	return merged
}

func distinct[T comparable](all []T) []T {
	if len(all) < 2 {
		return all
	}
	seen := make(map[T]bool, len(all))
	return slices.DeleteFunc(all, func(item T) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}

// description is a subject's statements, with those about a container replaced by one for each element.
type description struct {
	classes []string
	claims  []claim
}

type claim struct {
	statement
	elements []term
	listed   bool
}

// elementCost counts against the limit for each use of an element, since many may refer to one container.
const elementCost = 32

// describe groups the statements by subject. It leaves out the blank nodes that only hold a list together.
func (b *builder) describe() {
	about := map[string][]statement{}
	for _, s := range b.statements {
		about[s.subject] = append(about[s.subject], s)
	}
	descriptions, lists, dissolved := map[string]*description{}, map[string][]term{}, map[string]bool{}
	for _, s := range b.statements {
		if descriptions[s.subject] == nil {
			descriptions[s.subject] = &description{}
		}
		own := descriptions[s.subject]
		if s.predicate == nsRDF+"type" && !s.object.literal {
			if !s.object.blank() {
				own.classes = append(own.classes, localName(s.object.text))
			}
			continue
		}
		c := claim{statement: s, elements: []term{s.object}}
		if !s.object.literal && s.predicate != nsRDF+"rest" {
			elements, known := lists[s.object.text]
			if !known {
				elements = b.elementsOf(s.object, about, dissolved)
				lists[s.object.text] = elements
			}
			if elements != nil {
				c.elements, c.listed = elements, true
			}
			for _, element := range elements {
				b.spend(s.at, elementCost+len(element.text))
			}
		}
		own.claims = append(own.claims, c)
	}
	maps.DeleteFunc(descriptions, func(subject string, _ *description) bool { return dissolved[subject] && iri(subject).blank() })
	b.descriptions = descriptions
}

// elementsOf returns nil for a node that is neither a container nor a collection.
func (b *builder) elementsOf(node term, about map[string][]statement, dissolved map[string]bool) []term {
	type member struct {
		place int
		term
	}
	var members []member
	listed := node.text == nsRDF+"nil"
	for cell, seen := node.text, map[string]bool{}; cell != "" && !seen[cell]; {
		here := cell
		cell = ""
		for _, s := range about[here] {
			b.spend(s.at, 1) // lists may share their tails
			switch local, ours := strings.CutPrefix(s.predicate, nsRDF); {
			case !ours:
				continue
			case local == "first":
				members = append(members, member{0, s.object})
			case local == "rest":
				cell = s.object.text
			case strings.HasPrefix(local, "_"):
				place, _ := strconv.Atoi(local[1:])
				members = append(members, member{place, s.object})
			case local != "type" || s.object.text != nsRDF+"Bag" && s.object.text != nsRDF+"Seq" && s.object.text != nsRDF+"Alt":
				continue
			}
			listed, seen[here], dissolved[here] = true, true, true
		}
	}
	if !listed {
		return nil
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(a.place, b.place) })
	elements := make([]term, len(members))
	for i, m := range members {
		elements[i] = m.term
	}
	return elements
}

func (d *Document) collect() {
	for _, id := range slices.Sorted(maps.Keys(d.descriptions)) {
		r := &Resource{ID: id, Classes: d.descriptions[id].classes}
		for _, c := range d.descriptions[id].claims {
			p := Property{Name: localName(c.predicate), List: c.listed}
			for _, element := range c.elements {
				p.Values = append(p.Values, valueOf(element))
			}
			r.Properties = append(r.Properties, p)
		}
		d.Resources = append(d.Resources, Merge(r))
	}
}

func valueOf(t term) Value {
	datatype, standard := strings.CutPrefix(t.datatype, nsXSD)
	if trimmed := strings.TrimSpace(t.text); standard && datatypes[datatype].bare && datatypes[datatype].admits(trimmed) {
		return Value{Text: trimmed, Bare: json.Valid([]byte(trimmed))}
	}
	return Value{Text: t.text}
}
