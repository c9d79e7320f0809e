package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func moment(text string) time.Time { return must(time.Parse(time.RFC3339, text)) }

func timetable(cron, zone string, since time.Time) Timetable {
	return Timetable{Cron: must(Parse(cron)), Zone: must(Zone(zone)), Since: since}
}

func TestOccurrences(t *testing.T) {
	// The first of the times is where the timetable begins.
	for _, c := range []struct{ cron, zone, times string }{
		{"30 2 * * *", "America/New_York", "2026-03-07T02:30:00-05:00 2026-03-08T03:00:00-04:00 2026-03-09T02:30:00-04:00"},
		{"*/20 2,3 * * *", "America/New_York", "2026-03-08T00:00:00-05:00 2026-03-08T03:00:00-04:00 2026-03-08T03:20:00-04:00"},
		{"30 1 * * *", "America/New_York", "2026-11-01T00:00:00-04:00 2026-11-01T01:30:00-04:00 2026-11-02T01:30:00-05:00"},
		{"30 1 * * *", "America/New_York", "2026-11-01T01:10:00-05:00 2026-11-02T01:30:00-05:00"},
		{"30 * * * *", "Europe/Zurich", "2026-03-29T01:30:00+01:00 2026-03-29T03:30:00+02:00"},
		{"30 * * * *", "Europe/Zurich", "2026-10-25T02:30:00+02:00 2026-10-25T02:30:00+01:00 2026-10-25T03:30:00+01:00"},
		{"15 2 * * *", "Australia/Lord_Howe", "2026-10-03T02:15:00+10:30 2026-10-04T02:30:00+11:00 2026-10-05T02:15:00+11:00"},
		{"@daily", "America/Sao_Paulo", "2018-11-03T00:00:00-03:00 2018-11-04T01:00:00-02:00 2018-11-05T00:00:00-02:00"},
		{"@daily", "America/Havana", "2026-10-31T00:00:00-04:00 2026-11-01T00:00:00-04:00 2026-11-02T00:00:00-05:00"},
		{"0 9 30 12 *", "Pacific/Apia", "2011-12-01T00:00:00Z 2011-12-31T00:00:00+14:00 2012-12-30T09:00:00+14:00"},
		{"0 0 29 2 *", "Europe/Zurich", "2095-01-01T00:00:00Z 2096-02-29T00:00:00+01:00 2104-02-29T00:00:00+01:00"},
		{"0 0 13 * FRI", "UTC", "2026-01-08T00:00:00Z 2026-01-09T00:00:00Z 2026-01-13T00:00:00Z 2026-01-16T00:00:00Z"},
		{"0 0 30 2 MON", "UTC", "2026-01-01T00:00:00Z 2026-02-02T00:00:00Z"},
		{"0 0 */2 * FRI", "UTC", "2026-01-01T00:00:00Z 2026-01-09T00:00:00Z 2026-01-23T00:00:00Z"},
		{"@every 1d", "Europe/Zurich", "2026-03-28T12:00:00.5+01:00 2026-03-29T13:00:00.5+02:00 2026-03-30T13:00:00.5+02:00"},
	} {
		times := strings.Fields(c.times)
		table, at := timetable(c.cron, c.zone, moment(times[0])), time.Time{}
		for _, want := range times[1:] {
			if at = table.Next(at); !at.Equal(moment(want)) {
				t.Errorf("%q in %s: got %s, want %s", c.cron, c.zone, at.In(table.Zone).Format(time.RFC3339), want)
				break
			}
		}
	}
}

func TestNewestAfterALongAbsence(t *testing.T) {
	since, now := moment("2000-01-01T00:00:00Z"), moment("2060-06-01T12:34:56Z")
	for cron, want := range map[string]string{
		"* * * * *":  "2060-06-01T12:34:00Z",
		"0 0 29 2 *": "2060-02-29T00:00:00+01:00",
		"@every 10s": "2060-06-01T12:34:50Z",
	} {
		if got, _ := timetable(cron, "Europe/Zurich", since).Newest(time.Time{}, now); !got.Equal(moment(want)) {
			t.Errorf("%q: got %s, want %s", cron, got, want)
		}
	}
}

