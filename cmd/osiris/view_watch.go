package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/value"
)

func (a *app) viewWatchCommand() *cobra.Command {
	var watch api.ViewWatch
	command := &cobra.Command{
		Use:   "watch NAME",
		Short: "Print the rows of a view, and then each change",
		Long: `Print the rows of a view, and then each insert, update and delete, until Ctrl-C. If a peer restarts, it goes
on where it was. With --json each line is an object, whose "id" --after takes.`,
		Example:           "  osiris view watch open_repairs",
		Args:              takes("NAME"),
		ValidArgsFunction: first(a.completeViews),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			watch.Name = args[0]
			return a.keepWatching(ctx, client, func(ctx context.Context, client *api.Client, heard func()) error {
				return client.WatchView(ctx, watch, func(events []api.ViewEvent) error {
					for _, e := range events {
						if err := a.printViewEvent(e); err != nil {
							return err
						}
						heard()
						watch.After = e.ID
					}
					return nil
				})
			})
		}),
	}
	command.Flags().StringVar(&watch.After, "after", "", "go on from the change with this `id`")
	command.Flags().BoolVar(&watch.OnlyChanges, "changes", false, "leave out the present rows")
	return command
}

func (a *app) printViewEvent(e api.ViewEvent) error {
	switch {
	case e.Change != nil:
		c := e.Change
		return a.show(struct {
			*api.ViewChange
			ID string `json:"id"`
		}{c, e.ID}, func() {
			switch {
			case c.Present:
				a.out.Linef("present  %s", c.After)
			case value.IsNull(c.After):
				a.out.Linef("%-7s  %s", c.Op, c.Before)
			default:
				a.out.Linef("%-7s  %s", c.Op, c.After)
			}
		})
	case e.Gap != nil:
		a.log.Warnf("%s", e.Gap.Message)
		return a.show(struct {
			*api.ViewGap
			ID string `json:"id"`
		}{e.Gap, e.ID}, func() {})
	case e.Status == nil:
	case e.Status.State == api.ViewCurrent:
		a.log.Linef("Watching; Ctrl-C stops.")
	case e.Status.State == api.ViewLoading && e.Status.Errors() == nil:
		a.log.Linef("The view is loading.")
	default:
		a.warnOfLag(*e.Status)
	}
	return nil
}
