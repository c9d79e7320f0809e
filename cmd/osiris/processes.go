package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) processesCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "processes",
		Short: "List the deployed processes",
		Long: `List the deployed processes, with their current versions and inputs. An input with "?" has a default.
A process with a schedule shows its next firing, in this machine's time zone.`,
	}, (*api.Client).Processes, a.printProcesses)
}

func (a *app) printProcesses(listing api.Processes) {
	header := []string{"PROCESS", "VERSION", "DEPLOYED", "INPUTS"}
	scheduled := slices.ContainsFunc(listing.Processes, func(p api.Process) bool { return p.Schedule != nil })
	if scheduled {
		header = append(header, "SCHEDULE", "NEXT")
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
