package sim

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/replica/store"
)

// convergeWithin is ample for repair, which picks its source by chance.
const convergeWithin = 100 * replica.RepairInterval

// watch checks what the replica's user can see after each change.
func (l *holderLife) watch() {
	for _, topic := range l.store.TakeChanged() {
		if l.founder != nil && l.store.Synced(topic) {
			if _, held := l.store.Get(foundation(topic)); !held {
				violated("%s calls %s synced, and lacks a record that was there from the start", l.name, topic)
			}
		}
		holds := l.store.Holds(topic)
		for _, id := range l.ids {
			if id.Topic != topic {
				continue
			}
			rec, _ := l.store.Get(id)
			if rec.Version < l.read[id] && l.keeps(id, holds) {
				violated("%s goes back from version %d of %s to %d", l.name, l.read[id], describeID(id), rec.Version)
			}
			if !store.IsSubscription(id) { // which users do not see
				l.read[id] = rec.Version
			}
		}
	}
}

// keeps tells whether a record is one that the peer has a reason to have.
func (h *holder) keeps(id record.ID, holdsTopic bool) bool {
	return id.Owner == h.id || holdsTopic && !slices.Contains(h.view.removed, id.Owner)
}

// converge runs until the healed members have been in agreement for longer than a round of repair.
func (r *replicas) converge() {
	for next, calm := r.healed, 0; calm < 3; next = next.Add(replica.RepairInterval * 2 / 3) {
		r.after(next.Sub(r.now), func() {})
		for events := 0; r.now.Before(next); events++ {
			if r.step(); events > maxEvents {
				violated("the replicas never rest")
			}
		}
		calm++
		if fault := r.disagreement(); fault != "" {
			if calm = 0; r.now.Sub(r.healed) > convergeWithin {
				violated("the replicas do not converge: %s", fault)
			}
		}
	}
}

// disagreement names a way in which a member differs from what its subscriptions select.
func (r *replicas) disagreement() string {
	var members []*holderLife
	for _, id := range r.roster.members {
		h := r.find(id)
		if h.life == nil || h.view != r.roster {
			return h.name + " is down, or has an old roster"
		}
		members = append(members, h.life)
	}
	for _, id := range r.ids {
		want, fault := r.truth(id, members)
		if fault != "" {
			return fault
		}
		for _, l := range members {
			holds := slices.Contains(r.roster.sources, l.id) || l.store.Subscribed(id.Topic)
			switch got, has := l.store.Get(id); {
			case holds != l.store.Synced(id.Topic):
				return fmt.Sprintf("%s holds %s: %t, but has it synced: %t", l.name, id.Topic, holds, !holds)
			case has && !l.keeps(id, holds):
				return fmt.Sprintf("%s has no reason to keep %s", l.name, describeRecord(got))
			case (has || holds) && (got.Version != want.Version || !sameValue(got, want)):
				return fmt.Sprintf("%s has %s, and not %s", l.name, describeRecord(got), describeRecord(want))
			}
		}
	}
	return ""
}

// truth returns what all must have of a record. After an owner's crash that may be any of its writes
// from the last that it saved, until it writes again.
func (r *replicas) truth(id record.ID, members []*holderLife) (want record.Record, fault string) {
	if id.Owner == "" {
		for _, rec := range r.derived {
			if rec.ID == id {
				want = rec
			}
		}
		return want, ""
	}
	if !slices.Contains(r.roster.members, id.Owner) {
		return want, ""
	}
	for _, l := range members {
		if rec, _ := l.store.Get(id); rec.Version > want.Version {
			want = rec
		}
	}
	wrote, known := r.find(id.Owner).life.wrote[id]
	if known && !sameValue(wrote, want) && (want.Version > 0 || !wrote.Deleted) {
		return want, fmt.Sprintf("the newest is %s, but its owner last wrote %s", describeRecord(want), describeRecord(wrote))
	}
	r.seen["former life"] = r.seen["former life"] || !known && id.Class == fleetingClass && want.Version > 0
	return want, ""
}

func sameValue(a, b record.Record) bool {
	return a.Deleted == b.Deleted && bytes.Equal(a.Value, b.Value)
}

func describeID(id record.ID) string {
	return fmt.Sprintf("%s/%s/%s/%s", id.Topic, id.Class, id.Key, strings.TrimPrefix(string(id.Owner), idPrefix))
}

func describeRecord(rec record.Record) string {
	return fmt.Sprintf("%s version %d = %.8q, deleted %t", describeID(rec.ID), rec.Version, rec.Value, rec.Deleted)
}
