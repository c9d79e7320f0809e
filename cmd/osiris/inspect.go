package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) inspectCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "inspect ID",
		Short: "Show an instance: its steps, its error and what it waits for",
		Long: `Show an instance as a tree of branches, attempts and undos, collected from every peer.

Items and rounds that went alike are folded. --json has every step, with its input and output.
A unique beginning of the id is enough.`,
		Example:           `  osiris inspect "$id" --all`,
		Args:              takes("ID"),
		ValidArgsFunction: first(a.completeIDs(api.Filter{})),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			instance, err := client.Inspect(ctx, args[0], api.InspectOptions{NoValues: !a.json})
			if err != nil {
				return err
			}
			return a.show(instance, func() {
				a.out.Instance(instance, time.Now(), all)
				if instance.Status == api.Stuck {
					a.out.Message(render.Cell{}, "\n"+a.waysToFree(instance.ID))
				}
			})
		}),
	}
	command.Flags().BoolVarP(&all, "all", "a", false, "fold and shorten nothing")
	return command
}
