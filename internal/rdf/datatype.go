package rdf

import (
	"regexp"
	"strings"
)

// datatype is one of XML Schema's. Those that are not listed admit any literal.
type datatype struct {
	form *regexp.Regexp
	bare bool // JSON writes it without quotes
}

func (d datatype) admits(text string) bool {
	return d.form == nil || d.form.MatchString(strings.TrimSpace(text))
}

var datatypes = func() map[string]datatype {
	const (
		decimal = `[+-]?(\d+\.?\d*|\.\d+)`
		date    = `-?\d{4,}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])`
		clock   = `([01]\d|2[0-4]):[0-5]\d:[0-5]\d(\.\d+)?`
		zone    = `(Z|[+-]\d\d:\d\d)?`
	)
	all := map[string]datatype{}
	define := func(names, form string, bare bool) {
		d := datatype{regexp.MustCompile(`^(` + form + `)$`), bare}
		for name := range strings.FieldsSeq(names) {
			all[name] = d
		}
	}
	define("integer long int short byte", `[+-]?\d+`, true)
	define("nonNegativeInteger unsignedLong unsignedInt unsignedShort unsignedByte", `\+?\d+`, true)
	define("positiveInteger", `\+?0*[1-9]\d*`, true)
	define("nonPositiveInteger", `-\d+|\+?0+`, true)
	define("negativeInteger", `-0*[1-9]\d*`, true)
	define("decimal", decimal, true)
	define("double float", decimal+`([eE][+-]?\d+)?|[+-]?INF|NaN`, true)
	define("boolean", `true|false|0|1`, true)
	define("date", date+zone, false)
	define("time", clock+zone, false)
	define("dateTime", date+"T"+clock+zone, false)
	return all
}()
