package expr

import (
	"errors"
	"math/big"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
)

// ctyCallSteps is the fixed cost of a call through cty.
const ctyCallSteps = 40

// viaCty offers a function of cty that has a fixed number of arguments, and a result in proportion to them.
func viaCty(f function.Function) builtin {
	count := len(f.Params())
	return builtin{count, count, func(m *machine, args list) val { return m.callCty(f, args) }}
}

// callCty calls a function whose arguments and result are strings, numbers, bools or null.
func (m *machine) callCty(f function.Function, args list) val {
	m.spend(ctyCallSteps)
	params, rest := f.Params(), f.VarParam()
	converted := make([]cty.Value, len(args))
	for i, arg := range args {
		want := cty.DynamicPseudoType
		if i < len(params) {
			want = params[i].Type
		} else if rest != nil {
			want = rest.Type
		}
		var err error
		if converted[i], err = convert.Convert(m.toCty(arg, want), want); err != nil {
			m.mismatch("a "+want.FriendlyName(), arg)
		}
	}
	result, err := f.Call(converted)
	if crash := (function.PanicError{}); errors.As(err, &crash) {
		m.fail("these arguments are not valid") // its text is a stack trace
	}
	m.check(err)
	return m.fromCty(result)
}

func (m *machine) toCty(v val, want cty.Type) cty.Value {
	switch want {
	case cty.String:
		v = m.string(v)
	case cty.Number:
		v = m.number(v)
	}
	switch v := m.open(v).(type) {
	case nil:
		return cty.NullVal(cty.String)
	case bool:
		return cty.BoolVal(v)
	case string:
		m.spend(len(v) / 2) // cty splits strings into graphemes
		return cty.StringVal(m.composed(v))
	case int64:
		m.spend(10)
		return cty.NumberIntVal(v)
	case *big.Rat:
		text := m.formatNumber(v)
		m.spend(1000 + 20*len(text)) // cty is slow to print 512 bits
		return cty.MustParseNumberVal(text)
	}
	m.mismatch("a string, number or bool", v)
	return cty.NilVal
}

func (m *machine) fromCty(v cty.Value) val {
	switch {
	case !v.IsKnown():
	case v.IsNull():
		return nil
	case v.Type() == cty.String:
		m.allocate(len(v.AsString()), 1)
		return v.AsString()
	case v.Type() == cty.Bool:
		return v.True()
	case v.Type() == cty.Number:
		if n, ok := wholeLiteral(v); ok {
			return n
		}
		return m.parseNumber(v.AsBigFloat().Text('g', -1))
	}
	m.fail("the result is not a string, number or bool")
	return nil
}
