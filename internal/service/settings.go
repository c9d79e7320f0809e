package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/value"
)

const maxConcurrency = 1_000_000

func readConcurrency(v json.RawMessage) (int, error) {
	n, err := strconv.Atoi(string(v))
	if err != nil || n < 1 || n > maxConcurrency {
		return 0, fmt.Errorf("must be a whole number from 1 to %d", maxConcurrency)
	}
	return n, nil
}

func readCost(v json.RawMessage) (float64, error) {
	cost, err := strconv.ParseFloat(string(v), 64)
	if err != nil || cost < 0 {
		return 0, errors.New("must be a number that is not negative")
	}
	return cost, nil
}

func readTimeout(v json.RawMessage) (time.Duration, error) {
	text, _ := value.Text(v)
	timeout, err := expr.ParseDuration(text)
	if err != nil || timeout == 0 {
		return 0, errors.New(`must be a duration above zero, such as "30s", "5m" or "1d"`)
	}
	return timeout, nil
}

// readRate returns the time between two starts.
func readRate(v json.RawMessage) (time.Duration, error) {
	text, _ := value.Text(v)
	calls, per, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	if !strings.ContainsAny(per, "0123456789") {
		per = "1" + per
	}
	count, errCount := strconv.ParseFloat(calls, 64)
	period, errPeriod := expr.ParseDuration(per)
	interval := math.Ceil(float64(period) / count)
	if usable := interval >= 1 && interval < math.MaxInt64; errCount != nil || errPeriod != nil || !usable {
		return 0, errors.New(`must be a number of calls per unit of time (s, m, h or d), such as "10/s", "100/h" or "1/5m"`)
	}
	return time.Duration(interval), nil
}
