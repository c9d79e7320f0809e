package trial

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	maxDiffLines = 60
	maxLineBytes = 400
	// lookAhead is how many unexpected calls in a row a diff can tell from calls that are merely wrong.
	lookAhead = 50
)

func (p pattern) matches(v json.RawMessage) bool {
	for name, wanted := range p {
		if got, _ := value.Field(v, name); value.Digest(orNull(got)) != value.Digest(wanted) {
			return false
		}
	}
	return true
}

// over returns v as it would be if it matched.
func (p pattern) over(v json.RawMessage) json.RawMessage {
	members, _ := value.Members(v)
	for name, wanted := range p {
		members = append(members, value.Member{Key: name, Value: wanted})
	}
	return value.Object(members...) // of repeated keys, the last counts
}

func matchAll(want []pattern, got []*attempt) bool {
	return slices.EqualFunc(want, got, func(p pattern, a *attempt) bool { return p.matches(a.json()) })
}

func diffValues(want, got json.RawMessage) string {
	return unified(layOut(want, "  "), layOut(got, "  "))
}

// diffCalls gives each call a line. An expected call that matches takes the line of its match, so
// that the fields which it leaves open make no difference.
func diffCalls(want []pattern, got []*attempt) string {
	shown := map[string]bool{"step": true, "action": true}
	for _, p := range want {
		for name := range p {
			shown[name] = true
		}
	}
	var expected, actual strings.Builder
	calls, lines := make([]json.RawMessage, len(got)), make([]string, len(got))
	for i, a := range got {
		calls[i] = a.json()
		lines[i] = callLine(maps.Collect(value.EachMember(value.Project(calls[i], func(name string) bool { return shown[name] }))))
		actual.WriteString(lines[i])
	}
	next := 0
	for _, p := range want {
		if i := slices.IndexFunc(calls[next:min(len(calls), next+lookAhead)], p.matches); i >= 0 {
			expected.WriteString(lines[next+i])
			next += i + 1
		} else {
			expected.WriteString(callLine(p))
		}
	}
	return unified(expected.String(), actual.String())
}

func callLine(fields pattern) string {
	var words []string
	if action, _ := value.Text(fields["action"]); action == actionUndo {
		words = append(words, action)
	}
	if step, ok := value.Text(fields["step"]); ok {
		words = append(words, step)
	}
	for _, name := range []string{"service", "peer", "attempt", "status", "input"} {
		if v := fields[name]; v != nil {
			words = append(words, name+"="+strings.TrimSpace(layOut(v, "")))
		}
	}
	return strings.Join(words, " ") + "\n"
}

// layOut writes a value with its keys sorted, and a line end.
func layOut(v json.RawMessage, indent string) string {
	var tree any
	var out strings.Builder
	decoder, encoder := json.NewDecoder(bytes.NewReader(v)), json.NewEncoder(&out)
	decoder.UseNumber()
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if decoder.Decode(&tree) != nil || encoder.Encode(tree) != nil {
		return string(v) + "\n"
	}
	return out.String()
}

func unified(expected, actual string) string {
	lines := []string{"- expected", "+ actual"}
	changes := strings.Split(strings.TrimSuffix(string(diff.Diff("", []byte(expected), "", []byte(actual))), "\n"), "\n")
	const header = 4 // its names, and the first hunk's numbers
	for i, line := range changes[min(header, len(changes)):] {
		if i == maxDiffLines {
			lines = append(lines, fmt.Sprintf("... and %d more lines", len(changes)-header-i))
			break
		}
		if strings.HasPrefix(line, "@@") {
			line = " ..."
		}
		lines = append(lines, line[:1]+" "+render.Clip(line[1:], maxLineBytes))
	}
	return strings.Join(slices.Insert(lines, 2, ""), "\n")
}

func brief(v json.RawMessage) string { return render.Clip(string(v), maxLineBytes) }
