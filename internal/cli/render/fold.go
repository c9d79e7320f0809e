package render

import (
	"slices"
	"strconv"
	"strings"
)

const (
	fewMembers = 8  // a block with no more items or rounds is never folded
	fewAlike   = 3  // nor are so few that went alike
	maxAlike   = 20 // troubled members of one shape that are each shown before the rest are folded
	maxShapes  = 20 // ways of completing that are shown
	maxRanges  = 4  // ranges of keys named for one fold
)

// groups returns a block's members as they are shown: alone, or together with those that went
// alike. Only members in which everything completed are ever omitted.
func (e *entry) groups(all bool) (groups [][]*sequence, omitted int) {
	if e.repeated {
		slices.SortStableFunc(e.members, byIndex)
	}
	if all || !e.repeated || len(e.members) <= fewMembers {
		return slices.Collect(slices.Chunk(e.members, 1)), 0
	}
	shapes := 0
	for _, alike := range byShape(e.members) {
		alone := 0
		if alike[0].troubled {
			alone = min(len(alike), maxAlike)
		} else if shapes++; shapes > maxShapes {
			omitted += len(alike)
			continue
		}
		if len(alike)-alone <= fewAlike {
			alone = len(alike)
		}
		groups = slices.AppendSeq(groups, slices.Chunk(alike[:alone], 1))
		if alone < len(alike) {
			groups = append(groups, alike[alone:])
		}
	}
	slices.SortStableFunc(groups, func(a, b []*sequence) int { return byIndex(a[0], b[0]) })
	return groups, omitted
}

func byShape(members []*sequence) [][]*sequence {
	var classes [][]*sequence
	index := map[uint64]int{}
	for _, member := range members {
		member.measure()
		i, seen := index[member.shape]
		if !seen {
			i, index[member.shape], classes = len(classes), len(classes), append(classes, nil)
		}
		classes[i] = append(classes[i], member)
	}
	return classes
}

// keys names sorted members briefly: "0-4, 6, 8-99".
func keys(members []*sequence) string {
	var ranges []string
	for from := 0; from < len(members); {
		if len(ranges) == maxRanges {
			ranges = append(ranges, "…")
			break
		}
		to := from
		for to+1 < len(members) && follows(members[to].key, members[to+1].key) {
			to++
		}
		text := members[from].key
		if to > from {
			text += "-" + members[to].key
		}
		ranges, from = append(ranges, text), to+1
	}
	return strings.Join(ranges, ", ")
}

func follows(key, next string) bool {
	n, err := strconv.Atoi(key)
	return err == nil && strconv.Itoa(n+1) == next
}
