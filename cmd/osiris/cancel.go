package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) cancelCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cancel [ID]",
		Short: "Stop an instance, or many, and undo what they did",
		Long: `Stop an instance and undo its finished steps. The request is on disk when the command returns;
"osiris wait" shows the undoing. An instance that is past a pivot, already compensating or final
is left as it is.` + bulkHelp,
		Example: `  osiris cancel "$id"
  osiris cancel --process invoice --older-than 7d --dry-run
  osiris cancel --status stuck --force --yes`,
		ValidArgsFunction: first(a.completeIDs(api.Filter{Active: true})),
	}
	force := command.Flags().Bool("force", false, "end it at once as terminated, and undo nothing")
	many := a.addBulkFlags(command, api.CheckCancellable, api.Running, api.Compensating, api.Stuck)
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		if len(args) > 0 {
			return a.showReceipt(client.Cancel(ctx, args[0], *force))
		}
		action := bulkAction{verb: "cancel", preview: (*api.Client).PreviewCancel}
		if *force {
			action.verb, action.caveat = "terminate", ", and undo nothing"
		}
		action.act = func(ctx context.Context, client *api.Client, ids []string) (api.Tally, error) {
			return client.CancelMany(ctx, api.BulkCancel{IDs: ids, Status: many.selector.Status, Force: *force})
		}
		return a.bulk(ctx, client, many, action)
	})
	return command
}
