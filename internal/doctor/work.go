package doctor

import (
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (e Evidence) services(x *exam) string {
	for name, c := range e.answered {
		for _, service := range c.Backlogs {
			x.find(api.Problem, "backlog_full", remedy{"That ends as the calls are served. To give it another provider, run on that peer:", "osiris register FILE"},
				"The calls of %q that wait on %s have reached its --max-backlog, so starts that need the service are refused.", service, name)
		}
	}
	if x.incomplete = e.Processes.Partial || e.Services.Partial; x.incomplete {
		return "only the backbone knows them all"
	}
	callers, providers := map[string][]string{}, map[string][]api.Provider{}
	for _, p := range e.Processes.Processes {
		for _, service := range p.Services {
			callers[service] = append(callers[service], p.Name)
		}
	}
	for _, s := range e.Services.Services {
		providers[s.Name] = s.Providers
	}
	for _, service := range slices.Sorted(maps.Keys(callers)) {
		var peers []string
		for _, p := range providers[service] {
			peers = append(peers, p.Peer)
		}
		switch {
		case len(peers) == 0:
			x.find(api.Problem, "no_provider", remedy{"On a peer that can run it, register a file with its service block:", "osiris register FILE"},
				"No peer provides the service %q, which is called by %s.", service, list(callers[service]))
		case !slices.ContainsFunc(providers[service], func(p api.Provider) bool { return p.Up && e.alive(p.Peer) || e.away(p.Peer) }):
			x.find(api.Problem, "providers_down", remedy{
				"Bring back " + list(peers) + ", or mend what the service runs there. To provide it on another peer:", "osiris register FILE",
			}, "No provider of the service %q is up, so its calls by %s wait.", service, list(callers[service]))
		}
	}
	return Count(len(callers), "service") + " called by " + Count(len(e.Processes.Processes), "deployed process")
}

func (e Evidence) instances(x *exam) string {
	var all Stuck
	for _, c := range e.answered {
		total := all.Count + c.Stuck.Count
		if c.Stuck.ID > all.ID {
			all = c.Stuck
		}
		all.Count = total
	}
	if all.Count == 0 {
		return "none is stuck"
	}
	summary := Count(all.Count, "stuck instance")
	x.find(api.Problem, "stuck", remedy{"`osiris ps --status stuck` lists them. Mend the cause, and then for each:", "osiris retry " + all.ID},
		"%s. The newest is %s of %s: %s", summary, all.ID, all.Process, all.Reason)
	return summary
}

func (e Evidence) triggers(x *exam) string {
	count := 0
	for name, c := range e.answered {
		for _, t := range c.Triggers {
			if count++; t.Failed > 0 {
				x.find(api.Problem, "failed_events", remedy{
					"Deploy the process or register a mended trigger, and they start by themselves. To drop this one:", "osiris cancel " + t.ErrorID,
				}, "The trigger %q on %s has %s that cannot start: %s", t.Name, name, Count(t.Failed, "event"), t.Error)
			}
			if t.SourceError != "" {
				x.find(api.Warning, "source_hindered", remedy{"Mend that on " + name + ", and see the source go on there with:", "osiris triggers"},
					"The source of the trigger %q on %s is hindered: %s", t.Name, name, t.SourceError)
			}
		}
	}
	return Count(count, "trigger")
}
