package render

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// The controls that a Screen uses. It leaves no mode set between frames, so it may end at any moment.
const (
	toTop       = "\x1b[H"
	clearLine   = "\x1b[2K"
	clearBelow  = "\x1b[J"
	stopWrap    = "\x1b[?7l" // for characters that take two columns
	resumeWrap  = "\x1b[?7h"
	frameMargin = 4 // lines: the title, the header, the note and the cursor's
)

// Screen shows one table after another in the same place of a terminal.
type Screen struct {
	Printer
	Width, Height int
}

// Room is how many rows fit.
func (s Screen) Room() int { return max(1, s.Height-frameMargin) }

// Draw replaces the window's content by a table between two lines. What does not fit is cut off.
func (s Screen) Draw(title Cell, header []string, rows []Row, note Cell) error {
	rows = rows[:min(len(rows), s.Room())]
	if len(rows) > 0 {
		rows = append([]Row{heading(header)}, rows...)
	}
	var widths []int
	for _, row := range rows {
		widths = widen(widths, row)
	}
	lines := slices.Concat([]Row{{title}}, rows, []Row{{note}})
	frame := stopWrap + toTop
	for _, line := range lines[:min(len(lines), max(1, s.Height-1))] {
		frame += clearLine + s.align(widths, s.cut(widths, line))
	}
	_, err := io.WriteString(s.Out, frame+clearBelow+resumeWrap)
	return err
}

// cut ends a row at the window's edge.
func (s Screen) cut(widths []int, row Row) Row {
	room := s.Width
	for i, cell := range row {
		text := Escape(cell.Text)
		if utf8.RuneCountInString(text) > room {
			return append(row[:i:i], Cell{string([]rune(text)[:room-1]) + "…", cell.Colour})
		}
		if i < len(row)-1 && widths[i] > 0 {
			if room -= widths[i] + 2; room < 1 {
				return row[:i+1]
			}
		}
	}
	return row
}

// Feed writes a table whose rows come over time. Its columns widen as they must.
type Feed struct {
	Printer
	Header []string

	widths []int
}

// Add writes rows, after the header if they are the first.
func (f *Feed) Add(rows []Row) error {
	if len(rows) > 0 && f.widths == nil {
		rows = append([]Row{heading(f.Header)}, rows...)
	}
	for _, row := range rows {
		f.widths = widen(f.widths, row)
	}
	var out strings.Builder
	for _, row := range rows {
		out.WriteString(f.align(f.widths, row))
	}
	_, err := io.WriteString(f.Out, out.String())
	return err
}
