package render

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	// Window is how many of its newest steps a Progress wants in each view of an instance.
	Window = 1000

	slowStep    = time.Second // a step that runs longer is announced before it ends
	maxRemember = 50 * Window
)

// Progress writes what is new in each successive view of one instance.
type Progress struct {
	printer Printer
	widths  []int
	// Two generations of what was shown bound the memory of a watch that lasts for days.
	shown, older map[string]bool
	waiting      map[string]string // the steps that waited in the last view, and what was said of each
	unreachable  string
	restarts     int
}

// NewProgress returns a Progress that has shown nothing.
func NewProgress(printer Printer) *Progress {
	return &Progress{printer: printer, shown: map[string]bool{}}
}

// Update shows the steps that ended or turned out slow, and the waits that last.
func (p *Progress) Update(instance api.Instance, now time.Time) {
	var rows []Row
	running := map[string]bool{}
	for i := range instance.Steps {
		step := &instance.Steps[i]
		if step.Status == api.Running {
			running[step.Name] = true
		}
		if step.Status == api.Running && now.Sub(step.Started) < slowStep || !p.first(step) {
			continue
		}
		if i == 0 && len(instance.Steps) >= Window {
			rows = append(rows, Row{{"  … (more steps than can be shown here)", Faint}})
		}
		rows = append(p.restarted(rows, step.Restarts), stepRow("  "+place(step.Path), step, now, false))
	}
	rows = p.restarted(rows, instance.Restarts)
	for _, row := range rows {
		p.widths = widen(p.widths, row)
	}
	for _, row := range rows {
		fmt.Fprint(p.printer.Out, p.printer.align(p.widths, row))
	}
	p.waits(instance.Waiting, running)
	if names := strings.Join(instance.Unreachable, ", "); names != p.unreachable {
		if p.unreachable = names; names != "" {
			p.printer.Warnf("no answer from %s: steps may be missing", names)
		}
	}
}

// restarted adds a row if the instance has begun again since the last step that was shown.
func (p *Progress) restarted(rows []Row, restarts int) []Row {
	if restarts <= p.restarts {
		return rows
	}
	p.restarts = restarts
	return append(rows, restartRow("  ", restarts))
}

func place(path []string) string {
	if len(path) == 0 {
		return ""
	}
	return strings.Join(path, " > ") + " > "
}

// first reports whether this state of an attempt is new, and remembers it.
func (p *Progress) first(step *api.Step) bool {
	id := fmt.Sprint(step.Path, ending(step), step.Key, step.Attempt, step.Peer, step.Started.UnixNano())
	seen := p.shown[id] || p.older[id]
	if p.shown[id] = true; len(p.shown) > maxRemember {
		p.shown, p.older = map[string]bool{}, p.shown
	}
	return !seen
}

// waits tells of a wait once it has lasted for two views, so that hand-offs make no noise, and
// again when its reason changes in more than its numbers.
func (p *Progress) waits(waiting []api.Waiting, running map[string]bool) {
	current := map[string]string{}
	for _, w := range waiting {
		if _, handled := current[w.Step]; handled || running[w.Step] {
			continue
		}
		said, lasted := p.waiting[w.Step]
		gist := strings.Join(strings.FieldsFunc(w.Reason, unicode.IsDigit), "")
		if w.Lock != nil { // not each time that the queue moves up
			gist = "lock " + w.Lock.Name
		}
		if lasted && gist != said {
			said = gist
			p.printer.Table(nil, []Row{{{"  " + wait(w), Yellow}}})
		}
		current[w.Step] = said
	}
	p.waiting = current
}
