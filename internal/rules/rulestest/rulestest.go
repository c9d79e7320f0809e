// Package rulestest makes up documents and rules over a small vocabulary, so that they often meet.
package rulestest

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

var (
	classes    = []string{"A", "B", "C"}
	properties = []string{"p", "q", "r"}
	literals   = []string{"1", "1.0", "2", "10", "-3", "1a", "ab", "b", ""}
	operators  = []string{"=", "=", "=", "=", "!=", "<", "<=", ">", ">=", "contains"}
)

func pick(random *rand.Rand, from []string) string { return from[random.IntN(len(from))] }

func resource(random *rand.Rand) string { return fmt.Sprint("x:", random.IntN(7)) }

// Document returns Turtle, which now and then declares a subclass.
func Document(random *rand.Rand) string {
	var text strings.Builder
	if random.IntN(6) == 0 {
		fmt.Fprintf(&text, "<x:%s> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <x:%s> .\n", pick(random, classes), pick(random, classes))
	}
	for range 1 + random.IntN(3) {
		fmt.Fprintf(&text, "<%s> a <x:%s>", resource(random), pick(random, classes))
		for range random.IntN(5) {
			value := "<" + resource(random) + ">"
			if random.IntN(2) == 0 {
				value = "'" + pick(random, literals) + "'"
			}
			if random.IntN(8) == 0 {
				value = "(" + value + " " + value + ")"
			}
			fmt.Fprintf(&text, " ; <x:%s> %s", pick(random, properties), value)
		}
		text.WriteString(" .\n")
	}
	return text.String()
}

// Rule returns one of up to three variables. It may be past the limits.
func Rule(random *rand.Rand) string {
	variables := []string{"u", "v", "w"}[:1+random.IntN(2)*random.IntN(3)]
	var declared []string
	for _, v := range variables {
		declared = append(declared, pick(random, append([]string{"Resource"}, classes...))+" "+v)
	}
	path := func() string {
		text := pick(random, variables)
		for range []int{0, 1, 1, 1, 2, 2, 3}[random.IntN(7)] {
			text += "." + pick(random, properties)
		}
		return text
	}
	var condition func(depth int) string
	condition = func(depth int) string {
		if depth > 0 && random.IntN(2) == 0 {
			return "(" + condition(depth-1) + pick(random, []string{" AND ", " AND ", " OR "}) + condition(depth-1) + ")"
		}
		sides := []string{path(), "'" + pick(random, append([]string{resource(random)}, literals...)) + "'"}
		if random.IntN(5) < len(variables) {
			sides[1] = path()
		}
		first := random.IntN(5) / 4
		return sides[first] + " " + pick(random, operators) + " " + sides[1-first]
	}
	rule := "search " + strings.Join(declared, ", ") + " register " + pick(random, variables)
	if random.IntN(10) > 0 {
		rule += " where " + condition(2)
	}
	return rule
}
