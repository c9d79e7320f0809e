package expr

import (
	"math/big"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// node is a compiled expression. It evaluates its operands, sets the machine's line, then does what may fail.
type node func(*machine) val

type program struct {
	run   node
	slots int
}

type compiler struct {
	text      []byte
	slots     int
	variables map[string]int
	symbols   []symbol // of the enclosing for expressions, innermost last
	splats    map[*hclsyntax.AnonSymbolExpr]int
}

type symbol struct {
	name string
	slot int
}

func compile(tree hclsyntax.Expression, text []byte) *program {
	c := compiler{text: text, variables: map[string]int{}, splats: map[*hclsyntax.AnonSymbolExpr]int{}}
	run := c.compile(tree)
	return &program{run, c.slots}
}

func (c *compiler) newSlot() int {
	c.slots++
	return c.slots - 1
}

func lineOf(e hclsyntax.Node) int { return e.Range().Start.Line }

func (c *compiler) compile(e hclsyntax.Expression) node {
	switch e := e.(type) {
	case *hclsyntax.LiteralValueExpr:
		return c.literal(e.Val, e.SrcRange)
	case *hclsyntax.ParenthesesExpr:
		return c.compile(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return c.compile(e.Wrapped)
	case *hclsyntax.ScopeTraversalExpr:
		return c.reference(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return c.traverse(c.compile(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return indexNode(c.compile(e.Collection), c.compile(e.Key), e.BracketRange.Start.Line)
	case *hclsyntax.TupleConsExpr:
		elements := c.compileAll(e.Exprs)
		return func(m *machine) val { return m.evalAll(elements) }
	case *hclsyntax.ObjectConsExpr:
		return c.object(e)
	case *hclsyntax.ObjectConsKeyExpr:
		return c.objectKey(e)
	case *hclsyntax.TemplateExpr:
		return c.template(e)
	case *hclsyntax.TemplateJoinExpr:
		parts := c.compile(e.Tuple)
		return func(m *machine) val { return m.join("", m.list(parts(m))) }
	case *hclsyntax.ConditionalExpr:
		return c.conditional(e)
	case *hclsyntax.UnaryOpExpr:
		return c.unary(e)
	case *hclsyntax.BinaryOpExpr:
		return c.binary(e)
	case *hclsyntax.ForExpr:
		return c.forExpr(e)
	case *hclsyntax.SplatExpr:
		return c.splat(e)
	case *hclsyntax.AnonSymbolExpr:
		return slotNode(c.splats[e])
	case *hclsyntax.FunctionCallExpr:
		return c.call(e)
	}
	return failing(lineOf(e), "this kind of expression is not supported")
}

func (c *compiler) compileAll(exprs []hclsyntax.Expression) []node {
	nodes := make([]node, len(exprs))
	for i, e := range exprs {
		nodes[i] = c.compile(e)
	}
	return nodes
}

func (m *machine) evalAll(nodes []node) list {
	values := m.newList(len(nodes))
	for _, n := range nodes {
		values = append(values, n(m))
	}
	return values
}

// newList returns an empty list with room, already paid for, for that many elements.
func (m *machine) newList(room int) list {
	m.allocate(room, elementBytes)
	m.spend(room / 2)
	return make(list, 0, room)
}

func constant(v val) node { return func(*machine) val { return v } }

func slotNode(slot int) node { return func(m *machine) val { return m.slots[slot] } }

func failing(line int, message string) node {
	return func(m *machine) val {
		m.line = line
		m.fail("%s", message)
		return nil
	}
}

// literal reads a fraction or a large number from the source text, because HCL has rounded it to binary.
func (c *compiler) literal(v cty.Value, where hcl.Range) node {
	if n, ok := wholeLiteral(v); ok {
		return constant(n)
	}
	n, failed := newMachine(nil, 0).attempt(func(m *machine) val {
		if v.Type() == cty.Number {
			return m.parseNumber(numberText(where, c.text))
		}
		return m.fromCty(v)
	})
	if failed != nil {
		return failing(where.Start.Line, outOfRange)
	}
	return constant(n)
}

func wholeLiteral(v cty.Value) (int64, bool) {
	if v.Type() != cty.Number {
		return 0, false
	}
	n, accuracy := v.AsBigFloat().Int64()
	return n, accuracy == big.Exact
}

// numberText returns a number literal as written. The range of an index also covers its brackets or its dot.
func numberText(where hcl.Range, text []byte) string {
	tokens, _ := hclsyntax.LexExpression(where.SliceBytes(text), "", hcl.InitialPos)
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenNumberLit {
			return string(token.Bytes)
		}
	}
	return ""
}

func (c *compiler) reference(t hcl.Traversal) node {
	for _, s := range slices.Backward(c.symbols) {
		if s.name == t.RootName() {
			return c.traverse(slotNode(s.slot), t[1:])
		}
	}
	name, rest := splitVariable(t)
	slot, seen := c.variables[name]
	if !seen {
		slot = c.newSlot()
		c.variables[name] = slot
	}
	line := t.SourceRange().Start.Line
	return c.traverse(func(m *machine) val {
		m.line = line
		return m.variable(name, slot)
	}, rest)
}

func (c *compiler) traverse(from node, steps hcl.Traversal) node {
	for _, step := range steps {
		var key node
		switch step := step.(type) {
		case hcl.TraverseAttr:
			key = constant(step.Name)
		case hcl.TraverseIndex:
			key = c.literal(step.Key, step.SrcRange)
		}
		from = indexNode(from, key, step.SourceRange().Start.Line)
	}
	return from
}

func indexNode(collection, key node, line int) node {
	return func(m *machine) val {
		v, k := collection(m), key(m)
		m.line = line
		return m.index(v, k)
	}
}

func (c *compiler) object(e *hclsyntax.ObjectConsExpr) node {
	type item struct {
		key   func(*machine) string
		value node
	}
	items := make([]item, len(e.Items))
	for i, it := range e.Items {
		items[i] = item{as(c, it.KeyExpr, (*machine).string), c.compile(it.ValueExpr)}
	}
	return func(m *machine) val {
		m.allocate(len(items), memberBytes)
		members := make([]member, len(items))
		for i, it := range items {
			members[i] = member{it.key(m), it.value(m)}
		}
		return m.newObject(members)
	}
}

func (c *compiler) objectKey(e *hclsyntax.ObjectConsKeyExpr) node {
	if name := bareKey(e); name != "" {
		return constant(name)
	}
	return c.compile(e.Wrapped)
}

// bareKey returns the name of a key that is written as a plain word.
func bareKey(e *hclsyntax.ObjectConsKeyExpr) string {
	if e.ForceNonLiteral {
		return ""
	}
	return hcl.ExprAsKeyword(e.Wrapped)
}

// as compiles e with a conversion whose failure is reported at the line of e.
func as[T any](c *compiler, e hclsyntax.Expression, convert func(*machine, val) T) func(*machine) T {
	n, line := c.compile(e), lineOf(e)
	return func(m *machine) T {
		v := n(m)
		m.line = line
		m.spend(1)
		return convert(m, v)
	}
}

func (c *compiler) template(e *hclsyntax.TemplateExpr) node {
	if e.IsStringLiteral() {
		return c.compile(e.Parts[0])
	}
	parts := make([]func(*machine) string, len(e.Parts))
	for i, part := range e.Parts {
		parts[i] = as(c, part, (*machine).string)
	}
	return func(m *machine) val {
		texts := make([]string, 0, 8)
		for _, part := range parts {
			texts = append(texts, part(m))
		}
		return m.joinStrings("", texts)
	}
}
