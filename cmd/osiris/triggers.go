package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) triggersCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "triggers",
		Short: "List this peer's triggers",
		Long: `List this peer's triggers, each with its position and last error.

The backlog is the events that have not started their instance, and the failed ones are those of
them that cannot. They are tried again when the trigger is registered or its process is deployed.
"osiris ps --trigger NAME" lists such events, "osiris inspect ID" shows one, and "osiris cancel ID"
discards it.`,
	}, (*api.Client).Triggers, a.printTriggers)
}

func (a *app) printTriggers(listing api.Triggers) {
	var rows []render.Row
	for _, t := range listing.Triggers {
		if !t.Registered {
			t.Source, t.Process, t.Position = "-", "-", "not registered"
		}
		rows = append(rows, render.Cells(t.Name, t.Source, t.Process, fmt.Sprint(t.Events), fmt.Sprint(t.Backlog), fmt.Sprint(t.Failed), t.Position))
	}
	a.table(`No triggers on this peer. Add some with "osiris register PATH".`,
		[]string{"TRIGGER", "SOURCE", "PROCESS", "EVENTS", "BACKLOG", "FAILED", "POSITION"}, rows)
	for _, t := range listing.Triggers {
		if t.SourceError != "" || t.Error != "" {
			a.out.Linef("")
		}
		if t.SourceError != "" {
			a.out.Linef("%s: %s", t.Name, t.SourceError)
		}
		if t.Error != "" {
			a.out.Linef("%s: event %s: %s", t.Name, t.ErrorID, t.Error)
		}
	}
}
