package schedule

import (
	"fmt"
	"strconv"
	"strings"
)

// lastSunday is Sunday at the end of the week, where 0 has it at the start.
const lastSunday = 7

// set has a bit for each value that a field allows.
type set uint64

func (s set) has(value int) bool { return s&(1<<value) != 0 }

// field describes one of the five.
type field struct {
	what        string
	least, most int
	names       []string // from least on
}

var fields = [...]field{
	{what: "minute", most: 59},
	{what: "hour", most: 23},
	{what: "day of the month", least: 1, most: 31},
	{what: "month", least: 1, most: 12, names: strings.Fields(
		"january february march april may june july august september october november december")},
	{what: "day of the week", most: lastSunday, names: strings.Fields("sunday monday tuesday wednesday thursday friday saturday")},
}

func (f field) parse(list string) (values set, err error) {
	for item := range strings.SplitSeq(list, ",") {
		span, stepText, stepped := strings.Cut(item, "/")
		from, to, err := f.span(span, stepped)
		step := 1
		if err == nil && stepped {
			step, err = f.step(stepText)
		}
		if err != nil {
			return 0, err
		}
		for value := from; value <= to; value += step {
			values |= 1 << value
		}
	}
	return values, nil
}

// span reads "*", a range or a value. A value with a step runs on to the end of the field.
func (f field) span(text string, stepped bool) (from, to int, err error) {
	if text == "*" {
		return f.least, f.most, nil
	}
	first, last, isRange := strings.Cut(text, "-")
	from, err = f.value(first)
	switch {
	case err != nil || !isRange && !stepped:
		return from, from, err
	case !isRange && f.most == lastSunday:
		return from, max(from, lastSunday-1), nil
	case !isRange:
		return from, f.most, nil
	}
	if to, err = f.value(last); to == 0 && from > 0 && f.most == lastSunday {
		to = lastSunday // FRI-SUN
	}
	if err == nil && to < from {
		err = fmt.Errorf(`the range %.40q runs backwards; to wrap round, write "%d-%d,%d-%d"`, text, from, f.most, f.least, to)
	}
	return from, to, err
}

func (f field) value(text string) (int, error) {
	for i, name := range f.names {
		if strings.EqualFold(text, name) || strings.EqualFold(text, name[:3]) {
			return f.least + i, nil
		}
	}
	if n, ok := number(text); ok && f.least <= n && n <= f.most {
		return n, nil
	}
	allowed := fmt.Sprintf("a number from %d to %d", f.least, f.most)
	if f.names != nil {
		allowed += ", a name such as " + strings.ToUpper(f.names[1][:3])
	}
	return 0, fmt.Errorf(`%.40q is not %s or "*"`, text, allowed)
}

func (f field) step(text string) (int, error) {
	size := f.most - f.least + 1
	if n, ok := number(text); ok && 1 <= n && n <= size {
		return n, nil
	}
	return 0, fmt.Errorf(`the step %.40q is not a number from 1 to %d; for a longer interval use @every, as in "@every 90m"`, text, size)
}

func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 8)
	return int(n), err == nil
}
