package schema

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
)

// Needs is what a peer offers, has started and was asked for.
type Needs struct {
	Offered   map[string][]string // by service, the successors in the fragments that it holds
	Processes []string
	Lists     []string                     // services
	Outline   func(process string) Outline // zero until the definition is held
}

// Outline is what the home of a process's instances needs beside its definition.
type Outline struct {
	children []string // processes
	opening  []string // services
}

// OutlineOf returns that of a whole definition.
func OutlineOf(p *plan.Process) Outline { return Outline{p.Children(), opening(p.Body)} }

// Topics derives the peer's subscriptions.
func (n Needs) Topics() map[string]bool {
	topics := map[string]bool{RosterTopic: true}
	lists := slices.Clone(n.Lists)
	for service, successors := range n.Offered {
		topics[FragmentTopics+service] = true
		lists = append(append(lists, service), successors...)
	}
	for queue := slices.Clone(n.Processes); len(queue) > 0; queue = queue[1:] {
		if topic := ProcessTopics + queue[0]; !topics[topic] {
			topics[topic] = true
			outline := n.Outline(queue[0])
			queue, lists = append(queue, outline.children...), append(lists, outline.opening...)
		}
	}
	for _, service := range lists {
		topics[ProvidersTopics+service] = true
	}
	return topics
}

// opening returns the services that the home of an instance may be the first to call.
func opening(s *plan.Sequence) []string {
	var services []string
	for _, b := range s.Blocks {
		for _, body := range b.Bodies {
			services = append(services, opening(body)...)
		}
		if b.Service == "" || call.Builtin(b.Service) {
			continue
		}
		if services = append(services, b.Service); b.Kind == plan.Step && b.When == nil {
			break
		}
	}
	return services
}
