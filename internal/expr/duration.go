package expr

import (
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/duration"
)

// ParseDuration is duration.Parse with a refusal in words. It refuses a negative duration too.
func ParseDuration(s string) (time.Duration, error) {
	d, err := parseSignedDuration(s)
	if d < 0 {
		return 0, fmt.Errorf("the duration %s is negative", quoted(s))
	}
	return d, err
}

func parseSignedDuration(s string) (time.Duration, error) {
	d, ok := duration.Parse(s)
	if !ok {
		return 0, fmt.Errorf(`%s is not a duration: write numbers with the units ms, s, m, h or d, `+
			`such as "30s" or "1d12h", up to 292 years`, quoted(s))
	}
	return d, nil
}
