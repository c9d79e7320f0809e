// Package schedule says when a cron expression comes due in a time zone. It reads no clock.
//
// The fields are matched against the zone's wall clock. Where that jumps, an expression that allows
// every hour matches whatever the clock shows. Any other names fixed times: those that the clock
// skips come due once, as it jumps, and those that it repeats come due the first time only.
package schedule

import (
	"sort"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Timetable is a cron expression put in a zone, from some moment on.
type Timetable struct {
	Cron  Cron
	Zone  *time.Location
	Since time.Time // every occurrence is later; @every counts from here
}

// Next returns the first occurrence later than a time, in UTC. There always is one.
func (t Timetable) Next(after time.Time) time.Time {
	if after.Before(t.Since) {
		after = t.Since
	}
	if every := t.Cron.every; every > 0 {
		return after.Add(every - after.Sub(t.Since)%every).UTC()
	}
	return time.Unix(t.first(after.Unix()+1), 0).UTC()
}

// Newest returns the last occurrence that is later than after and no later than until.
func (t Timetable) Newest(after, until time.Time) (occurrence time.Time, found bool) {
	first := t.Next(after)
	if first.After(until) {
		return time.Time{}, false
	}
	if every := t.Cron.every; every > 0 {
		return until.Add(-(until.Sub(first) % every)).UTC(), true
	}
	from, to := first.Unix(), until.Unix()
	seconds := sort.Search(int(to-from), func(i int) bool { return t.first(from+int64(i)+1) > to })
	return time.Unix(from+int64(seconds), 0).UTC(), true
}

// first returns the first occurrence at or after a Unix time.
func (t Timetable) first(from int64) int64 {
	for {
		s := stretchAt(t.Zone, from)
		wall := from + s.offset
		// Fixed times go on from what the clock showed when it jumped, whichever way it went.
		if left := s.start + s.offsetBefore; t.Cron.fixed() && (from == s.start || wall < left) {
			wall = left
		}
		at := max(t.Cron.match(wall)-s.offset, from)
		if s.endless || at < s.end {
			return at
		}
		from = s.end
	}
}

// stretch is a span of Unix time in which a zone's clock does not jump.
type stretch struct {
	start, end           int64
	endless              bool
	offset, offsetBefore int64 // seconds east of UTC
}

func stretchAt(zone *time.Location, at int64) stretch {
	moment := time.Unix(at, 0).In(zone)
	start, end := moment.ZoneBounds()
	_, offset := moment.Zone()
	_, before := start.Add(-time.Second).In(zone).Zone()
	s := stretch{start: start.Unix(), end: end.Unix(), endless: end.IsZero(), offset: int64(offset), offsetBefore: int64(before)}
	if s.end <= at {
		// Where a zone's rule replaces its table, package time ends a leap year one day early.
		s.end += secondsPerDay
	}
	return s
}

// match returns the first matching minute at or after a reading of the wall clock. Readings are
// counted like Unix time.
func (c Cron) match(wall int64) int64 {
	t := time.Unix(wall+59, 0).UTC().Truncate(time.Minute)
	for {
		year, month, day := t.Date()
		switch {
		case !c.months.has(int(month)):
			t = time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
		case !c.onDay(day, t.Weekday()):
			t = time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
		case !c.hours.has(t.Hour()):
			t = t.Truncate(time.Hour).Add(time.Hour)
		case !c.minutes.has(t.Minute()):
			t = t.Add(time.Minute)
		default:
			return t.Unix()
		}
	}
}

func (c Cron) onDay(day int, weekday time.Weekday) bool {
	if c.eitherDay {
		return c.days.has(day) || c.weekdays.has(int(weekday))
	}
	return c.days.has(day) && c.weekdays.has(int(weekday))
}

func (c Cron) fixed() bool { return c.hours != 1<<24-1 }
