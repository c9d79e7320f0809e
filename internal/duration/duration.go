// Package duration reads durations as users write them. It stands apart from the expressions so that
// a client of the API needs no HCL.
package duration

import (
	"math"
	"strings"
	"time"
)

// Parse reads one of Go's durations, which may start with a number of days: "90s", "1d12h", "-1.5d".
// A day is 24 hours.
func Parse(s string) (d time.Duration, ok bool) {
	if magnitude, negative := strings.CutPrefix(s, "-"); negative {
		d, ok = parseMagnitude(magnitude)
		return -d, ok
	}
	return parseMagnitude(strings.TrimPrefix(s, "+"))
}

func parseMagnitude(s string) (time.Duration, bool) {
	if strings.ContainsAny(s, "+-") {
		return 0, false
	}
	days, rest, found := strings.Cut(s, "d")
	if !found {
		d, err := time.ParseDuration(s)
		return d, err == nil
	}
	if rest == "" {
		rest = "0s"
	}
	asHours, errDays := time.ParseDuration(days + "h")
	d, errRest := time.ParseDuration(rest)
	if errDays != nil || errRest != nil || strings.Trim(days, "0123456789.") != "" || asHours > (math.MaxInt64-d)/24 {
		return 0, false
	}
	return 24*asHours + d, true
}
