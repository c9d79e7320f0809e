package expr

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// ParseDuration reads one of Go's durations, which may start with a number of days: "90s", "1d12h", "1.5d".
// A day is 24 hours. It refuses a negative duration.
func ParseDuration(s string) (time.Duration, error) {
	d, err := parseSignedDuration(s)
	if d < 0 {
		return 0, fmt.Errorf("the duration %s is negative", quoted(s))
	}
	return d, err
}

func parseSignedDuration(s string) (time.Duration, error) {
	d, ok := parseMagnitude(unsigned(s))
	if !ok {
		return 0, fmt.Errorf(`%s is not a duration: write numbers with the units ms, s, m, h or d, `+
			`such as "30s" or "1d12h", up to 292 years`, quoted(s))
	}
	if s[0] == '-' {
		return -d, nil
	}
	return d, nil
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
	if errDays != nil || errRest != nil || !isDigits(strings.Replace(days, ".", "", 1)) || asHours > (math.MaxInt64-d)/24 {
		return 0, false
	}
	return 24*asHours + d, true
}
