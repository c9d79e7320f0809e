package main

import (
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) retryCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "retry ID",
		Short: "Free a stuck instance",
		Long: `Try again what a stuck instance could not do, with the same idempotency key.
With --skip, go on as if it had succeeded: use that once you have done the work by hand.`,
		Example: `  osiris retry "$id"
  osiris retry "$id" --skip --output '{"receipt": "manual-4"}'`,
		Args:              takes("ID"),
		ValidArgsFunction: first(a.completeIDs(api.Filter{Status: api.Stuck})),
	}
	skip := command.Flags().Bool("skip", false, "go on as if the call had succeeded")
	outputFlag := newValueFlag(command, "output", "with --skip, the output to go on with")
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
		return a.showReceipt(client.Retry(command.Context(), args[0], *skip, output))
	}
	return command
}
