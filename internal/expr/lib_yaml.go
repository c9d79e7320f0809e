package expr

import (
	"errors"
	"io"
	"math/big"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/osiris-hdb/osiris/internal/value"
)

// yamlNodeBytes is what the library needs for one node, with its tokens and events.
const yamlNodeBytes = 512

var yamlFunctions = map[string]builtin{
	"yamlencode": {1, 1, yamlEncode},
	"yamldecode": {1, 1, yamlDecode},
}

// yamlEncode writes Terraform's layout: blocks, sorted keys and quoted strings.
func yamlEncode(m *machine, args list) val {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	m.check(errors.Join(encoder.Encode(m.toYAML(args[0], 0)), encoder.Close()))
	return text.String()
}

func (m *machine) toYAML(v val, depth int) *yaml.Node {
	m.enterYAML(depth)
	indent := 2 * depth
	m.allocate(1, yamlNodeBytes+2*indent)
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch opened := m.open(v).(type) {
	case string:
		m.spend(len(opened) / 2)
		m.allocate(len(opened), 8)
		m.allocate(strings.Count(opened, "\n"), 2*indent)
		if node.Value, node.Style = opened, yaml.DoubleQuotedStyle; strings.Contains(opened, "\n") {
			node.Style = yaml.LiteralStyle
		}
	case list, set:
		node.Kind = yaml.SequenceNode
		for _, element := range m.list(opened) {
			node.Content = append(node.Content, m.toYAML(element, depth+1))
		}
	case object:
		node.Kind = yaml.MappingNode
		for _, member := range opened {
			node.Content = append(node.Content, m.toYAML(member.key, depth+1), m.toYAML(member.val, depth+1))
		}
	default:
		node.Value = string(m.encode(nil, v, true))
	}
	return node
}

// enterYAML pays for a node. Its limit on depth also ends an alias that contains itself.
func (m *machine) enterYAML(depth int) {
	m.spend(20)
	if depth > value.MaxDepth {
		m.fail("the value nests more than %d levels deep", value.MaxDepth)
	}
}

func yamlDecode(m *machine, args list) val {
	s := m.string(args[0])
	m.spend(100 + 2*len(s))
	m.allocate(len(s), yamlNodeBytes/2) // the library builds every node first, and two bytes can make one
	decoder := yaml.NewDecoder(strings.NewReader(s))
	var document yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil
	}
	m.check(err)
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		m.fail("the text goes on after its first document")
	}
	return m.fromYAML(document.Content[0], 0)
}

func (m *machine) fromYAML(node *yaml.Node, depth int) val {
	m.enterYAML(depth)
	switch node.Kind {
	case yaml.AliasNode:
		return m.fromYAML(node.Alias, depth)
	case yaml.SequenceNode:
		elements := m.newList(len(node.Content))
		for _, element := range node.Content {
			elements = append(elements, m.fromYAML(element, depth+1))
		}
		return elements
	case yaml.MappingNode:
		return m.fromYAMLMapping(node.Content, depth+1)
	}
	return m.fromYAMLScalar(node)
}

// fromYAMLMapping takes keys and values in turn. Its own members win over those merged in with <<,
// and of those the first.
func (m *machine) fromYAMLMapping(pairs []*yaml.Node, depth int) object {
	m.allocate(len(pairs)/2, memberBytes)
	var merged, own []member
	for ; len(pairs) > 0; pairs = pairs[2:] {
		v := m.fromYAML(pairs[1], depth)
		if pairs[0].ShortTag() != "!!merge" {
			own = append(own, member{m.string(m.fromYAML(pairs[0], depth)), v})
			continue
		}
		sources, several := v.(list)
		if !several {
			sources = list{v}
		}
		for i := range sources {
			source := m.object(sources[len(sources)-1-i])
			m.allocate(len(source), memberBytes)
			merged = append(merged, source...)
		}
	}
	return m.newObject(append(merged, own...))
}

func (m *machine) fromYAMLScalar(node *yaml.Node) val {
	m.spend(len(node.Value) / 8)
	switch tag := node.ShortTag(); tag {
	case "!!null":
		return nil
	case "!!bool":
		var b bool
		m.check(node.Decode(&b))
		return b
	case "!!int":
		var n big.Int
		if len(node.Value) > maxDigits {
			m.fail(outOfRange)
		}
		if _, ok := n.SetString(strings.ReplaceAll(node.Value, "_", ""), 0); !ok {
			m.mismatch("a number", node.Value)
		}
		return m.fromInt(&n)
	case "!!float":
		return m.parseNumber(strings.ReplaceAll(node.Value, "_", ""))
	case "!!str", "!!timestamp", "!!binary", "!!merge":
		return node.Value
	default:
		m.fail("the tag %s is not supported", quoted(tag))
	}
	return nil
}
