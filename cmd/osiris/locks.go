package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) locksCommand() *cobra.Command {
	var prefix string
	command := listingCommand(a, &cobra.Command{
		Use:   "locks",
		Short: "List the names that instances hold or wait for",
		Long: `List the names that instances read and write, with who holds each and who waits for it, in order.
A child appears under the id of its first ancestor. Long lists are cut short, and say by how much.`,
		Example: `  osiris locks --prefix account/`,
	}, func(client *api.Client, ctx context.Context) (api.Locks, error) { //nolint:revive // the order of a method expression
		return client.Locks(ctx, prefix)
	}, func(listing api.Locks) {
		a.table("No names are in use.", []string{"NAME", "MODE", "INSTANCE", "STATE"}, render.Locks(listing.Locks))
		if listing.MoreLocks > 0 {
			a.log.Warnf("left out %s, with queues no longer than these; narrow the list with --prefix",
				render.Count(listing.MoreLocks, "name", "names"))
		}
	})
	command.Flags().StringVar(&prefix, "prefix", "", "only names that begin with this `text`")
	return command
}
