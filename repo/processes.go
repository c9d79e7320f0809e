package repo

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// resolveTime is how long a first start of a process waits for a peer that can tell of it.
const resolveTime = 5 * time.Second

// definition is the current version of a process, which has no Plan if it is not deployed.
type definition struct {
	cluster.Version
	index   uint64 // its record's version
	outline schema.Outline
}

// fragment is one service's part of the current version of a process.
type fragment struct {
	index      uint64 // its record's version
	number     int
	hash       string
	successors []string
}

func (r *repo) Current(process string) (cluster.Version, bool) {
	d, known := r.definitions.ask(process)
	return d.Version, known
}

func (r *repo) Resolve(ctx context.Context, process string) (cluster.Version, error) {
	if version, known := r.Current(process); known {
		return version, nil
	}
	r.meetDemand()
	waiting, cancel := context.WithTimeout(ctx, resolveTime)
	defer cancel()
	if r.replica.Await(waiting, schema.ProcessTopics+process) == nil {
		// Whatever happens to the backbone or this peer after this start, the next one works.
		r.awaitSnapshots(ctx)
		if err := r.replica.Flush(ctx); err != nil {
			return cluster.Version{}, err
		}
	}
	version, known := r.Current(process)
	if !known {
		return version, api.Errorf(api.CodeUnavailable,
			"this peer does not hold the process %q, and neither the backbone nor a peer that does is in reach; `osiris peers` shows who is down", process)
	}
	return version, nil
}

// loadDefinition needs r.mu.
func (r *repo) loadDefinition(process string) {
	before, knownBefore := r.definitions.peek(process)
	known := r.replica.Synced(schema.ProcessTopics + process)
	rec, deployed := r.replica.Get(schema.DefinitionID(process))
	if rec.Version == before.index && (known || deployed) == knownBefore {
		r.definitions.set(process, before, knownBefore) // a row keeps a question from counting as a new demand
		return
	}
	var now definition
	if deployed {
		d, p, err := schema.DecodeDeployment(rec.Value)
		if err == nil {
			err = r.store(p)
		}
		if known = err == nil; known {
			version := cluster.Version{Number: d.Number, Plan: r.plans.Get(p.Hash), By: d.By}
			now = definition{Version: version, index: rec.Version, outline: schema.OutlineOf(p)}
		} else {
			r.log.Error("cannot take the current version of a process", "process", process, "error", err)
		}
	}
	if before.Plan != nil {
		r.plans.Get(before.Plan.Hash) // it was in use until now
	}
	r.definitions.set(process, now, known)
	r.notify(cluster.Change{Process: process})
}

// loadFragments needs r.mu.
func (r *repo) loadFragments(service string) {
	before, offered := r.fragments[service]
	if !offered {
		return
	}
	now := map[string]fragment{}
	var parts []*plan.Process
	for _, rec := range r.replica.List(schema.FragmentTopics + service) {
		if f := before[rec.Key]; f.index == rec.Version {
			now[rec.Key] = f
			continue
		}
		d, p, err := schema.DecodeDeployment(rec.Value)
		if err != nil {
			r.log.Error("cannot read a fragment", "process", rec.Key, "service", service, "error", err)
			continue
		}
		parts = append(parts, p)
		now[rec.Key] = fragment{index: rec.Version, number: d.Number, hash: p.Hash, successors: p.Successors(service)}
	}
	if err := r.store(parts...); err != nil {
		r.log.Error("cannot keep new fragments", "service", service, "error", err)
		return
	}
	for _, f := range before {
		r.plans.Get(f.hash) // it was in use until now
	}
	r.fragments[service] = now
}

// subscribedVersions yields the number and hash of each definition and fragment that is subscribed
// to, and needs r.mu. While a deploy spreads, a process may come with two numbers.
func (r *repo) subscribedVersions(yield func(number int, hash string) bool) {
	for _, d := range r.definitions.known() {
		if d.Plan != nil && !yield(d.Number, d.Plan.Hash) {
			return
		}
	}
	for _, fragments := range r.fragments {
		for _, f := range fragments {
			if !yield(f.number, f.hash) {
				return
			}
		}
	}
}

func (r *repo) Processes(ctx context.Context) (api.Processes, error) {
	if processes, err := r.processesRoute.Try(ctx, struct{}{}, readTime); err == nil {
		return processes, nil
	}
	return api.Processes{Processes: r.heldProcesses(), Partial: true}, nil
}

func (r *repo) reportProcesses(context.Context, transport.PeerID, struct{}) (api.Processes, error) {
	err := r.publishAgreed()
	processes := r.heldProcesses()
	addUpcoming(processes, r.backbone.Upcoming())
	return api.Processes{Processes: processes}, err
}

// heldProcesses describes, by name, the processes of which the replica has the definition or a fragment.
func (r *repo) heldProcesses() []api.Process {
	held := map[string]api.Process{}
	for _, topic := range slices.Backward(r.replica.Topics()) { // definitions before fragments
		kind, name := schema.SplitTopic(topic)
		if kind != schema.ProcessTopics && kind != schema.FragmentTopics {
			continue
		}
		for _, rec := range r.replica.List(topic) {
			if kind == schema.FragmentTopics {
				name = rec.Key
			}
			if _, ok := held[name]; ok {
				continue
			}
			if d, p, err := schema.DecodeDeployment(rec.Value); err == nil {
				held[name] = describe(d, p)
			}
		}
	}
	processes := make([]api.Process, 0, len(held))
	for _, name := range slices.Sorted(maps.Keys(held)) {
		processes = append(processes, held[name])
	}
	return processes
}

func describe(d schema.Deployment, p *plan.Process) api.Process {
	described := p.Describe()
	described.Version, described.Deployed = d.Number, d.Deployed
	return described
}
