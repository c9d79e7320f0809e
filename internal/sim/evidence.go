package sim

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

// evidence is the ledger together with what the disks say at one moment.
type evidence struct {
	*ledger
	all      []*engine.Instance
	bySite   map[model.Site]*engine.Instance
	recorded map[string][]*engine.Attempt // by key
}

func (r *run) evidence() *evidence {
	ev := &evidence{ledger: r.ledger, all: r.instances(), bySite: map[model.Site]*engine.Instance{}, recorded: map[string][]*engine.Attempt{}}
	var stores []kv.Reader
	for _, record := range r.records {
		stores = append(stores, r.annals(record.seat))
	}
	for _, inst := range ev.all {
		site := siteOf(inst)
		if other := ev.bySite[site]; other != nil && !r.helped[inst.Parent] && !r.homeLost(inst.ID) && !r.homeLost(other.ID) {
			violated("%s has started both %s and %s", site, other.ID, inst.ID)
		}
		if ev.bySite[site] == nil || !r.homeLost(inst.ID) {
			ev.bySite[site] = inst
		}
		for _, store := range stores {
			for entry := range engine.Journal(store, inst.ID) {
				if a := entry.Attempt; a != nil && a.Child == "" {
					ev.recorded[a.Key] = append(ev.recorded[a.Key], a)
				}
			}
		}
	}
	return ev
}

func siteOf(inst *engine.Instance) model.Site { return model.ReadInput(inst.Input).Site }

func (ev *evidence) Attempts(site model.Site) (input string, begun, recorded int) {
	e := ev.ledger.bySite[site]
	if e == nil || len(e.do) == 0 {
		return "", 0, 0
	}
	return e.input, last(e.do).Attempt, len(ev.recorded[last(e.do).Key])
}

func (ev *evidence) Child(site model.Site) *model.Child {
	inst := ev.bySite[site]
	if inst == nil {
		return nil
	}
	child := &model.Child{ID: inst.ID, Status: inst.Status, Input: inst.Input, Output: inst.Output}
	if inst.Failure != nil {
		child.Code = inst.Failure.Code
	}
	return child
}

func (ev *evidence) Delegating() bool {
	return ev.seen["lost mirrored seat"] || slices.ContainsFunc(ev.chart().Seats, func(home seating.Placement) bool {
		_, message := kv.First(ev.store(home.Origin.Seat()), outboxPrefix(home.Seat))
		return message != nil
	})
}

func (ev *evidence) Crashed() bool { return ev.crashed }

func (ev *evidence) Census() (peers []string, steady bool) {
	steady = !ev.seen["lost mirrored seat"]
	for _, p := range ev.peers {
		if p.offer(model.Census) != nil {
			peers, steady = append(peers, p.name), steady && p.stays()
		}
	}
	return peers, steady
}

func (ev *evidence) Forsaken(anchor model.Site) bool {
	e := ev.ledger.bySite[anchor]
	return e != nil && len(e.do) > 0 && slices.Contains(ev.chart().Former, last(e.do).Peer)
}

// checkRecords compares the journals with the attempts of one call: an outcome is recorded at most
// once, for the last run of its attempt, and before the next attempt begins.
func (ev *evidence) checkRecords(attempts []*attempt) {
	for i, a := range attempts {
		records := slices.DeleteFunc(slices.Clone(ev.recorded[a.Key]), func(r *engine.Attempt) bool { return r.Number != a.Attempt })
		later := slices.IndexFunc(attempts[i+1:], func(next *attempt) bool { return next.Key == a.Key })
		switch {
		case len(records) > 1:
			violated("attempt %d of %s has %d recorded outcomes", a.Attempt, a.Key, len(records))
		case later >= 0 && attempts[i+1+later].Attempt == a.Attempt:
			if ev.seen["repeat after a crash"] = true; !ev.crashed {
				violated("attempt %d of %s ran twice without a crash", a.Attempt, a.Key)
			}
		case len(records) == 0 && (later >= 0 || !ev.crashed):
			violated("attempt %d of %s has no recorded outcome", a.Attempt, a.Key)
		case len(records) == 1 && !matches(records[0], a):
			violated("attempt %d of %s is recorded as %+v, which is not how it last ran", a.Attempt, a.Key, *records[0])
		}
	}
}

func matches(record *engine.Attempt, a *attempt) bool {
	return !a.lost && record.Peer == a.Peer && record.Started == a.began.UnixNano() &&
		(record.Status == engine.AttemptCompleted) == (a.outcome.Kind == call.Succeeded)
}
