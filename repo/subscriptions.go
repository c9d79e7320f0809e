package repo

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
)

const (
	sweepEvery = time.Minute
	// snapshotTime is how long a caller waits for snapshots that it can do without.
	snapshotTime = 2 * time.Second
)

// selection derives the topics that this peer needs from what it offers, has started and was asked
// for. It needs r.mu.
func (r *repo) selection() map[string]bool {
	topics := map[string]bool{rosterTopic: true}
	lists := r.lists.demanded()
	for service, fragments := range r.fragments {
		topics[fragmentTopics+service] = true
		lists = append(lists, service)
		for _, f := range fragments {
			lists = append(lists, f.successors...)
		}
	}
	for queue := r.definitions.demanded(); len(queue) > 0; queue = queue[1:] {
		if topic := processTopics + queue[0]; !topics[topic] {
			topics[topic] = true
			d, _ := r.definitions.peek(queue[0])
			queue, lists = append(queue, d.children...), append(lists, d.opening...)
		}
	}
	for _, service := range lists {
		topics[providersTopics+service] = true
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
	switch kind, name := splitTopic(topic); kind {
	case rosterTopic:
		r.loadRoster()
	case providersTopics:
		r.loadProviders(name)
	case fragmentTopics:
		r.loadFragments(name)
	case processTopics:
		r.loadDefinition(name)
	}
}

// forget counts as a change, so that a call that still waits for the topic asks for it again.
func (r *repo) forget(topic string) {
	delete(r.subscribed, topic)
	switch kind, name := splitTopic(topic); kind {
	case providersTopics:
		r.lists.remove(name)
		r.notify(cluster.Change{Service: name})
	case processTopics:
		r.definitions.remove(name)
		r.notify(cluster.Change{Process: name})
	}
}

// topicChanged does all its work before it returns, since that is what a flush waits for.
func (r *repo) topicChanged(topic string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.subscribed[topic] {
		return
	}
	r.load(topic)
	if kind, _ := splitTopic(topic); kind == fragmentTopics || kind == processTopics {
		r.reconcile()
	}
}

// resumeSubscriptions takes those from before a restart as demands, where nothing else explains
// them. It needs r.mu.
func (r *repo) resumeSubscriptions() {
	stored := r.replica.Subscriptions()
	for _, topic := range stored {
		if kind, name := splitTopic(topic); kind == processTopics {
			r.definitions.insist(name)
		}
	}
	for r.subscribe(r.selection()) {
	}
	for _, topic := range stored {
		if kind, name := splitTopic(topic); kind == providersTopics && !r.subscribed[topic] {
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
	r.lists.sweep(func(providerList) bool { return false })
	// A peer can always start again what it has started before.
	r.definitions.sweep(func(d definition) bool { return d.Plan != nil })
	for topic := range r.subscribed {
		if kind, _ := splitTopic(topic); kind == fragmentTopics || kind == processTopics {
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
		peers := make([]string, len(list.providers))
		for i, p := range list.providers {
			peers[i] = p.Peer
		}
		replica.Providers[service] = peers
	}
	return replica
}
