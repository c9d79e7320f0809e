package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

const (
	// keptReasons is how many of the unchanged instances a report names, and how many of the failed.
	keptReasons = 10
	// progressLines is how often a log that is no terminal gets a line of progress.
	progressLines = 5 * time.Second
)

const bulkHelp = `

In place of ID, filters or --all pick many instances. The command first shows how many and which, and then
asks. Without a terminal or --yes it changes nothing, and exits with 2. It touches only the instances that it
has counted, and is safe to interrupt and to repeat. It exits with 1 if it failed for any, or a peer did not answer.`

var filterFlags = []string{"process", "status", "trigger", "older-than"}

// bulkFlags let a command act on many instances in place of one.
type bulkFlags struct {
	selector         api.Selector
	olderThan        durationFlag
	all, yes, dryRun bool
}

// A bulkAction is what a command does to many instances.
type bulkAction struct {
	verb    string // as in "Would cancel 3 instances"
	caveat  string // follows that
	preview func(*api.Client, context.Context, api.Selector) (api.Preview, error)
	act     func(ctx context.Context, client *api.Client, ids []string) (api.Tally, error)
}

// bulkReport is what --json prints, however far the command got.
type bulkReport struct {
	Preview api.Preview `json:"preview"`
	api.Tally
}

// addBulkFlags also has the command take an ID unless they are used.
func (a *app) addBulkFlags(command *cobra.Command, checkStatus func(string) error, statuses ...string) *bulkFlags {
	b, flags := &bulkFlags{}, command.Flags()
	flags.StringVar(&b.selector.Process, "process", "", "the instances of this `process`")
	flags.StringVar(&b.selector.Status, "status", "", "those with this `status`: "+strings.Join(statuses, ", "))
	flags.StringVar(&b.selector.Trigger, "trigger", "", "those of this `trigger`, and its events that cannot start")
	flags.Var(&b.olderThan, "older-than", "those that started more than this `duration` ago")
	flags.BoolVar(&b.all, "all", false, "all instances, with no filter")
	flags.BoolVar(&b.dryRun, "dry-run", false, "only show which instances it would touch")
	flags.BoolVarP(&b.yes, "yes", "y", false, "do not ask")
	must(command.RegisterFlagCompletionFunc("process", a.completeProcesses))
	completeChoices(command, "status", statuses...)
	command.Args = func(command *cobra.Command, args []string) error {
		return cmp.Or(b.check(command, args), checkStatus(b.selector.Status))
	}
	return b
}

func (b *bulkFlags) check(command *cobra.Command, args []string) error {
	flags := command.Flags()
	for _, name := range filterFlags {
		if flags.Changed(name) && flags.Lookup(name).Value.String() == "" { // mostly a shell variable that was not set
			return fmt.Errorf("--%s is empty; give a value, or leave the flag out", name)
		}
	}
	switch many := b.all || slices.ContainsFunc(filterFlags, flags.Changed); {
	case len(args) == 0 && !many:
		return errors.New("ID is missing. For many instances, give --process, --status, --trigger or --older-than, or else --all")
	case len(args) == 0:
		return nil
	case many || b.dryRun:
		return errors.New("filters, --all and --dry-run are for many instances: leave out either them or the ID")
	}
	return takes("ID")(command, args)
}

func (a *app) bulk(ctx context.Context, client *api.Client, flags *bulkFlags, action bulkAction) error {
	flags.selector.OlderThan = flags.olderThan.value
	preview, err := action.preview(client, ctx, flags.selector)
	if err != nil {
		return err
	}
	report := bulkReport{preview, api.Tally{Reasons: []api.Reason{}, Unreachable: preview.Unreachable}}
	report.Preview.IDs = nil
	a.printPreview(preview, action)
	if flags.dryRun {
		return a.show(report, func() {})
	}
	count := render.Count(preview.Count, "instance", "instances")
	switch {
	case flags.yes || preview.Count == 0:
	case canAsk():
		if err := a.confirm(fmt.Sprintf("Go on, and %s %s?", action.verb, count)); err != nil {
			return err
		}
	default:
		return errors.Join(a.show(report, func() {}),
			usagef("nothing was changed. There is no terminal to ask on; to %s %s, add --yes", action.verb, count))
	}
	err = a.actInParts(ctx, client, action, preview.IDs, &report.Tally)
	return errors.Join(a.show(report, func() { a.printTally(report) }), cmp.Or(err, report.shortfall()))
}

