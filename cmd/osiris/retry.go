package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) retryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "retry [ID]",
		Short: "Free a stuck instance, or many",
		Long: `Try again what a stuck instance could not do, with the same idempotency key.
With --skip, go on as if it had succeeded: use that once you have done the work by hand.` + bulkHelp,
		Example: `  osiris retry "$id"
  osiris retry "$id" --skip --output '{"receipt": "manual-4"}'
  osiris retry --process invoice --yes`,
		ValidArgsFunction: first(a.completeIDs(api.Filter{Status: api.Stuck})),
	}
	skip := command.Flags().Bool("skip", false, "go on as if the call had succeeded")
	outputFlag := newValueFlag(command, "output", "with --skip, the output to go on with")
	many := a.addBulkFlags(command, api.CheckRetriable, api.Stuck)
	command.RunE = func(command *cobra.Command, args []string) error {
		if outputFlag.given && !*skip {
			return usagef("--output stands in for a call that is skipped: add --skip")
		}
		output, err := outputFlag.read()
		if err != nil {
			return err
		}
		client, err := a.connect(command.Context())
		if err != nil {
			return err
		}
		if len(args) > 0 {
			return a.showReceipt(client.Retry(command.Context(), args[0], *skip, output))
		}
		action := bulkAction{verb: "retry", preview: (*api.Client).PreviewRetry}
		if *skip {
			action.verb, action.caveat = "free", ", by skipping what blocks them"
		}
		action.act = func(ctx context.Context, client *api.Client, ids []string) (api.Tally, error) {
			return client.RetryMany(ctx, api.BulkRetry{IDs: ids, Skip: *skip, Output: output})
		}
		return a.bulk(command.Context(), client, many, action)
	}
	return command
}
