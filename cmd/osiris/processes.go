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

func (a *app) processesCommand() *cobra.Command {
	command := listingCommand(a, &cobra.Command{
		Use:   "processes [NAME]",
		Short: "List the deployed processes, or the versions of one",
		Long: `List the deployed processes, with their current versions and inputs. An input with "?" has a default.
A process with a schedule shows its next firing, in this machine's time zone.

With a name, list the versions of that process, or print the source of one. To go back to an
earlier version, deploy its source.`,
		Example: "  osiris processes\n  osiris processes invoice\n  osiris processes invoice --source --version 2 > invoice.hcl",
	}, (*api.Client).Processes, a.printProcesses)
	source := command.Flags().Bool("source", false, "print the process's block, of its newest version")
	version := command.Flags().Int("version", 0, "print the block of the version with this `number`")
	listAll := command.RunE
	command.ValidArgsFunction = first(a.completeProcesses)
	command.Args = func(_ *cobra.Command, args []string) error {
		chosen := command.Flags().Changed("version")
		if chosen && *version < 1 {
			return errors.New("--version counts from 1")
		}
		if *source = *source || chosen; len(args) == 0 && !*source {
			return nil
		}
		return takes("NAME")(command, args)
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return listAll(command, args)
		}
		return a.withPeer(func(ctx context.Context, client *api.Client, _ []string) error {
			history, err := client.Versions(ctx, args[0])
			switch {
			case err != nil:
				return err
			case *source:
				return a.printSource(ctx, client, args[0], cmp.Or(*version, history.Versions[0].Version))
			}
			return a.show(history, func() { a.printVersions(history) })
		})(command, args)
	}
	return command
}

func (a *app) printVersions(history api.Versions) {
	var rows []render.Row
	now := time.Now()
	for _, v := range history.Versions {
		state := ""
		if v.Version == history.Current {
			state = "current"
		}
		rows = append(rows, render.Cells(render.Version(v.Version), render.Moment(v.Deployed, now), v.Hash, state))
	}
	a.out.Table([]string{"VERSION", "DEPLOYED", "HASH", ""}, rows)
	if history.Current == 0 {
		a.log.Linef("%s was undeployed.", history.Process)
	}
	a.warnIfPartial(history.Partial)
}

func (a *app) printSource(ctx context.Context, client *api.Client, name string, version int) error {
	definition, err := client.Definition(ctx, name, version)
	if err != nil {
		return err
	}
	return a.show(definition, func() {
		if isTerminal(os.Stdout) {
			a.out.Message(render.Cell{}, definition.Source)
		} else { // as it is, so that it can be deployed again
			fmt.Fprintln(a.out.Out, definition.Source)
		}
	})
}

func (a *app) printProcesses(listing api.Processes) {
	header := []string{"PROCESS", "VERSION", "DEPLOYED", "INPUTS"}
	scheduled := slices.ContainsFunc(listing.Processes, func(p api.Process) bool { return p.Schedule != nil })
	if scheduled {
		header = append(header, "SCHEDULE", "NEXT")
	}
	restricted := slices.ContainsFunc(listing.Processes, func(p api.Process) bool { return p.Allow != nil })
	if restricted {
		header = append(header, "ALLOWS")
	}
	var rows []render.Row
	now := time.Now()
	for _, process := range listing.Processes {
		var inputs []string
		for _, input := range process.Inputs {
			if input.Default != nil {
				input.Name += "?"
			}
			inputs = append(inputs, input.Name)
		}
		cells := []string{process.Name, render.Version(process.Version), render.Moment(process.Deployed, now), strings.Join(inputs, ", ")}
		if scheduled {
			cells = append(cells, scheduleCells(process.Schedule, now)...)
		}
		if restricted {
			cells = append(cells, cmp.Or(strings.Join(process.Allow, ", "), "all"))
		}
		rows = append(rows, render.Cells(append(cells, strings.Join(strings.Fields(process.Description), " "))...))
	}
	a.table(`No processes. Add some with "osiris deploy PATH".`, append(header, "DESCRIPTION"), rows)
	a.warnIfPartial(listing.Partial)
}

func scheduleCells(s *api.Schedule, now time.Time) []string {
	if s == nil {
		return []string{"", ""}
	}
	next := "unknown"
	if !s.Next.IsZero() {
		next = s.Next.Local().Format("2006-01-02 15:04:05 MST") + ", in " + render.Duration(s.Next.Sub(now))
	}
	return []string{s.Cron + " (" + s.Timezone + ")", next}
}
