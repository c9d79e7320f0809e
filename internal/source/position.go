package source

import (
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/api"
)

// rulerStep is how many bytes lie between two marks of a Ruler.
const rulerStep = 256

// A Ruler turns HCL's ranges into the API's. HCL's own columns count what a reader sees as one
// character, which no client could find again without the same tables of Unicode.
type Ruler struct {
	text  []byte
	lines []int // where each begins
	marks []int // the code points before each step, so that a long line is not counted again and again
}

// NewRuler measures the text of a file.
func NewRuler(f *File) *Ruler {
	r := &Ruler{text: f.Text, lines: []int{0}, marks: []int{0}}
	count := 0
	for i, b := range f.Text {
		if utf8.RuneStart(b) {
			count++
		}
		if b == '\n' {
			r.lines = append(r.lines, i+1)
		}
		if (i+1)%rulerStep == 0 {
			r.marks = append(r.marks, count)
		}
	}
	return r
}

// Range converts a range of the file.
func (r *Ruler) Range(at hcl.Range) api.Range {
	return api.Range{Start: r.position(at.Start.Byte), End: r.position(max(at.Start.Byte, at.End.Byte))}
}

func (r *Ruler) position(offset int) api.Position {
	offset = min(max(offset, 0), len(r.text))
	line, _ := slices.BinarySearch(r.lines, offset+1)
	return api.Position{Line: line, Column: 1 + r.before(offset) - r.before(r.lines[line-1])}
}

// before counts the code points that begin before an offset.
func (r *Ruler) before(offset int) int {
	count := r.marks[offset/rulerStep]
	for _, b := range r.text[offset-offset%rulerStep : offset] {
		if utf8.RuneStart(b) {
			count++
		}
	}
	return count
}
