package catalog

import (
	"cmp"

	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/rules"
)

// maxQueued bounds the changes that wait for a slow reader. Past it they are replaced by the present matches.
const maxQueued = 100_000

// Update is a step of a rule's matches: by id, those that came or changed, and nil for those that went.
type Update struct {
	Matches map[string]*rdf.Resource
	Whole   bool // they are all the matches
}

// Follower tells how the matches of one rule change. It has a view of its own: in one with other rules'
// pages, a newer copy of a resource could come ahead of what makes it match, and it would seem to leave.
// It is not safe for concurrent use.
type Follower struct {
	view    *View
	topic   string
	network *rules.Network
	watch   *rules.Watch
	told    bool // the queue follows on from a whole update
	queue   []Update
	queued  int
}

// Follow returns a follower with the private documents of a view.
func (v *View) Follow(rule *rules.Rule) *Follower {
	f := &Follower{view: NewView(v.replica), topic: Topic(rule), network: rules.NewNetwork()}
	f.watch = f.network.Watch(rule)
	for name, content := range v.private {
		f.view.SetPrivate(name, content)
	}
	f.view.SetTopics([]string{f.topic})
	f.step()
	return f
}

// Read is that of a View.
func (f *Follower) Read(topic string) {
	if topic == f.topic {
		f.view.Read(topic)
		f.step()
	}
}

// SetPrivate replaces private documents in one step.
func (f *Follower) SetPrivate(documents map[string]rdf.Source) {
	for name, content := range documents {
		f.view.SetPrivate(name, content)
	}
	f.step()
}

func (f *Follower) step() {
	f.view.graph.Settle(f.network.Set)
	update := Update{Matches: map[string]*rdf.Resource{}}
	for id := range f.watch.Changes() {
		if held, matches := f.watch.Standing(id); matches {
			update.Matches[id] = held
		} else {
			update.Matches[id] = nil
		}
	}
	if f.queued += len(update.Matches); f.problem() != nil || f.queued > maxQueued {
		f.told, f.queue, f.queued = false, nil, 0
	}
	if f.problem() == nil && !f.told {
		f.told, update = true, Update{Matches: map[string]*rdf.Resource{}, Whole: true}
		for match := range f.watch.Matches() {
			update.Matches[match.ID] = match
		}
	}
	if f.told && (update.Whole || len(update.Matches) > 0) {
		f.queue = append(f.queue, update)
	}
}

func (f *Follower) problem() error { return cmp.Or(f.view.Problem(f.topic), f.watch.Err()) }

// Take returns the updates since the last time, of which the first ever is whole, or else why there are none.
func (f *Follower) Take() ([]Update, error) {
	updates := f.queue
	f.queue, f.queued = nil, 0
	return updates, f.problem()
}
