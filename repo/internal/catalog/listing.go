package catalog

import (
	"maps"
	"slices"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// What lists itself is named by one of these and its name. Load and liveness are left out: they change
// too often for subscribers to follow.
const (
	peerIRI    = "osiris://peers/"
	serviceIRI = "osiris://services/"
	sourceIRI  = "osiris://sources/"
	processIRI = "osiris://processes/"
)

func listed(class, prefix, name string, properties ...rdf.Property) *rdf.Resource {
	return rdf.Merge(&rdf.Resource{ID: prefix + name, Classes: []string{class}, Properties: append(properties, text("name", name))})
}

func text(name, value string) rdf.Property {
	return rdf.Property{Name: name, Values: []rdf.Value{{Text: value}}}
}

func bare(name, value string) rdf.Property {
	return rdf.Property{Name: name, Values: []rdf.Value{{Text: value, Bare: true}}}
}

func list(name, prefix string, values []string) rdf.Property {
	p := rdf.Property{Name: name, List: true}
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		p.Values = append(p.Values, rdf.Value{Text: prefix + value})
	}
	return p
}

type listedRoster struct {
	backbone.Roster
	version uint64
}

func readRoster(rec record.Record) listedRoster {
	roster := listedRoster{version: rec.Version}
	_ = wire.Decode(rec.Value, &roster.Roster) // a replica takes only those that can be read
	return roster
}

func (r listedRoster) listPeers() (source rdf.Source) {
	for _, m := range r.Members {
		source.Resources = append(source.Resources,
			listed("Peer", peerIRI, m.Name, text("id", m.ID.String()), bare("backbone", strconv.FormatBool(m.Role == backbone.Voter))))
	}
	return source
}

func (r listedRoster) listService(name string, offers []record.Record) rdf.Source {
	var providers, labels []string
	for _, rec := range offers {
		var offer call.Offer
		if m, member := r.Find(rec.Owner); member && wire.Decode(rec.Value, &offer) == nil {
			providers = append(providers, m.Name)
			for key, value := range offer.Labels {
				labels = append(labels, key+"="+value)
			}
		}
	}
	if providers == nil {
		return rdf.Source{}
	}
	return rdf.Source{Resources: []*rdf.Resource{listed("Service", serviceIRI, name, list("providers", peerIRI, providers), list("labels", "", labels))}}
}

// listSources makes one resource of all the sources with a name.
func (r listedRoster) listSources(lists []record.Record) (source rdf.Source) {
	type merged struct{ peers, drivers, topics []string }
	byName := map[string]merged{}
	for _, rec := range lists {
		var offered schema.SourceList
		if m, member := r.Find(rec.Owner); member && wire.Decode(rec.Value, &offered) == nil {
			for _, offer := range offered.Sources {
				s := byName[offer.Name]
				byName[offer.Name] = merged{append(s.peers, m.Name), append(s.drivers, offer.Driver), append(s.topics, offer.Topics...)}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := byName[name]
		driver := list("driver", "", s.drivers)
		driver.List = len(driver.Values) > 1
		source.Resources = append(source.Resources,
			listed("Source", sourceIRI, name, driver, list("peers", peerIRI, s.peers), list("topics", "", s.topics)))
	}
	return source
}

func listProcess(definition record.Record) rdf.Source {
	d, p, err := schema.DecodeDeployment(definition.Value)
	if err != nil {
		return rdf.Source{}
	}
	return rdf.Source{Resources: []*rdf.Resource{listed("Process", processIRI, p.Name,
		bare("version", strconv.Itoa(d.Number)), text("description", p.Description),
		list("services", serviceIRI, p.Services()), list("children", processIRI, p.Children()))}}
}
