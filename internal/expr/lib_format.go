package expr

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty/function/stdlib"
)

var formatFunctions = map[string]builtin{
	"format":     {1, many, format},
	"formatlist": {1, many, formatList},
}

// widestNumber is where package fmt may put a complaint in the place of the number.
const widestNumber = 1_000_000

// verbSyntax captures the flags, width, precision, argument number and letter of a verb.
var verbSyntax = regexp.MustCompile(`^%([-+# 0]*)(\d*)(\.\d*)?(?:\[(\d+)\])?([a-zA-Z%])`)

// format hands cty one verb at a time, so that each is paid for before it is carried out.
func format(m *machine, args list) val {
	rest, args := m.string(args[0]), args[1:]
	var parts []string
	next, used := 0, 0
	for {
		at := strings.IndexByte(rest, '%')
		if at < 0 {
			break
		}
		m.spend(10)
		verb := verbSyntax.FindStringSubmatch(rest[at:])
		if verb == nil {
			m.fail("%s does not start with a valid verb; write %%%% for a percent sign", quoted(rest[at:]))
		}
		parts, rest = append(parts, rest[:at]), rest[at+len(verb[0]):]
		if verb[5] == "%" {
			parts = append(parts, "%")
			continue
		}
		if verb[4] != "" {
			next = looseInt(verb[4]) - 1
		}
		if next < 0 || next >= len(args) {
			m.fail("there is no argument for %s", quoted(verb[0]))
		}
		parts = append(parts, m.formatOne(verb[1], verb[2], verb[3], verb[5], args[next]))
		next++
		used = max(used, next)
	}
	if used < len(args) {
		m.fail("too many arguments: the format uses %d of %d", used, len(args))
	}
	return m.joinStrings("", append(parts, rest))
}

// looseInt reads digits; none are 0, and too many are the largest int32.
func looseInt(digits string) int {
	n, _ := strconv.ParseInt(digits, 10, 32)
	return int(n)
}

func (m *machine) formatOne(flags, width, precision, letter string, arg val) string {
	columns, decimals := looseInt(width), looseInt(strings.TrimPrefix(precision, "."))
	size := columns/2 + decimals/2
	m.allocate(size, 8)
	m.spend(size / 4)
	asJSON := isNull(arg) || isList(arg) || isObject(arg) || strings.Contains(flags, "#")
	switch {
	case letter == "v" && asJSON:
		arg, flags, letter = m.jsonEncode(arg), strings.ReplaceAll(flags, "#", ""), "s"
	case letter == "v":
		arg, letter = m.string(arg), "s"
	case !strings.Contains("sqt", letter):
		if arg = m.number(arg); max(columns, decimals) > widestNumber {
			m.fail("the width and precision of a number may be %d at most", widestNumber)
		}
	}
	if _, whole := arg.(int64); flags+width+precision == "" && (letter == "s" || letter == "d" && whole) {
		return m.string(arg)
	}
	return m.callCty(stdlib.FormatFunc, list{"%" + flags + width + precision + letter, arg}).(string)
}

// formatList formats once for each element of its list arguments, repeating the other arguments.
func formatList(m *machine, args list) val {
	rows := -1
	for _, arg := range args[1:] {
		if !isList(arg) {
			continue
		}
		if length := len(m.list(arg)); rows < 0 {
			rows = length
		} else if length != rows {
			m.fail("the lists differ in length: %d and %d", rows, length)
		}
	}
	if rows < 0 {
		rows = 1
	}
	result, row := m.newList(rows), append(m.newList(len(args)), args...)
	for i := range rows {
		m.spend(len(args))
		for j := 1; j < len(args); j++ {
			if isList(args[j]) {
				row[j] = m.list(args[j])[i]
			}
		}
		result = append(result, format(m, row))
	}
	return result
}