// actInParts finishes the part in hand when it is interrupted, so that the tally is true.
func (a *app) actInParts(ctx context.Context, client *api.Client, action bulkAction, ids []string, tally *api.Tally) error {
	interrupted, stop := interruptible(ctx)
	defer stop()
	context.AfterFunc(interrupted, stop) // a second signal ends the program
	progress, done := a.newCounter(len(ids)), 0
	defer progress(-1)
	for part := range slices.Chunk(ids, api.MaxBulk) {
		if interrupted.Err() != nil {
			return exitf(exitInterrupted, "Interrupted, with %d left untouched. Repeat the command to go on.", len(ids)-done)
		}
		progress(done)
		more, err := action.act(ctx, client, part)
		if err != nil {
			return fmt.Errorf("%w\nUp to %d more may have been changed, and %d were not tried. Repeat the command to go on",
				err, len(part), len(ids)-done-len(part))
		}
		addTally(tally, more)
		done += len(part)
	}
	return nil
}

// newCounter returns a function that shows how many of a total are done. A negative number ends that.
func (a *app) newCounter(total int) func(done int) {
	terminal, shown, width := isTerminal(os.Stderr), time.Now(), 0
	return func(done int) {
		line := ""
		if done >= 0 {
			line = fmt.Sprintf("%d of %d done", done, total)
		}
		if terminal {
			_, _ = fmt.Fprintf(a.log.Out, "\r%*s\r%s", width, "", line)
			width = len(line) + len("^C")
		} else if line != "" && time.Since(shown) > progressLines {
			a.log.Linef("%s", line)
			shown = time.Now()
		}
	}
}

func addTally(total *api.Tally, part api.Tally) {
	kept := map[bool]int{false: total.Unchanged, true: total.Failed}
	for _, reason := range part.Reasons {
		if kept[reason.Failed]++; kept[reason.Failed] <= keptReasons {
			total.Reasons = append(total.Reasons, reason)
		}
	}
	total.Changed += part.Changed
	total.Unchanged += part.Unchanged
	total.Failed += part.Failed
	for _, peer := range part.Unreachable {
		if !slices.Contains(total.Unreachable, peer) {
			total.Unreachable = append(total.Unreachable, peer)
		}
	}
}

func (r bulkReport) shortfall() error {
	var lacks []string
	if r.Failed > 0 {
		lacks = append(lacks, "it failed for "+render.Count(r.Failed, "instance", "instances"))
	}
	if len(r.Unreachable) > 0 {
		lacks = append(lacks, "no answer came from "+strings.Join(r.Unreachable, ", "))
	}
	if r.Preview.More {
		lacks = append(lacks, fmt.Sprintf("more than %d instances match", api.MaxPreview))
	}
	if lacks == nil {
		return nil
	}
	return fmt.Errorf("%s. Repeat the command to deal with the rest", strings.Join(lacks, ", and "))
}

func (a *app) printPreview(preview api.Preview, action bulkAction) {
	out := a.out
	if a.json {
		out = a.log
	}
	if preview.Count == 0 {
		out.Linef("No instance to %s was found.", action.verb)
	} else {
		out.Linef("Would %s %s%s:", action.verb, render.Count(preview.Count, "instance", "instances"), action.caveat)
		out.Table(instanceHeader, instanceRows(preview.Sample))
	}
	if more := preview.Count - len(preview.Sample); more > 0 {
		out.Linef("and %d more", more)
	}
	if preview.Children > 0 {
		out.Linef("Their %s would be stopped with them.", render.Count(preview.Children, "child", "children"))
	}
	if preview.More {
		a.log.Warnf("more instances match: one run takes the newest %d", api.MaxPreview)
	}
	if len(preview.Unreachable) > 0 {
		a.log.Warnf("no answer from %s: the instances there are left out", strings.Join(preview.Unreachable, ", "))
	}
}

func (a *app) printTally(report bulkReport) {
	if report.Preview.Count == 0 {
		return
	}
	for _, reason := range report.Reasons {
		outcome := render.Cell{Text: "Unchanged", Colour: render.Yellow}
		if reason.Failed {
			outcome = render.Cell{Text: "Failed", Colour: render.Red}
		}
		a.log.Message(outcome, reason.ID+": "+strings.TrimPrefix(reason.Message, "nothing changed: "))
	}
	a.out.Linef("%d changed, %d unchanged, %d failed", report.Changed, report.Unchanged, report.Failed)
}
