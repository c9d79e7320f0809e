package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) itemWatchCommand() *cobra.Command {
	var watch api.ItemWatch
	command := &cobra.Command{
		Use:   "watch PATTERN",
		Short: "Print the items that match a pattern, and then each change",
		Long: `Print the items that match a pattern, and then every version, in order for each key, until Ctrl-C.
If the peer restarts, it goes on where it was. With --json each line is an object, whose "id" --after takes.`,
		Example:           `  osiris item watch 'lift/**'`,
		Args:              takes("PATTERN"),
		ValidArgsFunction: first(a.completeItems),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			watch.Pattern = args[0]
			return a.watchItems(ctx, client, watch)
		}),
	}
	command.Flags().StringVar(&watch.After, "after", "", "go on from the change with this `id`")
	command.Flags().BoolVar(&watch.OnlyChanges, "changes", false, "leave out the present items")
	return command
}

func (a *app) watchItems(ctx context.Context, client *api.Client, watch api.ItemWatch) error {
	return a.keepWatching(ctx, client, func(ctx context.Context, client *api.Client, heard func()) error {
		return client.WatchItems(ctx, watch, func(events []api.ItemEvent) error {
			for _, e := range events {
				if err := a.printItemEvent(e); err != nil {
					return err
				}
				heard()
				watch.After = e.ID
			}
			return nil
		})
	})
}

func (a *app) printItemEvent(e api.ItemEvent) error {
	switch {
	case e.Change != nil:
		c := e.Change
		return a.show(struct {
			*api.ItemChange
			ID string `json:"id"`
		}{c, e.ID}, func() {
			switch {
			case c.Change == api.ItemRevoked:
				a.out.Linef("%-9s  %s  %d", c.Change, c.Key, c.Version)
			case c.Present:
				a.out.Linef("%-9s  %s  %d  %s", "present", c.Key, c.Version, c.Value)
			default:
				a.out.Linef("%-9s  %s  %d  %s", c.Change, c.Key, c.Version, c.Value)
			}
		})
	case e.Gap != nil:
		a.log.Warnf("%s", e.Gap.Message)
		return a.show(struct {
			*api.ItemGap
			ID string `json:"id"`
		}{e.Gap, e.ID}, func() {})
	case e.Status == nil:
	case len(e.Status.Unreachable) > 0:
		a.log.Warnf("no answer from %s: the changes there come once that is back", strings.Join(e.Status.Unreachable, ", "))
	case e.Status.Partial:
		a.log.Warnf("the backbone does not answer: the changes of new owners come once it is back")
	default:
		a.log.Linef("Watching; Ctrl-C stops.")
	}
	return nil
}
