package rdf

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Hierarchy has the direct superclasses of each class that is declared.
type Hierarchy map[string][]string

// maxAbove bounds the superclasses of a class, since each instance is indexed under all of them.
const maxAbove = 256

// above returns a class and those above it, or as many as show that it is past the limit. Cycles make classes equal.
func (h Hierarchy) above(class string) []string {
	all := []string{class}
	if len(h[class]) == 0 {
		return all
	}
	seen := map[string]bool{class: true}
	for i := 0; i < len(all); i++ {
		for _, parent := range h[all[i]] {
			if len(all) > 1+maxAbove {
				return all
			} else if !seen[parent] {
				seen[parent], all = true, append(all, parent)
			}
		}
	}
	return all
}

// kinds returns some classes and all above them, in order.
func (h Hierarchy) kinds(classes []string) []string {
	all := []string{AnyClass}
	for _, class := range classes {
		all = append(all, h.above(class)...)
	}
	slices.Sort(all)
	return slices.Clip(slices.Compact(all))
}

// Check refuses one that is past the limit.
func (h Hierarchy) Check() error {
	for _, class := range slices.Sorted(maps.Keys(h)) {
		if len(h.above(class)) > 1+maxAbove {
			return fmt.Errorf("the class %.100s would be past the limit of %d superclasses; flatten the schema", class, maxAbove)
		}
	}
	return nil
}

// Schema is what RDF Schema statements declare, by local names.
type Schema struct {
	Classes    Hierarchy              `cbor:"1,keyasint,omitempty"`
	Properties map[string]Declaration `cbor:"2,keyasint,omitempty"`
}

// Declaration is that of a property. Any one of its domains and of its ranges will do.
type Declaration struct {
	Domains []string `cbor:"1,keyasint,omitempty"`
	Ranges  []string `cbor:"2,keyasint,omitempty"` // whole IRIs, which tell datatypes from classes
}

func (r *Resource) declaresClass() bool {
	return slices.Contains(r.Classes, "Class") || r.Values("subClassOf") != nil
}

// declaresProperty goes by IRIs too, since "domain" and "range" are common names for other things.
func (r *Resource) declaresProperty() bool {
	return slices.ContainsFunc(r.Classes, func(class string) bool {
		return class == "Property" || class == "ObjectProperty" || class == "DatatypeProperty"
	}) || len(r.Classes) == 0 && len(named(r.Values("domain")))+len(named(r.Values("range"))) > 0
}

// named returns the values that are IRIs.
func named(values []Value) (iris []string) {
	for _, v := range values {
		if absolute(v.Text) {
			iris = append(iris, v.Text)
		}
	}
	return iris
}

func localNames(values []Value) []string {
	names := named(values)
	for i, name := range names {
		names[i] = localName(name)
	}
	return names
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Declarations returns those of the resources that belong to a schema.
func Declarations(resources []*Resource) []*Resource {
	return slices.DeleteFunc(slices.Clone(resources), func(r *Resource) bool { return !r.declaresClass() && !r.declaresProperty() })
}

// SchemaOf returns what some resources declare.
func SchemaOf(resources []*Resource) Schema {
	s := Schema{Classes: Hierarchy{}, Properties: map[string]Declaration{}}
	for _, r := range resources {
		name := localName(r.ID)
		if r.declaresClass() {
			s.Classes[name] = union(s.Classes[name], localNames(r.Values("subClassOf")))
		}
		if r.declaresProperty() {
			d := s.Properties[name]
			s.Properties[name] = Declaration{union(d.Domains, localNames(r.Values("domain"))), union(d.Ranges, named(r.Values("range")))}
		}
	}
	return s
}

// Check returns the first statement of a document that goes against the schema, as an *Error.
//
// Only resources of classes that the schema knows are checked. If some property has one of those
// classes as its domain, the resource may have no properties but those that are declared for it.
func (s Schema) Check(d *Document) error {
	byDomain := map[string][]string{}
	for name, declared := range s.Properties {
		for _, domain := range declared.Domains {
			byDomain[domain] = append(byDomain[domain], name)
		}
	}
	delete(byDomain, AnyClass)
	at, fault := len(d.text)+1, ""
	for _, own := range d.descriptions {
		kinds := s.Classes.kinds(own.classes)
		closed := slices.ContainsFunc(kinds, func(kind string) bool { return byDomain[kind] != nil })
		if !closed && !slices.ContainsFunc(own.classes, func(class string) bool { _, known := s.Classes[class]; return known }) {
			continue
		}
		for _, c := range own.claims {
			if c.at >= at || strings.HasPrefix(c.predicate, nsRDF) || strings.HasPrefix(c.predicate, nsRDFS) || strings.HasPrefix(c.predicate, nsOWL) {
				continue
			}
			name := localName(c.predicate)
			declared, known := s.Properties[name]
			if closed && (!known || len(declared.Domains) > 0 && !overlap(declared.Domains, kinds)) {
				at, fault = c.at, undeclared(own.classes[0], name, kinds, byDomain)
			}
			for _, element := range c.elements {
				if c.at < at && len(declared.Ranges) > 0 && !slices.ContainsFunc(declared.Ranges, func(want string) bool { return s.admits(d, want, element) }) {
					at, fault = c.at, misfit(name, declared.Ranges, element)
				}
			}
		}
	}
	if fault == "" {
		return nil
	}
	return d.errorAt(at, "%s", fault)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// admits passes a reference to a resource whose class the document does not give.
func (s Schema) admits(d *Document, want string, value term) bool {
	switch datatype, standard := strings.CutPrefix(want, nsXSD); {
	case standard:
		return value.literal && datatypes[datatype].admits(value.text) || datatype == "anyURI"
	case slices.Contains([]string{nsRDFS + "Literal", nsRDF + "langString", nsRDF + "XMLLiteral", nsRDF + "HTML", nsRDF + "JSON"}, want):
		return value.literal
	case strings.HasPrefix(want, nsRDF) || strings.HasPrefix(want, nsRDFS) || strings.HasPrefix(want, nsOWL):
		return true // any resource, or a container, whose elements these are
	case value.literal:
		return false
	}
	target := d.descriptions[value.text]
	return target == nil || len(target.classes) == 0 || slices.Contains(s.Classes.kinds(target.classes), localName(want))
}

func undeclared(class, property string, kinds []string, byDomain map[string][]string) string {
	allowed := map[string]bool{}
	for _, kind := range kinds {
		for _, name := range byDomain[kind] {
			allowed[name] = true
		}
	}
	names := slices.Sorted(maps.Keys(allowed))
	const shown = 20
	if len(names) > shown {
		names = append(names[:shown], "…")
	}
	return "the schema of " + class + " has no property " + property + ", only " + strings.Join(names, ", ") +
		"; correct the name, or declare it with rdfs:domain"
}

func misfit(property string, ranges []string, value term) string {
	names := make([]string, len(ranges))
	for i, want := range ranges {
		names[i] = localName(want)
	}
	given := "the resource <%.200s>"
	if value.literal {
		given = "the literal %.40q"
	}
	return fmt.Sprintf("the schema gives %s the range %s, which "+given+" is not in", property, strings.Join(names, " or "), value.text)
}