// watchClock finds occurrences as a person would who looked at the wall clock every minute.
func watchClock(c Cron, zone *time.Location, from, to time.Time) (occurrences []time.Time) {
	matches := func(wall time.Time) bool {
		return c.minutes.has(wall.Minute()) && c.hours.has(wall.Hour()) && c.months.has(int(wall.Month())) && c.onDay(wall.Day(), wall.Weekday())
	}
	read := func(at time.Time) time.Time {
		_, offset := at.In(zone).Zone()
		return at.UTC().Add(time.Duration(offset) * time.Second)
	}
	latest := read(from)
	for at := from.Add(time.Minute); !at.After(to); at = at.Add(time.Minute) {
		wall, reached := read(at), false
		for latest.Before(wall) {
			latest = latest.Add(time.Minute)
			reached = reached || matches(latest)
		}
		if c.fixed() && reached || !c.fixed() && matches(wall) {
			occurrences = append(occurrences, at)
		}
	}
	return occurrences
}

func TestAgainstWatchingTheClock(t *testing.T) {
	const seed = 1
	random := rand.New(rand.NewPCG(seed, seed))
	pick := func(options string) string {
		words := strings.Fields(options)
		return words[random.IntN(len(words))]
	}
	for zone, days := range map[string]string{
		"America/New_York":    "2026-03-08 2026-11-01 2040-12-31 2041-03-10 2041-11-03",
		"Europe/Dublin":       "2026-03-29 2026-10-25 2028-12-31",
		"Australia/Lord_Howe": "2026-04-05 2026-10-04 2044-12-31",
		"America/Sao_Paulo":   "2018-02-18 2018-11-04",
		"America/Havana":      "2026-03-08 2026-11-01",
		"Antarctica/Troll":    "2026-03-29 2026-10-25",
		"Pacific/Apia":        "2011-12-30",
		"Asia/Kathmandu":      "1986-01-01 2028-02-29",
		"UTC":                 "2028-02-29",
	} {
		for range 60 {
			day := must(time.Parse(time.DateOnly, pick(days)))
			from, to := day.AddDate(0, 0, -2), day.AddDate(0, 0, 2)
			cron := fmt.Sprint(pick("0 30 59 */15 10-50/20 *"), " ", pick("* * * 0 1 2 3 23 0-3 */2 1,2 2,23"), " ",
				pick("* * * */2 1,8,29-31"), " ", pick("* * * 2-11"), " ", pick("* * * SUN 1-6"))
			table := timetable(cron, zone, from)
			want := watchClock(table.Cron, table.Zone, from, to)

			var got []time.Time
			for at := table.Next(from); !at.After(to); at = table.Next(at) {
				got = append(got, at)
			}
			if !slices.EqualFunc(got, want, time.Time.Equal) {
				t.Fatalf("%q in %s:\n got %v\nwant %v", cron, zone, got, want)
			}
			for range 20 {
				checkAround(t, table, want, from.Add(time.Duration(random.Int64N(int64(to.Sub(from))))))
			}
		}
	}
}

func checkAround(t *testing.T, table Timetable, occurrences []time.Time, at time.Time) {
	t.Helper()
	later, _ := slices.BinarySearchFunc(occurrences, at.Add(time.Nanosecond), time.Time.Compare)
	if next := table.Next(at); later < len(occurrences) && !next.Equal(occurrences[later]) {
		t.Fatalf("%+v: next after %s is %s, want %s", table, at, next, occurrences[later])
	}
	if newest, found := table.Newest(table.Since, at); found != (later > 0) || found && !newest.Equal(occurrences[later-1]) {
		t.Fatalf("%+v: newest at %s is %s, among %v", table, at, newest, occurrences)
	}
}
