package schedule

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/expr"
)

const (
	shortestInterval = 100 * time.Millisecond
	fieldOrder       = "minute, hour, day of the month, month and day of the week"
)

var shorthands = map[string]string{
	"@hourly":   "0 * * * *",
	"@daily":    "0 0 * * *",
	"@midnight": "0 0 * * *",
	"@weekly":   "0 0 * * 0",
	"@monthly":  "0 0 1 * *",
	"@yearly":   "0 0 1 1 *",
	"@annually": "0 0 1 1 *",
}

// Cron is a parsed expression: an interval, or the values that each field allows.
type Cron struct {
	every time.Duration

	minutes, hours, days, months, weekdays set
	eitherDay                              bool // one of days and weekdays is enough
}

// Parse reads five fields, a shorthand such as @daily, or @every and a duration.
// It refuses a date that never comes.
func Parse(text string) (Cron, error) {
	words := strings.Fields(text)
	switch {
	case len(words) > 0 && strings.HasPrefix(words[0], "@"):
		return parseShorthand(strings.ToLower(words[0]), words[1:])
	case len(words) > 0 && strings.Contains(words[0], "TZ="):
		return Cron{}, errors.New(`the time zone has an attribute of its own, as in timezone = "Europe/Zurich"`)
	case len(words) > 5:
		return Cron{}, fmt.Errorf(`it has %d fields and needs five: %s. There is none for seconds or years; `+
			`for short intervals write "@every 30s"`, len(words), fieldOrder)
	case len(words) < 5:
		return Cron{}, fmt.Errorf(`it needs five fields and has %d: write the %s, as in "30 6 * * MON-FRI", or a shorthand such as "@daily"`,
			len(words), fieldOrder)
	}
	return parseFields(words)
}

func parseShorthand(name string, rest []string) (Cron, error) {
	if name == "@every" {
		return parseInterval(rest)
	}
	fields, known := shorthands[name]
	switch {
	case !known:
		return Cron{}, fmt.Errorf("there is no shorthand %.40q; use @every with a duration, or one of %s",
			name, strings.Join(slices.Sorted(maps.Keys(shorthands)), ", "))
	case len(rest) > 0:
		return Cron{}, fmt.Errorf("nothing may follow %s; for another time, change the fields of %q", name, fields)
	}
	return Parse(fields)
}

func parseInterval(words []string) (Cron, error) {
	if len(words) != 1 {
		return Cron{}, errors.New(`@every takes one duration, as in "@every 90s" or "@every 1d12h"`)
	}
	every, err := expr.ParseDuration(words[0])
	if err != nil {
		return Cron{}, err
	}
	if every < shortestInterval {
		return Cron{}, fmt.Errorf("the interval of @every must be at least %s, but is %s", shortestInterval, every)
	}
	return Cron{every: every}, nil
}

func parseFields(words []string) (c Cron, err error) {
	for i, values := range []*set{&c.minutes, &c.hours, &c.days, &c.months, &c.weekdays} {
		if *values, err = fields[i].parse(words[i]); err != nil {
			return Cron{}, fmt.Errorf("in the field for the %s, %w", fields[i].what, err)
		}
	}
	if c.weekdays.has(lastSunday) {
		c.weekdays = c.weekdays&^(1<<lastSunday) | 1<<time.Sunday
	}
	c.eitherDay = words[2][0] != '*' && words[4][0] != '*'
	if !c.eitherDay && !c.hasDate() {
		return Cron{}, fmt.Errorf("that date never comes: month %.40s has no day %.40s. Choose an earlier day or another month", words[3], words[2])
	}
	return c, nil
}

// hasDate need not look at weekdays, since each date falls on all of them in time.
func (c Cron) hasDate() bool {
	const leapYear = 2000
	for month := time.January; month <= time.December; month++ {
		length := time.Date(leapYear, month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		if c.months.has(int(month)) && c.days&(1<<(length+1)-1) != 0 {
			return true
		}
	}
	return false
}
