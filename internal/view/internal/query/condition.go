package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	literals "github.com/pingcap/tidb/pkg/parser/test_driver" // despite its name, the parser's only literals outside of TiDB
)

var comparisons = map[opcode.Op][3]bool{
	opcode.EQ: equal, opcode.GE: atLeast, opcode.LE: atMost,
	opcode.NE: {true, false, true}, opcode.LT: {true, false, false}, opcode.GT: {false, false, true},
}

func comparison(at int, accepts [3]bool, a, b *term) *term {
	return &term{op: compare, at: at, accepts: accepts, operands: []*term{a, b}}
}

func apply(op operator, at int, operands ...*term) *term {
	return &term{op: op, at: at, operands: operands}
}

func negated(is bool, t *term) *term {
	if is {
		return apply(not, t.at, t)
	}
	return t
}

// condition returns a term also if it fails.
func (c *compiler) condition(node ast.ExprNode) *term {
	at := node.OriginTextPosition()
	switch e := node.(type) {
	case *ast.ParenthesesExpr:
		return c.condition(e.Expr)
	case *ast.ColumnNameExpr:
		return c.column(at, e.Name.Schema.O, e.Name.Table.O, e.Name.Name.O)
	case *literals.ValueExpr:
		return c.literal(at, e)
	case *ast.BinaryOperationExpr:
		if accepts, compares := comparisons[e.Op]; compares {
			return comparison(at, accepts, c.operand(e.L), c.operand(e.R))
		} else if op, logical := map[opcode.Op]operator{opcode.LogicAnd: and, opcode.LogicOr: or}[e.Op]; logical {
			return apply(op, at, c.condition(e.L), c.condition(e.R))
		}
	case *ast.UnaryOperationExpr:
		t := c.condition(e.V)
		if e.Op == opcode.Not || e.Op == opcode.Not2 {
			return apply(not, at, t)
		} else if e.Op == opcode.Minus && t.op == literal && t.value[0] >= '0' && t.value[0] <= '9' {
			return &term{op: literal, at: at, value: append([]byte("-"), t.value...)}
		}
	case *ast.IsNullExpr:
		return negated(e.Not, apply(isNull, at, c.operand(e.Expr)))
	case *ast.IsTruthExpr:
		return negated(e.Not, apply(isTrue, at, negated(e.True == 0, c.condition(e.Expr))))
	case *ast.BetweenExpr:
		t := c.operand(e.Expr)
		return negated(e.Not, apply(and, at, comparison(at, atLeast, t, c.operand(e.Left)), comparison(at, atMost, t, c.operand(e.Right))))
	case *ast.PatternInExpr:
		if e.Sel != nil {
			return c.condition(e.Sel)
		}
		t, either := c.operand(e.Expr), apply(or, at)
		for _, element := range e.List {
			either.operands = append(either.operands, comparison(at, equal, t, c.operand(element)))
		}
		return negated(e.Not, either)
	case *ast.PatternLikeOrIlikeExpr:
		return negated(e.Not, c.like(at, e))
	}
	c.fail(unsupported(at, describe(node)))
	return &term{op: literal, value: null}
}

func (c *compiler) operand(node ast.ExprNode) *term {
	t := c.condition(node)
	if t.op != column && t.op != literal {
		c.fail(unsupported(t.at, "a condition as the operand of a comparison"))
	}
	return t
}

func (c *compiler) literal(at int, e *literals.ValueExpr) *term {
	t := &term{op: literal, at: at, value: null}
	switch v := e.GetValue().(type) {
	case nil:
	case string:
		t.value, _ = json.Marshal(v)
	case int64, uint64, float64, *literals.MyDecimal:
		t.value = fmt.Append(nil, v)
	default:
		c.fail(unsupported(at, "a hexadecimal or binary literal"))
	}
	return t
}

func (c *compiler) like(at int, e *ast.PatternLikeOrIlikeExpr) *term {
	t, written := apply(like, at, c.operand(e.Expr)), c.operand(e.Pattern)
	if written.op != literal || written.value[0] != '"' {
		c.fail(unsupported(written.at, "a LIKE whose pattern is not a string in quotes"))
		return t
	}
	escape, escaped := '\\', false
	if e.EscapeExplicit {
		escape = rune(e.Escape)
	}
	var pattern strings.Builder
	if !e.IsLike {
		pattern.WriteString("(?i)")
	}
	pattern.WriteString("(?s)^")
	for _, r := range textOf(written.value) {
		switch {
		case !escaped && r == escape:
			escaped = true
			continue
		case !escaped && r == '%':
			pattern.WriteString(".*")
		case !escaped && r == '_':
			pattern.WriteString(".")
		default:
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped = false
	}
	compiled, err := regexp.Compile(pattern.String() + "$")
	if err != nil || escaped {
		c.fail(errorAt(written.at, "the pattern of LIKE is too long, or ends with its escape character"))
		return t
	}
	t.matches = compiled.MatchString
	return t
}

// describe names an expression that a view cannot have.
func describe(node ast.ExprNode) string {
	symbol := func(op opcode.Op) string {
		var written strings.Builder
		op.Format(&written)
		return "the operator " + strings.TrimSpace(written.String())
	}
	switch e := node.(type) {
	case *ast.AggregateFuncExpr:
		return "the aggregate function " + strings.ToUpper(e.F)
	case *ast.WindowFuncExpr:
		return "the window function " + strings.ToUpper(e.Name) + " with OVER"
	case *ast.FuncCallExpr:
		known := map[string]string{ast.DateLiteral: "DATE", ast.TimeLiteral: "TIME", ast.TimestampLiteral: "TIMESTAMP"}
		return "the function " + cmp.Or(known[e.FnName.L], strings.ToUpper(e.FnName.O))
	case *ast.FuncCastExpr:
		return "a CAST"
	case *ast.CaseExpr:
		return "a CASE"
	case *ast.SubqueryExpr, *ast.CompareSubqueryExpr:
		return "a subquery"
	case *ast.ExistsSubqueryExpr:
		return "a subquery with EXISTS"
	case *ast.BinaryOperationExpr:
		return symbol(e.Op)
	case *ast.UnaryOperationExpr:
		return symbol(e.Op)
	case *ast.PatternRegexpExpr:
		return "REGEXP"
	case *ast.SetCollationExpr:
		return "COLLATE"
	case *ast.RowExpr:
		return "a row of values"
	case *ast.VariableExpr, ast.ParamMarkerExpr:
		return "a variable or a parameter"
	}
	return "this kind of expression"
}
