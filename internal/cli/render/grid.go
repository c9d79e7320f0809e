package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	// A grid holds its first rows back, to learn the columns and their widths, until it has heldSize bytes or heldTime has passed.
	heldSize, heldTime = 1 << 20, time.Second
	// widestColumn bounds the padding. Longer text is not cut, and moves the rest of its own line.
	widestColumn = 60
)

// Grid prints JSON objects as they come, as a table or as CSV with a column for each field.
type Grid struct {
	Printer
	CSV      bool
	Terminal bool // CSV is escaped too, as a table always is

	mu      sync.Mutex
	held    []json.RawMessage
	size    int
	timer   *time.Timer
	begun   bool
	columns []string
	places  map[string]int
	widths  []int
	err     error
}

// Add takes rows. If one brings a new column late, a table gets a new heading, and CSV fails.
func (g *Grid) Add(rows []json.RawMessage) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = append(g.held, rows...)
	for _, row := range rows {
		g.size += len(row)
	}
	switch {
	case g.begun || g.size >= heldSize:
		g.flush()
	case g.timer == nil:
		g.timer = time.AfterFunc(heldTime, func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.flush()
		})
	}
	return g.err
}

// End prints what is held. The columns make the heading, if there is none yet.
func (g *Grid) End(columns []string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.timer != nil {
		g.timer.Stop()
	}
	if !g.begun {
		for _, column := range columns {
			g.place(column)
		}
	}
	g.flush()
	return g.err
}

func (g *Grid) place(column string) int {
	at, known := g.places[column]
	if !known {
		if g.places == nil {
			g.places = map[string]int{}
		}
		at = len(g.columns)
		g.places[column], g.columns, g.widths = at, append(g.columns, column), append(g.widths, 0)
	}
	return at
}

func (g *Grid) flush() {
	before, rows := len(g.columns), g.takeHeld()
	headed := g.begun && len(g.columns) == before
	switch {
	case g.err != nil || len(g.columns) == 0:
		return
	case g.CSV && g.begun && !headed:
		g.err = fmt.Errorf("a row has the column %q, which the CSV's first line lacks; select the same columns everywhere, or use --json", g.columns[before])
		return
	case !headed:
		rows = slices.Insert(rows, 0, heading(g.columns))
	}
	if g.begun = true; g.CSV {
		g.printCSV(rows, headed)
	} else {
		g.printTable(rows)
	}
}

// takeHeld returns rows that have a cell for each column. One that a row lacks is empty.
func (g *Grid) takeHeld() []Row {
	rows := make([]Row, len(g.held))
	for i, object := range g.held {
		row := make(Row, len(g.columns))
		for column, v := range value.EachMember(object) {
			at := g.place(column)
			if at == len(row) {
				row = append(row, Cell{})
			}
			row[at] = g.cell(v)
		}
		rows[i] = row
	}
	for i, row := range rows {
		rows[i] = append(row, make(Row, len(g.columns)-len(row))...)
	}
	g.held = nil
	return rows
}

func (g *Grid) cell(v json.RawMessage) Cell {
	text, isText := value.Text(v)
	switch {
	case value.IsNull(v) && g.CSV:
		return Cell{}
	case value.IsNull(v):
		return Cell{"NULL", Faint}
	case isText && g.CSV:
		return Cell{Text: g.quote(defuse(text))}
	case isText:
		return Cell{Text: text}
	case g.CSV:
		return Cell{Text: g.quote(string(v))}
	}
	return Cell{Text: string(v)}
}

// defuse marks text that a spreadsheet would run as a formula.
func defuse(text string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }))
	if strings.ContainsRune("=+-@＝＋－＠", first) || strings.IndexAny(text, "\t\r\n") == 0 {
		return "'" + text
	}
	return text
}

// quote tells empty text from null, and heeds the separators that spreadsheets use in other countries.
func (g *Grid) quote(field string) string {
	if g.Terminal {
		field = Escape(field)
	}
	if field != "" && !strings.ContainsAny(field, ",;\t\"\r\n") {
		return field
	}
	return `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
}

func (g *Grid) printCSV(rows []Row, headed bool) {
	var out strings.Builder
	for n, row := range rows {
		for i, cell := range row {
			if i > 0 {
				out.WriteByte(',')
			}
			if n == 0 && !headed {
				cell.Text = g.quote(defuse(cell.Text))
			}
			out.WriteString(cell.Text)
		}
		out.WriteByte('\n')
	}
	g.write(out.String())
}

func (g *Grid) printTable(rows []Row) {
	for _, row := range rows {
		for i, cell := range row {
			g.widths[i] = max(g.widths[i], 1, min(widestColumn, utf8.RuneCountInString(Escape(cell.Text))))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		out.WriteString(g.align(widen(slices.Clone(g.widths), row), row))
	}
	g.write(out.String())
}

func (g *Grid) write(text string) {
	_, err := io.WriteString(g.Out, text)
	g.err = cmp.Or(g.err, err)
}
