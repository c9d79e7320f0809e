package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) peersCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "peers",
		Short: "List the members of the cluster",
		Long:  "List the members of the cluster: which are up, away or leaving, and which vote in the backbone.",
	}, (*api.Client).Peers, a.printPeers)
}

func (a *app) printPeers(roster api.Peers) {
	var rows []render.Row
	for _, peer := range roster.Peers {
		name, role := peer.Name, "-"
		if peer.Self {
			name += " (this peer)"
		}
		if peer.Leader {
			role = "leader"
		} else if peer.Backbone {
			role = "voter"
		}
		status := render.Status(peer.Status)
		if !peer.AwayUntil.IsZero() {
			status.Text += " for " + render.Duration(time.Until(peer.AwayUntil).Round(time.Second))
		}
		if peer.Leaving {
			status.Text += ", leaving"
		}
		rows = append(rows, render.Row{{Text: name}, status, {Text: role}, {Text: strings.Join(peer.Addresses, " ")}})
	}
	a.out.Table([]string{"NAME", "STATUS", "BACKBONE", "ADDRESSES"}, rows)
}
