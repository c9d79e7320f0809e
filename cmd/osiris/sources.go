package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) sourcesCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "sources",
		Short: "List the SQL sources of all peers",
		Long:  "List the SQL sources of all peers. A source is up if its peer can connect to it now.",
	}, (*api.Client).Sources, a.printSources)
}

func (a *app) printSources(listing api.Sources) {
	var rows []render.Row
	for _, s := range listing.Sources {
		status := "down"
		if s.Up {
			status = "up"
		}
		row := append(render.Cells(s.Name, s.Peer), render.Status(status))
		rows = append(rows, append(row, render.Cells(s.Driver, cmp.Or(strings.Join(s.Allow, ", "), "all"), strings.Join(s.Topics, ", "))...))
	}
	a.table(`No sources. Add some with "osiris register PATH".`, []string{"SOURCE", "PEER", "STATUS", "DRIVER", "ALLOWS", "TOPICS"}, rows)
	for _, s := range listing.Sources {
		if !s.Up {
			a.log.Warnf("%s on %s: %s", s.Name, s.Peer, s.Error)
		}
	}
}
