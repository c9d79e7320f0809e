package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) unregisterCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "unregister NAME",
		Short: "Take a service, a trigger, a source or a view off this peer",
		Long: `Take a service, a trigger, a source or a view off this peer. If several have the name, write
service:NAME, trigger:NAME, source:NAME or view:NAME.

Calls that are queued here move to other providers. A trigger loses its position, and its events
that wait are kept. A view loses its rows and its replication slots.`,
		Example:           "  osiris unregister word.count",
		Args:              takes("NAME"),
		ValidArgsFunction: first(a.completeRegistered),
		RunE:              a.removal("Unregistered", (*api.Client).Unregister),
	}
}

// removal makes the RunE of a command that takes away what its argument names.
func (a *app) removal(done string, remove func(*api.Client, context.Context, string) error) func(*cobra.Command, []string) error {
	return a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		if err := remove(client, ctx, args[0]); err != nil {
			return err
		}
		return a.show(api.Removed{Removed: args[0]}, func() { a.out.Linef("%s %s", done, args[0]) })
	})
}
