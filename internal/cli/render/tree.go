package render

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// A sequence is the process's body, or one branch, case, option, item or round.
type sequence struct {
	key     string
	entries []*entry
	blocks  map[string]*entry

	shape    uint64 // equal for sequences that went alike; 0 until measured
	troubled bool   // something in it did not complete
}

// An entry is either the consecutive attempts of one call that ended alike, or a compound block.
type entry struct {
	attempts []*api.Step

	name     string
	repeated bool // its members are items or rounds
	members  []*sequence
	byKey    map[string]*sequence
}

// grow arranges steps by their paths, each sequence in causal order.
func grow(steps []api.Step) *sequence {
	root := &sequence{}
	for i := range steps {
		at := root
		for _, element := range steps[i].Path {
			at = at.enter(element)
		}
		at.add(&steps[i])
	}
	return root
}

func (s *sequence) enter(element string) *sequence {
	name, key, repeated := element, "", false
	if i := strings.IndexAny(element, "/["); i >= 0 {
		name, key, repeated = element[:i], element[i+1:], element[i] == '['
	}
	if repeated {
		key = strings.TrimSuffix(key, "]")
	}
	block := s.blocks[name]
	if block == nil {
		if s.blocks == nil {
			s.blocks = map[string]*entry{}
		}
		block = &entry{name: name, repeated: repeated, byKey: map[string]*sequence{}}
		s.blocks[name], s.entries = block, append(s.entries, block)
	}
	member := block.byKey[key]
	if member == nil {
		member = &sequence{key: key}
		block.byKey[key], block.members = member, append(block.members, member)
	}
	return member
}

func (s *sequence) add(step *api.Step) {
	if n := len(s.entries); n > 0 && len(s.entries[n-1].attempts) > 0 {
		last := s.entries[n-1]
		if first := last.attempts[0]; first.Key == step.Key && ending(first) == ending(step) {
			last.attempts = append(last.attempts, step)
			return
		}
	}
	s.entries = append(s.entries, &entry{attempts: []*api.Step{step}})
}

// ending is what two attempts must share to count as alike: not their peer, time or values.
func ending(step *api.Step) [4]string {
	return [4]string{step.Name, step.Action, step.Status, cmp.Or(step.Error, &api.Failure{}).Code}
}

// measure sets shape and troubled. An inner block counts by the kinds of its members, not their number.
func (s *sequence) measure() {
	if s.shape != 0 {
		return
	}
	hash := fnv.New64a()
	for _, e := range s.entries {
		if len(e.attempts) > 0 {
			fmt.Fprint(hash, ending(e.attempts[0]))
			s.troubled = s.troubled || e.attempts[0].Status != api.Completed
			continue
		}
		shapes := map[string]bool{}
		for _, member := range e.members {
			member.measure()
			shape := strconv.FormatUint(member.shape, 16)
			if !e.repeated {
				shape += member.key // another case is another way to go
			}
			shapes[shape], s.troubled = true, s.troubled || member.troubled
		}
		fmt.Fprint(hash, e.name, slices.Sorted(maps.Keys(shapes)))
	}
	s.shape = hash.Sum64() | 1
}

// byIndex orders indexes as numbers, and map keys as text after them.
func byIndex(a, b *sequence) int {
	i, errA := strconv.Atoi(a.key)
	j, errB := strconv.Atoi(b.key)
	switch {
	case errA == nil && errB == nil:
		return cmp.Compare(i, j)
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	}
	return cmp.Compare(a.key, b.key)
}

// A treeWriter turns a tree into rows.
type treeWriter struct {
	now    time.Time
	all    bool
	rows   []Row
	folded bool
}

// twig returns the lines to draw before a child, and before that child's own children.
func twig(indent string, last bool) (lead, inner string) {
	if last {
		return indent + "└─ ", indent + "   "
	}
	return indent + "├─ ", indent + "│  "
}

func (w *treeWriter) sequence(s *sequence, indent string) {
	for i, e := range s.entries {
		if last := i == len(s.entries)-1; len(e.attempts) > 0 {
			w.attempts(e.attempts, indent, last)
		} else {
			w.block(e, indent, last)
		}
	}
}

func (w *treeWriter) attempts(attempts []*api.Step, indent string, last bool) {
	fold := !w.all && len(attempts) > fewAlike
	for i, step := range attempts {
		final := i == len(attempts)-1
		lead, _ := twig(indent, last && final)
		switch {
		case !fold || i == 0 || final:
			w.rows = append(w.rows, stepRow(lead, step, w.now, w.all))
		case i == 1:
			w.note(fmt.Sprintf("%s… %d more attempts alike", lead, len(attempts)-2))
		}
	}
}

func (w *treeWriter) block(e *entry, indent string, last bool) {
	lead, inner := twig(indent, last)
	w.rows = append(w.rows, Cells(lead+e.name))
	groups, omitted := e.groups(w.all)
	for i, group := range groups {
		lead, deeper := twig(inner, i == len(groups)-1 && omitted == 0)
		switch first := group[0]; {
		case !e.repeated:
			w.rows = append(w.rows, Cells(lead+first.key))
		case len(group) == 1:
			w.rows = append(w.rows, Cells(lead+"["+first.key+"]"))
		default:
			w.note(fmt.Sprintf("%s[%s] %d alike, such as [%s]", lead, keys(group), len(group), first.key))
		}
		w.sequence(group[0], deeper)
	}
	if omitted > 0 {
		lead, _ := twig(inner, true)
		w.note(fmt.Sprintf("%s… %d more that completed in other ways", lead, omitted))
	}
}

func (w *treeWriter) note(text string) {
	w.rows, w.folded = append(w.rows, Cells(text)), true
}
