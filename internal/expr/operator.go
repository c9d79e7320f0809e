package expr

import "github.com/hashicorp/hcl/v2/hclsyntax"

var operatorSigns = map[*hclsyntax.Operation]string{
	hclsyntax.OpLogicalOr: "||", hclsyntax.OpLogicalAnd: "&&", hclsyntax.OpLogicalNot: "!",
	hclsyntax.OpEqual: "==", hclsyntax.OpNotEqual: "!=",
	hclsyntax.OpGreaterThan: ">", hclsyntax.OpGreaterThanOrEqual: ">=",
	hclsyntax.OpLessThan: "<", hclsyntax.OpLessThanOrEqual: "<=",
	hclsyntax.OpAdd: "+", hclsyntax.OpSubtract: "-", hclsyntax.OpNegate: "-",
	hclsyntax.OpMultiply: "*", hclsyntax.OpDivide: "/", hclsyntax.OpModulo: "%",
}

var numberOperators = map[string]func(m *machine, a, b val) val{
	"+":  (*machine).add,
	"-":  (*machine).subtract,
	"*":  (*machine).multiply,
	"/":  (*machine).divide,
	"%":  (*machine).modulo,
	"<":  func(m *machine, a, b val) val { return m.compareNumbers(a, b) < 0 },
	"<=": func(m *machine, a, b val) val { return m.compareNumbers(a, b) <= 0 },
	">":  func(m *machine, a, b val) val { return m.compareNumbers(a, b) > 0 },
	">=": func(m *machine, a, b val) val { return m.compareNumbers(a, b) >= 0 },
}

func (c *compiler) conditional(e *hclsyntax.ConditionalExpr) node {
	condition, yes, no := as(c, e.Condition, (*machine).bool), c.compile(e.TrueResult), c.compile(e.FalseResult)
	return func(m *machine) val {
		if condition(m) {
			return yes(m)
		}
		return no(m)
	}
}

func (c *compiler) unary(e *hclsyntax.UnaryOpExpr) node {
	if e.Op == hclsyntax.OpLogicalNot {
		operand := as(c, e.Val, (*machine).bool)
		return func(m *machine) val { return !operand(m) }
	}
	operand := as(c, e.Val, (*machine).number)
	return func(m *machine) val { return m.negate(operand(m)) }
}

func (c *compiler) binary(e *hclsyntax.BinaryOpExpr) node {
	sign, line := operatorSigns[e.Op], lineOf(e.RHS)
	switch sign {
	case "&&":
		left, right := as(c, e.LHS, (*machine).bool), as(c, e.RHS, (*machine).bool)
		return func(m *machine) val { return left(m) && right(m) }
	case "||":
		left, right := as(c, e.LHS, (*machine).bool), as(c, e.RHS, (*machine).bool)
		return func(m *machine) val { return left(m) || right(m) }
	case "==", "!=":
		left, right, want := c.compile(e.LHS), c.compile(e.RHS), sign == "=="
		return func(m *machine) val {
			a, b := left(m), right(m)
			m.line = line
			m.spend(1)
			return m.equal(a, b) == want
		}
	}
	left, right, operate := as(c, e.LHS, (*machine).number), as(c, e.RHS, (*machine).number), numberOperators[sign]
	return func(m *machine) val { return operate(m, left(m), right(m)) }
}
