package expr

import (
	"fmt"
	"maps"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// builtin is a function of the library.
type builtin struct {
	least, most int // arguments
	run         func(m *machine, args list) val
}

// many is the most arguments of a function that takes any number.
const many = -1

// library holds every function. try and can have no run, because they evaluate their own arguments.
var library = func() map[string]builtin {
	all := map[string]builtin{"try": {1, many, nil}, "can": {1, 1, nil}}
	for _, group := range []map[string]builtin{
		stringFunctions, patternFunctions, formatFunctions, numberFunctions, listFunctions, objectFunctions,
		setFunctions, conversionFunctions, encodingFunctions, yamlFunctions, timeFunctions,
	} {
		maps.Copy(all, group)
	}
	return all
}()

// miscount says what is wrong with that number of arguments, or nothing.
func (b builtin) miscount(given int) string {
	if given >= b.least && (b.most == many || given <= b.most) {
		return ""
	}
	count, last := fmt.Sprint(b.least), b.least
	if b.most == many {
		count = "at least " + count
	} else if b.most > b.least {
		count, last = fmt.Sprintf("%d to %d", b.least, b.most), b.most
	}
	if last == 1 {
		return fmt.Sprintf("takes %s argument, not %d", count, given)
	}
	return fmt.Sprintf("takes %s arguments, not %d", count, given)
}

func (c *compiler) call(e *hclsyntax.FunctionCallExpr) node {
	name, line, expand, operands := e.Name, lineOf(e), e.ExpandFinal, c.compileAll(e.Args)
	f, known := library[name]
	switch {
	case !known:
		f = builtin{0, many, func(m *machine, args list) val { return m.callExtra(name, args) }}
	case f.run == nil && expand:
		return failing(line, name+`: cannot expand its arguments with "..."`)
	case f.run == nil && f.miscount(len(operands)) != "":
		return failing(line, name+": "+f.miscount(len(operands)))
	case name == "try":
		return tryNode(operands)
	case name == "can":
		return canNode(operands[0])
	}
	return func(m *machine) val {
		m.spend(2 + len(operands))
		args := make(list, len(operands))
		for i, operand := range operands {
			args[i] = operand(m)
		}
		m.line, m.function = line, name
		if last := len(args) - 1; expand {
			args = m.concat(list{args[:last], args[last]})
		}
		if problem := f.miscount(len(args)); problem != "" {
			m.fail("%s", problem)
		}
		result := f.run(m, args)
		m.function = ""
		return result
	}
}

// tryNode lets the failure of the last alternative through.
func tryNode(alternatives []node) node {
	last := len(alternatives) - 1
	return func(m *machine) val {
		m.spend(1)
		for _, alternative := range alternatives[:last] {
			if v, failed := m.attempt(alternative); failed == nil {
				return v
			}
		}
		return alternatives[last](m)
	}
}

func canNode(operand node) node {
	return func(m *machine) val {
		m.spend(1)
		_, failed := m.attempt(operand)
		return failed == nil
	}
}

func (m *machine) callExtra(name string, args list) val {
	f, ok := m.env.Functions[name]
	if !ok {
		m.fail("there is no such function here")
	}
	return m.callCty(f, args)
}
