package expr

import "slices"

var conversionFunctions = map[string]builtin{
	"tostring": conversion((*machine).string),
	"tonumber": conversion((*machine).number),
	"tobool":   conversion((*machine).bool),
	"toset":    conversion((*machine).newSet),
	"tolist":   conversion(func(m *machine, v val) list { return m.unify(m.list(v)) }),
	"tomap":    conversion(toMap),
}

// conversion lets null through.
func conversion[T any](convert func(*machine, val) T) builtin {
	return builtin{1, 1, func(m *machine, args list) val {
		if isNull(args[0]) {
			return nil
		}
		return convert(m, args[0])
	}}
}

// unify returns a copy in which, if any element is a string, numbers and bools are strings too.
func (m *machine) unify(elements list) list {
	anyString := slices.ContainsFunc(elements, isString)
	return m.mapList(elements, func(v val) val {
		if !anyString || isString(v) || isNull(v) || isList(v) || isObject(v) {
			return v
		}
		return m.string(v)
	})
}

func isString(v val) bool {
	if r, ok := v.(*raw); ok {
		return r.text[0] == '"'
	}
	_, ok := v.(string)
	return ok
}

func toMap(m *machine, v val) val {
	keys, values := objectFunctions["keys"].run(m, list{v}), objectFunctions["values"].run(m, list{v})
	return zipMap(m, list{keys, m.unify(m.list(values))})
}
