package schedule

import (
	"strings"
	"testing"
	"time"
)

var synonyms = [][2]string{
	{"@Hourly", "0 * * * *"},
	{"@midnight", "@daily"},
	{"@annually", "0 0 1 JAN *"},
	{" @weekly\t", "0 0 * * 7"},
	{"*/20 9-17/4 * * *", "0,20,40 09,13,17 * * *"},
	{"10/25 * * * *", "10,35 * * * *"},
	{"0 0 * nov-December Fri-SUN", "0 0 * 11,12 0,5,6"},
	{"0 0 * * 1/2", "0 0 * * mon,wed,fri"},
	{"0 0 * * 0-0", "0 0 * * sunday"},
	{"@every 1d12h", "@every 36h"},
}

var refusals = map[string]string{
	"":                   "needs five fields and has 0",
	"0 0 * * * *":        "none for seconds",
	"TZ=UTC":             "attribute of its own",
	"@reboot":            "@hourly",
	"@daily 6":           "nothing may follow",
	"@every":             "one duration",
	"@every 99ms":        "at least 100ms",
	"@every -1h":         "negative",
	"@every week":        "not a duration",
	"60 * * * *":         `minute, "60" is not a number from 0 to 59`,
	"+1 * * * *":         "not a number",
	"1,,2 * * * *":       "not a number",
	"0 0 L * *":          "day of the month",
	"0 0 * * 8":          "a name such as MON",
	"0 0 * * MON-":       "a name such as MON",
	"0 22-2 * * *":       `"22-23,0-2"`,
	"*/0 * * * *":        "the step",
	"*/90 * * * *":       "@every 90m",
	"0 0 30 2 *":         "never comes",
	"0 0 31 4,JUN,9 */2": "never comes",
}

func TestSynonyms(t *testing.T) {
	for _, pair := range synonyms {
		if must(Parse(pair[0])) != must(Parse(pair[1])) {
			t.Errorf("%q differs from %q", pair[0], pair[1])
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range refusals {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestUnknownZones(t *testing.T) {
	for name, want := range map[string]string{
		"":              "IANA",
		"Mars/Olympus":  "IANA",
		"localtime":     "IANA",
		"Local":         "peer to peer",
		"utc":           `"UTC"?`,
		"europe/zurich": `"Europe/Zurich"?`,
		"new york":      `"America/New_York"?`,
		"Europe/Tokyo":  `"Asia/Tokyo"?`,
	} {
		if _, err := Zone(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

// Whatever parses has a next occurrence, on which Next and Newest agree.
func FuzzParse(f *testing.F) {
	for _, pair := range synonyms {
		f.Add(pair[0])
	}
	for text := range refusals {
		f.Add(text)
	}
	zone, now := must(Zone("America/Havana")), moment("2024-03-10T04:59:30Z")
	f.Fuzz(func(t *testing.T, text string) {
		cron, err := Parse(text)
		if err != nil {
			return
		}
		table := Timetable{Cron: cron, Zone: zone, Since: now}
		next := table.Next(now)
		if newest, _ := table.Newest(now, next); !next.After(now) || !newest.Equal(next) {
			t.Errorf("Next gives %s, and Newest %s", next, newest)
		}
		if early, found := table.Newest(now, next.Add(-time.Nanosecond)); found {
			t.Errorf("%s comes before the next, %s", early, next)
		}
	})
}
