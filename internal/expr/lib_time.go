package expr

import (
	"time"

	"github.com/zclconf/go-cty/cty/function/stdlib"
)

var timeFunctions = map[string]builtin{
	"formatdate": viaCty(stdlib.FormatDateFunc),
	"timeadd":    {2, 2, timeAdd},
	"timecmp":    {2, 2, func(m *machine, a list) val { return int64(m.time(a[0]).Compare(m.time(a[1]))) }},
}

// timeAdd keeps fractions of a second, or a sleep until the result would end early.
func timeAdd(m *machine, args list) val {
	t := m.time(args[0])
	d, err := parseSignedDuration(m.string(args[1]))
	m.check(err)
	// Parse picks this machine's zone if the offset fits, and daylight saving would then change the text.
	_, offset := t.Zone()
	return t.In(time.FixedZone("", offset)).Add(d).Format(time.RFC3339Nano)
}
