// Package spread decides which peer of a throw-away cluster provides which service.
package spread

import (
	"cmp"
	"slices"

	"github.com/osiris-hdb/osiris/internal/plan"
)

// Services returns the services of each of so many peers. Steps that follow one another get
// different peers where there are enough. A service whose provider a process chooses for itself
// (by where, same_peer_as or gather) goes on every peer, so that any choice can be met.
func Services(services []string, processes []*plan.Process, peers int) [][]string {
	u := usage{neighbours: map[string][]string{}, everywhere: map[string]bool{}}
	for _, process := range processes {
		u.read(process)
	}
	pending := map[string]bool{}
	for _, service := range services {
		pending[service] = true
	}
	placed, host := make([][]string, peers), map[string]int{}
	for _, service := range slices.Concat(u.order, services) {
		if !pending[service] {
			continue
		}
		delete(pending, service)
		if u.everywhere[service] {
			for peer := range placed {
				placed[peer] = append(placed[peer], service)
			}
			continue
		}
		peer := choose(placed, host, u.neighbours[service])
		placed[peer], host[service] = append(placed[peer], service), peer
	}
	return placed
}

// choose returns the peer with the fewest of a service's neighbours, then with the fewest services.
func choose(placed [][]string, host map[string]int, neighbours []string) int {
	clashes := make([]int, len(placed))
	for _, neighbour := range neighbours {
		if peer, ok := host[neighbour]; ok {
			clashes[peer]++
		}
	}
	best := 0
	for peer := range placed {
		if cmp.Or(clashes[peer]-clashes[best], len(placed[peer])-len(placed[best])) < 0 {
			best = peer
		}
	}
	return best
}

type usage struct {
	order      []string // services as steps call them
	neighbours map[string][]string
	everywhere map[string]bool
}

func (u *usage) read(process *plan.Process) {
	previous := ""
	for block := range process.Body.All {
		chosen := block.Kind == plan.Gather || block.SamePeerAs != "" || block.Where != nil
		if undo := block.Compensate; undo != nil && (chosen || undo.SamePeerAs != "") {
			u.everywhere[undo.Service] = true
		}
		service := block.Service
		if service == "" {
			continue
		}
		u.order, u.everywhere[service] = append(u.order, service), u.everywhere[service] || chosen
		if previous != "" {
			u.neighbours[service] = append(u.neighbours[service], previous)
			u.neighbours[previous] = append(u.neighbours[previous], service)
		}
		previous = service
	}
}
