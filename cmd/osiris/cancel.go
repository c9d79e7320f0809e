package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) cancelCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop an instance and undo what it did",
		Long: `Stop an instance and undo its finished steps. The request is on disk when the command returns;
"osiris wait" shows the undoing. An instance that is past a pivot, already compensating or final
is left as it is.`,
		Example:           `  osiris cancel "$id"`,
		Args:              takes("ID"),
		ValidArgsFunction: first(a.completeIDs(api.Filter{Active: true})),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			return a.showReceipt(client.Cancel(ctx, args[0], force))
		}),
	}
	command.Flags().BoolVar(&force, "force", false, "end it at once as terminated, and undo nothing")
	return command
}
