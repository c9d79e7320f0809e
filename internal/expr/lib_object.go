package expr

var objectFunctions = map[string]builtin{
	"keys":      ofMembers(func(m member) val { return m.key }),
	"values":    ofMembers(func(m member) val { return m.val }),
	"lookup":    {2, 3, lookup},
	"merge":     {0, many, merge},
	"zipmap":    {2, 2, zipMap},
	"transpose": {1, 1, transpose},
}

func ofMembers(part func(member) val) builtin {
	return builtin{1, 1, func(m *machine, args list) val {
		members := m.object(args[0])
		parts := m.newList(len(members))
		for _, member := range members {
			parts = append(parts, part(member))
		}
		return parts
	}}
}

func lookup(m *machine, args list) val {
	key := m.string(args[1])
	if found, ok := m.member(args[0], key); ok {
		return found
	}
	if len(args) < 3 {
		m.fail("the object has no attribute %s, and no default is given", quoted(key))
	}
	return args[2]
}

func merge(m *machine, args list) val {
	var members []member
	for _, arg := range args {
		if !isNull(arg) {
			more := m.object(arg)
			m.allocate(len(more), memberBytes)
			members = append(members, more...)
		}
	}
	return m.newObject(members)
}

func zipMap(m *machine, args list) val {
	keys, values := m.list(args[0]), m.list(args[1])
	if len(keys) != len(values) {
		m.fail("there are %d keys for %d values", len(keys), len(values))
	}
	m.allocate(len(keys), memberBytes)
	members := make([]member, len(keys))
	for i, key := range keys {
		members[i] = member{m.string(key), values[i]}
	}
	return m.newObject(members)
}

func transpose(m *machine, args list) val {
	var swapped []member
	for _, entry := range m.object(args[0]) {
		m.spend(1)
		for _, element := range m.list(entry.val) {
			m.allocate(1, memberBytes)
			swapped = append(swapped, member{m.string(element), entry.key})
		}
	}
	return m.groupByKey(swapped)
}
