package engine

import (
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/kv"
)

// What work can be blocked on. A topic is one of these and a name.
const (
	topicService = "s" // an available provider
	topicProcess = "p" // a deployed version
	topicPlan    = "h" // more of a plan
	topicTrigger = "t" // a change to a trigger or its process; these entries are instances, not work
)

// backlog is the work that is blocked on one topic. Its entries are on disk, and are taken up a few
// at a time whenever the topic may have changed.
type backlog struct {
	topic       string
	from, until string // while it is being rescanned, the entries that are still to be taken up
	watching    bool   // an alarm will probe its providers
}

// ServiceChanged says that a service's provider list has changed, or the health of one on it.
func (g *Group) ServiceChanged(service string) {
	g.each(func(e *Engine) { e.wake(topicService + service) })
}

// ProcessChanged says that a process's current version has changed or become known.
func (g *Group) ProcessChanged(process string) {
	g.each(func(e *Engine) { e.wakeProcess(process) })
}

func (e *Engine) wakeProcess(process string) {
	e.wake(topicProcess + process)
	if slices.ContainsFunc(e.triggers.Values(), func(t *Trigger) bool { return t.Process == process }) {
		e.world.Current(process) // the subscription to a process that is not deployed lapses unless renewed
	}
	for _, topic := range e.backlogs.Keys() {
		name, ok := strings.CutPrefix(topic, topicTrigger)
		if trigger, registered := e.triggers.Get(name); ok && (!registered || trigger.Process == process) {
			e.wake(topic)
		}
	}
}

// PlanChanged says that more of a plan is held.
func (g *Group) PlanChanged(hash string) {
	g.each(func(e *Engine) { e.wake(topicPlan + hash) })
}

func (e *Engine) resumeBacklogs() {
	for _, topic := range lists(e.store, tableBlocked) {
		e.backlogs.Set(topic, &backlog{topic: topic})
		e.wake(topic)
	}
}

func (e *Engine) block(w *work, topic string, timer int64) *backlog {
	b, entry := e.backlogEntry(topic)
	e.park(w, entry, timer)
	return b
}

// backlogEntry returns a topic's backlog, and a key at its end.
func (e *Engine) backlogEntry(topic string) (*backlog, string) {
	b, ok := e.backlogs.Get(topic)
	if !ok {
		b = &backlog{topic: topic}
		e.backlogs.Set(topic, b)
	}
	return b, listPrefix(tableBlocked, topic) + e.nextSerial()
}

func (e *Engine) wake(topic string) {
	b, ok := e.backlogs.Get(topic)
	if !ok {
		return
	}
	if b.until == "" {
		e.rescans = append(e.rescans, b)
	}
	b.from = listPrefix(tableBlocked, topic)
	b.until = b.from + number(e.meta.Serial+1)
}

func (e *Engine) wakeServices() {
	for _, topic := range e.backlogs.Keys() {
		if strings.HasPrefix(topic, topicService) {
			e.wake(topic)
		}
	}
}

// rescan takes up some entries of the backlog whose turn it is. Work that is still blocked goes to
// its end; events keep their places.
func (e *Engine) rescan() {
	if len(e.rescans) == 0 {
		return
	}
	b := e.rescans[0]
	e.rescans = slices.Delete(e.rescans, 0, 1)
	prefix := listPrefix(tableBlocked, b.topic)
	var keys []string
	for entry, key := range e.store.Ascend(b.from, b.until) {
		b.from = entry + "\x00"
		if keys = append(keys, string(key)); len(keys) == turnEntries {
			break
		}
	}
	if len(keys) == turnEntries {
		e.rescans = append(e.rescans, b)
	} else {
		b.until = ""
	}
	for _, key := range keys {
		if id, isEvent := strings.CutPrefix(key, tableInstances); !isEvent {
			e.resume(e.load(key))
		} else if inst := e.liveInstance(id); inst != nil && inst.Pending.Failed() { // its lane may have taken it up
			e.admit(inst)
		}
	}
	e.settle()
	if _, left := kv.First(e.store, prefix); left == nil && b.until == "" {
		e.backlogs.Delete(b.topic)
	}
}
