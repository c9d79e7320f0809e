package main

import (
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
		Long:  `List the deployed processes, with their current versions and inputs. An input with "?" has a default.`,
	}, (*api.Client).Processes, a.printProcesses)
}

func (a *app) printProcesses(listing api.Processes) {
	var rows []render.Row
	for _, process := range listing.Processes {
		var inputs []string
		for _, input := range process.Inputs {
			if input.Default != nil {
				input.Name += "?"
			}
			inputs = append(inputs, input.Name)
		}
		rows = append(rows, render.Cells(process.Name, render.Version(process.Version), render.Moment(process.Deployed, time.Now()),
			strings.Join(inputs, ", "), strings.Join(strings.Fields(process.Description), " ")))
	}
	a.table(`No processes. Add some with "osiris deploy PATH".`, []string{"PROCESS", "VERSION", "DEPLOYED", "INPUTS", "DESCRIPTION"}, rows)
	a.warnIfPartial(listing.Partial)
}
