package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

// listingCommand completes a command that takes no arguments and shows one answer of the peer.
func listingCommand[T any](a *app, command *cobra.Command, get func(*api.Client, context.Context) (T, error), text func(T)) *cobra.Command {
	command.Args, command.ValidArgsFunction = takes(), cobra.NoFileCompletions
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, _ []string) error {
		answer, err := get(client, ctx)
		if err != nil {
			return err
		}
		return a.show(answer, func() { text(answer) })
	})
	return command
}
