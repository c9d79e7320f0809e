package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	maxValue   = 240 // bytes of an input or output
	maxMessage = 160 // bytes of an error's message beside a step
	maxWaits   = 20  // distinct things waited for
)

// Instance writes all that is known of an instance. With all, nothing is folded or shortened.
func (p Printer) Instance(instance api.Instance, now time.Time, all bool) {
	p.Table(nil, summary(instance, now, all))
	if len(instance.Steps) > 0 {
		p.heading("Steps")
		tree := treeWriter{now: now, all: all}
		tree.runs(instance.Steps)
		p.Table(nil, tree.rows)
		if tree.folded {
			p.Linef("Use --all to unfold.")
		}
	}
	if len(instance.Actions) > 0 {
		p.heading("Actions")
		p.Table(nil, actions(instance.Actions, now, all))
	}
	if len(instance.Holds) > 0 {
		p.heading("Holds")
		p.Table(nil, holds(instance, all))
	}
	if len(instance.Waiting) > 0 {
		p.heading("Waiting")
		p.Table(nil, waits(instance.Waiting, all))
	}
	if instance.Partial {
		p.Linef("")
		p.Warnf("no answer from the backbone: the names that it holds are not shown")
	}
	if len(instance.Unreachable) > 0 {
		p.Linef("")
		p.Warnf("no answer from %s: steps may be missing", strings.Join(instance.Unreachable, ", "))
	}
}

func (p Printer) heading(text string) { p.Table(nil, []Row{{}, {{text, Bold}}}) }

func summary(instance api.Instance, now time.Time, all bool) []Row {
	var rows []Row
	add := func(name string, cell Cell) {
		if cell.Text != "" {
			rows = append(rows, Row{{name, Bold}, cell})
		}
	}
	value := func(text []byte) Cell {
		if all {
			return Cell{Text: string(text)}
		}
		return Cell{Text: Clip(string(text), maxValue)}
	}
	add("Instance", Cell{Text: instance.ID})
	if version := InstanceVersion(instance); version == "" {
		add("Process", Cell{Text: instance.Process})
	} else {
		add("Process", Cell{Text: fmt.Sprintf("%s (%s)", instance.Process, version)})
	}
	add("Status", Status(instance.Status))
	add("Key", Cell{Text: instance.Key})
	add("Parent", Cell{Text: instance.Parent})
	add("Trigger", Cell{Text: instance.Trigger})
	add("Home", Cell{Text: instance.Home})
	add("Started", Cell{Text: fmt.Sprintf("%s (%s ago)", Moment(instance.Started, now), Duration(now.Sub(instance.Started)))})
	add("By", Cell{Text: starter(instance)})
	if !instance.Finished.IsZero() {
		add("Took", Cell{Text: Duration(instance.Finished.Sub(instance.Started))})
	}
	if instance.Restarts > 0 {
		add("Restarts", Cell{Text: fmt.Sprintf("%d, to break deadlocks", instance.Restarts)})
	}
	add("Event", value(instance.Event))
	if !forgotten(instance) {
		add("Input", value(instance.Input))
	}
	if instance.Status == api.Completed {
		add("Output", value(instance.Output))
	}
	if instance.Error != nil {
		add("Error", Cell{Failure(instance.Error), Red})
	}
	return rows
}

// Moment shows a time in the zone of now.
func Moment(t, now time.Time) string { return t.In(now.Location()).Format("2006-01-02 15:04:05 MST") }

// Failure names an error's step, code and message.
func Failure(failure *api.Failure) string {
	if failure.Step == "" {
		return cause(failure)
	}
	return fmt.Sprintf("step %s: %s", failure.Step, cause(failure))
}

func cause(failure *api.Failure) string {
	if message := strings.TrimSpace(failure.Message); message != "" {
		return failure.Code + ": " + message
	}
	return failure.Code
}

// Waits says in one line what an instance waits for.
func Waits(instance api.Instance) string {
	switch {
	case len(instance.Waiting) > 1:
		return fmt.Sprintf("%s (and %d more)", Clip(wait(instance.Waiting[0]), maxValue), len(instance.Waiting)-1)
	case len(instance.Waiting) == 1:
		return Clip(wait(instance.Waiting[0]), maxValue)
	case instance.Error != nil:
		return Clip(Failure(instance.Error), maxMessage)
	}
	return ""
}

func wait(waiting api.Waiting) string {
	if waiting.Step == "" {
		return waiting.Reason
	}
	return waiting.Step + ": " + waiting.Reason
}

// waits lists each distinct wait once. Past maxWaits, a step that is already listed is only counted.
func waits(waiting []api.Waiting, all bool) []Row {
	var order []api.Waiting
	counts, listed, omitted := map[api.Waiting]int{}, map[string]bool{}, 0
	for _, w := range waiting {
		w.Lock = nil // the reason tells of it
		if counts[w] == 0 && !all && len(order) >= maxWaits && listed[w.Step] {
			omitted++
			continue
		}
		if counts[w]++; counts[w] == 1 {
			order, listed[w.Step] = append(order, w), true
		}
	}
	var rows []Row
	for _, w := range order {
		if counts[w] > 1 {
			w.Reason += fmt.Sprintf(" (%d times)", counts[w])
		}
		rows = append(rows, Cells("  "+w.Step, w.Reason))
	}
	if omitted > 0 {
		rows = append(rows, Row{{fmt.Sprintf("  … and %d more", omitted), Faint}})
	}
	return rows
}

// stepRow shows one attempt, with the given text before its name.
func stepRow(lead string, step *api.Step, now time.Time, all bool) Row {
	if step.Action == "undo" {
		lead += "undo "
	}
	var notes []string
	if step.Child != "" {
		notes = append(notes, "child "+step.Child)
	}
	if step.Attempt > 1 {
		notes = append(notes, fmt.Sprint("attempt ", step.Attempt))
	}
	if step.Error != nil && all {
		notes = append(notes, cause(step.Error))
	} else if step.Error != nil {
		notes = append(notes, Clip(cause(step.Error), maxMessage))
	}
	return Row{
		{Text: lead + step.Name},
		Status(step.Status),
		{Text: step.Service},
		{Text: "on " + step.Peer},
		{Duration(cmp.Or(step.Finished, now).Sub(step.Started)), Faint},
		{Text: strings.Join(notes, ", ")},
	}
}

// InstanceVersion names the version that an instance runs. It is empty until its event has started it.
func InstanceVersion(instance api.Instance) string {
	if instance.Trigger != "" && instance.Version == 0 || forgotten(instance) {
		return ""
	}
	return Version(instance.Version)
}

// forgotten reports whether an instance's record went with its home.
func forgotten(instance api.Instance) bool {
	return instance.Status == api.Lost && instance.Process == ""
}
