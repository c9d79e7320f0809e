package backbone

import (
	"context"
	"maps"
	"time"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/schedule"
)

// clockCheck bounds a wait for an occurrence, since timers notice neither a clock that is set nor a
// machine that sleeps.
const clockCheck = firingTime / 2

// AwaitDue returns once this peer leads and schedules have occurrences that are not dealt with: the
// newest of each. It is for one caller at a time.
func (b *Backbone) AwaitDue(ctx context.Context) ([]cluster.Occurrence, error) {
	for ctx.Err() == nil {
		var alarm <-chan time.Time
		if t := b.term.Load(); t != nil {
			due, next := t.due(time.Now().UTC())
			if len(due) > 0 {
				return due, nil
			}
			if !next.IsZero() {
				alarm = time.After(min(time.Until(next), clockCheck))
			}
		}
		select {
		case <-alarm:
		case <-b.rescheduled:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// Upcoming returns the next occurrence of each schedule, by process, if this peer leads.
func (b *Backbone) Upcoming() map[string]time.Time {
	upcoming, now := map[string]time.Time{}, time.Now()
	if t := b.term.Load(); t != nil {
		for process, s := range t.schedules() {
			if table, ok := t.timetable(process, s); ok {
				upcoming[process] = table.Next(later(now, s.Last))
			}
		}
	}
	return upcoming
}

// due also returns the first occurrence still to come, or zero if nothing is scheduled.
func (t *term) due(now time.Time) (due []cluster.Occurrence, next time.Time) {
	// What came due a moment ago, with this leader in office, was not missed.
	punctual := later(t.began, now.Add(-firingTime))
	for process, s := range t.schedules() {
		table, ok := t.timetable(process, s)
		if !ok {
			continue
		}
		from := now.Add(-max(s.Rule.CatchUp, now.Sub(punctual)))
		if at, found := table.Newest(later(from, s.Last), now); found {
			due = append(due, cluster.Occurrence{Process: process, At: at})
		}
		if at := table.Next(now); next.IsZero() || at.Before(next) {
			next = at
		}
	}
	return due, next
}

func (t *term) schedules() map[string]Schedule {
	return read(t.fsm, func(s *state) map[string]Schedule { return maps.Clone(s.Schedules) })
}

// timetable parses each rule once in a term, since loading a zone reads a file.
func (t *term) timetable(process string, s Schedule) (table schedule.Timetable, ok bool) {
	rule := [2]string{s.Rule.Cron, s.Rule.Timezone}
	if parsed, known := t.timetables.Load(rule); known {
		table = parsed.(schedule.Timetable)
	} else {
		var err error
		if table.Cron, err = schedule.Parse(s.Rule.Cron); err == nil {
			table.Zone, err = schedule.Zone(s.Rule.Timezone)
		}
		if err != nil {
			t.Logger.Error("a schedule cannot fire while this peer leads; run one version of Osiris on all peers", "process", process, "error", err)
		}
		t.timetables.Store(rule, table)
	}
	table.Since = s.Since
	return table, table.Zone != nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
