// Package render writes what the command line shows to people: tables, an instance's tree and its
// progress. Users' text passes through Escape on its way, so it cannot steer a terminal.
package render

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// Colour is an ANSI colour code.
type Colour string

// The colours in use.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Printer writes lines of text to one stream.
type Printer struct {
	Out      io.Writer
	Coloured bool
}

// Cell is a piece of one line.
type Cell struct {
	Text   string
	Colour Colour
}

// Row is one line of a table.
type Row []Cell

// Cells makes a row with no colour.
func Cells(texts ...string) Row {
	row := make(Row, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}

// Status makes a cell of the status of an instance, step or peer.
func Status(status string) Cell {
	switch status {
	case "completed", "up":
		return Cell{status, Green}
	case "failed", "stuck", "lost", "down":
		return Cell{status, Red}
	}
	return Cell{status, Yellow}
}

// Linef writes one line.
func (p Printer) Linef(format string, args ...any) {
	fmt.Fprintln(p.Out, Escape(fmt.Sprintf(format, args...)))
}

// Message writes text of any number of lines, after a coloured label if there is one.
func (p Printer) Message(label Cell, text string) {
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	for i, line := range lines {
		pieces := strings.Split(line, "\t") // a tab keeps a marker under its source line
		for j := range pieces {
			pieces[j] = Escape(pieces[j])
		}
		lines[i] = strings.Join(pieces, "\t")
	}
	if label.Text != "" {
		lines[0] = p.paint(label.Colour, label.Text+":") + " " + lines[0]
	}
	fmt.Fprintln(p.Out, strings.Join(lines, "\n"))
}

// Warnf writes a warning.
func (p Printer) Warnf(format string, args ...any) {
	p.Message(Cell{"Warning", Yellow}, fmt.Sprintf(format, args...))
}

// Table writes rows in aligned columns, under a header if there is one.
func (p Printer) Table(header []string, rows []Row) {
	if header != nil {
		rows = append([]Row{heading(header)}, rows...)
	}
	var widths []int
	for _, row := range rows {
		widths = widen(widths, row)
	}
	var out strings.Builder
	for _, row := range rows {
		out.WriteString(p.align(widths, row))
	}
	fmt.Fprint(p.Out, out.String())
}

func heading(header []string) Row {
	top := Cells(header...)
	for i := range top {
		top[i].Colour = Bold
	}
	return top
}

// widen makes room for a row. Its last cell may run on, and so takes none.
func widen(widths []int, row Row) []int {
	for i := range max(len(row)-1, 0) {
		if i == len(widths) {
			widths = append(widths, 0)
		}
		widths[i] = max(widths[i], utf8.RuneCountInString(Escape(row[i].Text)))
	}
	return widths
}

func (p Printer) align(widths []int, row Row) string {
	var line strings.Builder
	for i, cell := range row {
		text := Escape(cell.Text)
		line.WriteString(p.paint(cell.Colour, text))
		if i < len(row)-1 && widths[i] > 0 {
			line.WriteString(strings.Repeat(" ", widths[i]-utf8.RuneCountInString(text)+2))
		}
	}
	return strings.TrimRight(line.String(), " ") + "\n"
}

func (p Printer) paint(colour Colour, text string) string {
	if !p.Coloured || colour == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}
