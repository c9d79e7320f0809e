package repo

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

const (
	sweepEvery = time.Minute
	// snapshotTime is how long a caller waits for snapshots that it can do without.
	snapshotTime = 2 * time.Second
)

// selection returns the topics that this peer needs. It needs r.mu.
func (r *repo) selection() map[string]bool {
	needs := schema.Needs{
		Offered: map[string][]string{}, Processes: r.definitions.demanded(), Lists: r.lists.demanded(),
		Outline: func(process string) schema.Outline {
			d, _ := r.definitions.peek(process)
			return d.outline
		},
	}
	for service, fragments := range r.fragments {
		var successors []string
		for _, f := range fragments {
			successors = append(successors, f.successors...)
		}
		needs.Offered[service] = successors
	}
	topics := needs.Topics()
	for topic := range r.catalog.topics() {
		topics[topic] = true
	}
	return topics
}

// reconcile makes the subscriptions equal to the selection. It needs r.mu.
func (r *repo) reconcile() {
	if r.subscribed == nil {
		return
	}
	selected := r.selection()
	for r.subscribe(selected) { // what a new topic already holds may select more
		selected = r.selection()
	}
	unwanted := slices.DeleteFunc(r.replica.Subscriptions(), func(topic string) bool { return selected[topic] })
	if len(unwanted) > 0 {
		r.replica.Unsubscribe(unwanted...)
	}
	for _, topic := range unwanted {
		r.forget(topic)
	}
}

func (r *repo) subscribe(topics map[string]bool) (anyNew bool) {
	fresh := slices.DeleteFunc(slices.Sorted(maps.Keys(topics)), func(topic string) bool { return r.subscribed[topic] })
	if len(fresh) == 0 {
		return false
	}
	r.replica.Subscribe(fresh...)
	for _, topic := range fresh {
		r.subscribed[topic] = true
		r.load(topic)
	}
	return true
}

// load brings what the engine reads up to date with a topic.
func (r *repo) load(topic string) {
	switch kind, name := schema.SplitTopic(topic); kind {
	case schema.RosterTopic:
		r.loadRoster()
		r.loadDirectory()
	case schema.ProvidersTopics:
		r.loadProviders(name)
	case schema.FragmentTopics:
		r.loadFragments(name)
	case schema.ProcessTopics:
		r.loadDefinition(name)
	}
}

// forget counts as a change, so that a call that still waits for the topic asks for it again.
func (r *repo) forget(topic string) {
	delete(r.subscribed, topic)
	switch kind, name := schema.SplitTopic(topic); kind {
	case schema.ProvidersTopics:
		r.lists.remove(name)
		r.notify(cluster.Change{Service: name})
	case schema.ProcessTopics:
		r.definitions.remove(name)
		r.notify(cluster.Change{Process: name})
	}
}

// topicChanged does all its work before it returns, since that is what a flush waits for.
func (r *repo) topicChanged(topic string) {
	r.catalog.changed(topic)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.subscribed[topic] {
		return
	}
	r.load(topic)
	if kind, _ := schema.SplitTopic(topic); kind == schema.FragmentTopics || kind == schema.ProcessTopics {
		r.reconcile()
	}
}

// resumeSubscriptions takes those from before a restart as demands, where nothing else explains
// them. It needs r.mu.
func (r *repo) resumeSubscriptions() {
	stored := r.replica.Subscriptions()
	for _, topic := range stored {
		if kind, name := schema.SplitTopic(topic); kind == schema.ProcessTopics {
			r.definitions.insist(name)
		}
	}
	for r.subscribe(r.selection()) {
	}
	for _, topic := range stored {
		if kind, name := schema.SplitTopic(topic); kind == schema.ProvidersTopics && !r.subscribed[topic] {
			r.lists.insist(name)
		}
	}
	r.reconcile()
}

func (r *repo) followDemand() {
	sweeps := time.NewTicker(sweepEvery)
	defer sweeps.Stop()
	for {
		select {
		case <-r.demand:
			r.meetDemand()
		case <-sweeps.C:
			r.sweep()
		case <-r.ctx.Done():
			return
		}
	}
}

func (r *repo) meetDemand() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reconcile()
}

func (r *repo) sweep() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lists.sweep(func(schema.ProviderList) bool { return false })
	// A peer can always start again what it has started before.
	r.definitions.sweep(func(d definition) bool { return d.Plan != nil })
	for topic := range r.subscribed {
		if kind, _ := schema.SplitTopic(topic); kind == schema.FragmentTopics || kind == schema.ProcessTopics {
			r.load(topic) // in case the store refused a plan
		}
	}
	r.reconcile()
}

// awaitSnapshots waits for those of the subscriptions, and of any that they lead to, or gives up.
func (r *repo) awaitSnapshots(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, snapshotTime)
	defer cancel()
	for awaited := []string(nil); ; {
		r.mu.Lock()
		topics := slices.Sorted(maps.Keys(r.subscribed))
		r.mu.Unlock()
		if slices.Equal(topics, awaited) || r.replica.Await(ctx, topics...) != nil {
			return
		}
		awaited = topics
	}
}

func (r *repo) Replica() api.Replica {
	r.mu.Lock()
	defer r.mu.Unlock()
	replica := api.Replica{Fragments: []api.Fragment{}, Providers: map[string][]string{}, Subscriptions: r.replica.Subscriptions()}
	offered := slices.Collect(maps.Keys(r.fragments))
	newest := map[string]api.Fragment{}
	for number, hash := range r.subscribedVersions {
		if p := r.plans.Get(hash); p != nil && number > newest[p.Name].Version {
			newest[p.Name] = api.Fragment{Process: p.Name, Version: number, Whole: !p.Fragment, Steps: append([]string{}, p.Steps(offered...)...)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(newest)) {
		replica.Fragments = append(replica.Fragments, newest[name])
	}
	for service, list := range r.lists.known() {
		peers := make([]string, len(list.Providers))
		for i, p := range list.Providers {
			peers[i] = p.Peer
		}
		replica.Providers[service] = peers
	}
	return replica
}
