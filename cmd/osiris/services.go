package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) servicesCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "services",
		Short: "List every service and its providers",
		Long:  "List every service and its providers. Load is the calls queued and running, divided by the concurrency.",
	}, (*api.Client).Services, a.printServices)
}

func (a *app) printServices(listing api.Services) {
	header := []string{"SERVICE", "PEER", "STATUS", "LOAD", "CONCURRENCY", "COST"}
	restricted := slices.ContainsFunc(listing.Services, func(s api.Service) bool {
		return slices.ContainsFunc(s.Providers, func(p api.Provider) bool { return p.Allow != nil })
	})
	if restricted {
		header = append(header, "ALLOWS")
	}
	var rows []render.Row
	for _, service := range listing.Services {
		for _, provider := range service.Providers {
			status := "down"
			if provider.Up {
				status = "up"
			}
			var labels []string
			for _, name := range sortedKeys(provider.Labels) {
				labels = append(labels, name+"="+provider.Labels[name])
			}
			row := render.Row{
				{Text: service.Name},
				{Text: provider.Peer},
				render.Status(status),
				{Text: fmt.Sprintf("%.2f", provider.Load)},
				{Text: fmt.Sprint(provider.Concurrency)},
				{Text: fmt.Sprint(provider.Cost)},
			}
			if restricted {
				row = append(row, render.Cell{Text: cmp.Or(strings.Join(provider.Allow, ", "), "all")})
			}
			rows = append(rows, append(row, render.Cell{Text: strings.Join(labels, " ")}))
		}
	}
	a.table(`No services. Add some with "osiris register PATH".`, append(header, "LABELS"), rows)
	a.warnIfPartial(listing.Partial)
}
