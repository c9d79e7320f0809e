package plan

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/call"
)

// Services returns those of Called that some peer has to register.
func (p *Process) Services() []string { return distinct(slices.DeleteFunc(p.Called(), call.Builtin)) }

// Called returns every service that the process calls, compensations and built-in ones included, sorted.
func (p *Process) Called() []string {
	var names []string
	for b := range p.Body.All {
		names = append(names, b.Service)
		if b.Compensate != nil {
			names = append(names, b.Compensate.Service)
		}
	}
	return distinct(names)
}

// Children returns the processes that its steps call and its start blocks start, sorted.
func (p *Process) Children() []string {
	var names []string
	for b := range p.Body.All {
		names = append(names, b.Process)
	}
	return distinct(names)
}

// Steps returns the names of the steps and gathers that call one of the services, in file order.
func (p *Process) Steps(services ...string) []string {
	var names []string
	for b := range p.Body.All {
		if b.Service != "" && slices.Contains(services, b.Service) {
			names = append(names, b.Name)
		}
	}
	return names
}

// Successors returns the services whose provider lists a provider of the service needs, sorted:
// its own, those it can call next, and those that undo its steps. It is nil for a service that the
// process never calls.
func (p *Process) Successors(service string) []string {
	return p.Reach(service).Services
}

func distinct(names []string) []string {
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return slices.Compact(names)
}
