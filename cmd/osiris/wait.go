package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "wait ID",
		Short: "Watch an instance to its end and print its output",
		Long: `Show an instance's steps on stderr until it ends or is stuck, and print its output as JSON.
Ctrl-C stops the watching, not the instance.`,
		Example:           `  osiris wait "$(osiris start invoice)"`,
		Args:              takes("ID"),
		ValidArgsFunction: first(a.completeIDs(api.Filter{})),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			ctx, stop := interruptible(ctx)
			defer stop()
			return (&watcher{app: a, client: client, id: args[0]}).watch(ctx)
		}),
	}
}
