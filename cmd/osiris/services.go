package main

import (
	"fmt"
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
			rows = append(rows, render.Row{
				{Text: service.Name},
				{Text: provider.Peer},
				render.Status(status),
				{Text: fmt.Sprintf("%.2f", provider.Load)},
				{Text: fmt.Sprint(provider.Concurrency)},
				{Text: fmt.Sprint(provider.Cost)},
				{Text: strings.Join(labels, " ")},
			})
		}
	}
	a.table(`No services. Add some with "osiris register PATH".`,
		[]string{"SERVICE", "PEER", "STATUS", "LOAD", "CONCURRENCY", "COST", "LABELS"}, rows)
	a.warnIfPartial(listing.Partial)
}
