package rdf

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Source is what one document, or one copy from elsewhere, gives a Graph.
type Source struct {
	Resources []*Resource
	// Edition is set on copies, which are whole: of those of one resource, only the latest counts.
	Edition uint64
	Classes Hierarchy // beside what the resources declare
}

// Graph has the resources of many sources, merged, with their subclasses worked out.
// It is not safe for concurrent use, but the resources that it returns never change.
type Graph struct {
	sources   map[string]Source
	declaring map[string][]*Resource // by source
	parts     map[string][]part      // by resource, in the order of their sources
	stale     map[string]bool
	reclassed bool

	classes   Hierarchy
	resources map[string]*Resource
	instances map[string]map[*Resource]bool
}

type part struct {
	source  string
	edition uint64
	*Resource
}

// NewGraph returns an empty one.
func NewGraph() *Graph {
	return &Graph{
		sources: map[string]Source{}, declaring: map[string][]*Resource{}, parts: map[string][]part{}, stale: map[string]bool{},
		resources: map[string]*Resource{}, instances: map[string]map[*Resource]bool{},
	}
}

// Set replaces a source, or with the zero value removes it. Readers see the change after Settle.
func (g *Graph) Set(name string, source Source) {
	find := func(id string) (int, bool) {
		return slices.BinarySearchFunc(g.parts[id], name, func(p part, name string) int { return strings.Compare(p.source, name) })
	}
	for _, r := range g.sources[name].Resources {
		if i, found := find(r.ID); found {
			g.parts[r.ID], g.stale[r.ID] = slices.Delete(g.parts[r.ID], i, i+1), true
		}
	}
	for _, r := range source.Resources {
		if i, found := find(r.ID); !found {
			g.parts[r.ID], g.stale[r.ID] = slices.Insert(g.parts[r.ID], i, part{name, source.Edition, r}), true
		}
	}
	_, declared := g.declaring[name]
	delete(g.declaring, name)
	if declarations := Declarations(source.Resources); len(declarations)+len(source.Classes) > 0 {
		g.declaring[name], declared = declarations, true
	}
	g.reclassed = g.reclassed || declared
	if g.sources[name] = source; len(source.Resources)+len(source.Classes) == 0 {
		delete(g.sources, name)
	}
}

// Settle applies what was Set, and tells of each resource that differs: nil for one that is gone.
// It reports whether the hierarchy has changed.
func (g *Graph) Settle(changed func(id string, now *Resource)) (reclassed bool) {
	if g.reclassed {
		classes := SchemaOf(g.Declarations(nil)).Classes
		for name := range g.declaring {
			for class, parents := range g.sources[name].Classes {
				classes[class] = union(classes[class], parents)
			}
		}
		maps.DeleteFunc(classes, func(_ string, parents []string) bool { return len(parents) == 0 })
		if reclassed = !maps.EqualFunc(classes, g.classes, slices.Equal); reclassed {
			for id := range g.resources {
				g.stale[id] = true
			}
		}
		g.classes, g.reclassed = classes, false
	}
	for id := range g.stale {
		if now := g.merge(id); !now.Equal(g.resources[id]) {
			g.replace(id, now)
			changed(id, now)
		}
	}
	g.stale = map[string]bool{}
	return reclassed
}

func (g *Graph) merge(id string) *Resource {
	var latest part
	var parts []*Resource
	for _, p := range g.parts[id] {
		if p.edition == 0 {
			parts = append(parts, p.Resource)
		} else if p.edition > latest.edition {
			latest = p
		}
	}
	if latest.Resource != nil {
		parts = slices.Insert(parts, 0, latest.Resource)
	}
	var merged Resource
	switch len(parts) {
	case 0:
		delete(g.parts, id)
		return nil
	case 1:
		merged = *parts[0]
	default:
		merged = *Merge(parts...)
	}
	merged.Kinds = g.classes.kinds(merged.Classes)
	return &merged
}

func (g *Graph) replace(id string, now *Resource) {
	if before := g.resources[id]; before != nil {
		delete(g.resources, id)
		for _, kind := range before.Kinds {
			if delete(g.instances[kind], before); len(g.instances[kind]) == 0 {
				delete(g.instances, kind)
			}
		}
	}
	if now == nil {
		return
	}
	g.resources[id] = now
	for _, kind := range now.Kinds {
		if g.instances[kind] == nil {
			g.instances[kind] = map[*Resource]bool{}
		}
		g.instances[kind][now] = true
	}
}

// Resource returns nil for one that nothing describes.
func (g *Graph) Resource(id string) *Resource { return g.resources[id] }

// Instances yields the resources of a class and its subclasses, in no order.
func (g *Graph) Instances(class string) iter.Seq[*Resource] { return maps.Keys(g.instances[class]) }

// Classes returns the classes that have superclasses. It is read-only.
func (g *Graph) Classes() Hierarchy { return g.classes }

// Declarations returns the resources that make up the schema, but for those of some sources.
func (g *Graph) Declarations(except []string) (all []*Resource) {
	for name, declarations := range g.declaring {
		if !slices.Contains(except, name) {
			all = append(all, declarations...)
		}
	}
	return all
}
