package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) psCommand() *cobra.Command {
	var filter api.Filter
	var all, watch bool
	var limit uint
	var command *cobra.Command
	command = &cobra.Command{
		Use:   "ps",
		Short: "List instances and what they wait for",
		Long: `List the instances of the whole cluster, newest first, with what each waits for.
Those that have ended appear with --all, --status or --key.

With --watch it looks every second until Ctrl-C, also through restarts of its peer. On a terminal it redraws
what fits the window. To a pipe, or with --json, it writes a line for each instance that appears, changes or leaves.`,
		Example: `  osiris ps --status stuck
  osiris ps --all --process invoice --limit 10
  osiris ps --watch --process invoice`,
		Args: func(command *cobra.Command, args []string) error {
			return cmp.Or(takes()(command, args), api.CheckStatus(filter.Status))
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, _ []string) error {
			filter.Active, filter.Waiting = !all && filter.Status == "" && filter.Key == "", true
			filter.NoValues = !a.json
			most := int(min(limit, math.MaxInt32))
			if watch {
				return a.watchListing(ctx, client, filter, most)
			}
			listing, err := a.list(ctx, client, filter, most)
			if err != nil {
				return err
			}
			if len(listing.Unreachable) > 0 {
				defer a.log.Warnf("%s", missingFrom(listing.Unreachable))
			}
			if listing.Next != "" && !command.Flags().Changed("limit") {
				defer a.log.Warnf("only the newest %d are shown; --limit 0 shows all", limit)
			}
			return a.show(listing, func() { a.table(noInstances(listing, filter.Active), instanceHeader, instanceRows(listing.Instances)) })
		}),
	}
	flags := command.Flags()
	flags.BoolVarP(&all, "all", "a", false, "include instances that have ended")
	flags.BoolVarP(&watch, "watch", "w", false, "go on showing what changes")
	flags.StringVar(&filter.Process, "process", "", "only those of this `process`")
	flags.StringVar(&filter.Status, "status", "", "only those with this `status`: "+strings.Join(api.Statuses(), ", "))
	addKeyFlag(command, &filter.Key, "only those started with this `key`")
	flags.StringVar(&filter.Trigger, "trigger", "", "only those of this `trigger`, and its events that cannot start")
	flags.UintVar(&limit, "limit", api.MaxPage, "at most this `many`, or 0 for all")
	must(command.RegisterFlagCompletionFunc("process", a.completeProcesses))
	completeChoices(command, "status", api.Statuses()...)
	return command
}

// list joins the pages of a listing, up to limit instances if that is not zero.
func (a *app) list(ctx context.Context, client *api.Client, filter api.Filter, limit int) (api.Instances, error) {
	listing := api.Instances{Instances: []api.Instance{}, Unreachable: []string{}}
	for {
		filter.Limit, filter.After = api.MaxPage, listing.Next
		if limit > 0 {
			filter.Limit = min(filter.Limit, limit-len(listing.Instances))
		}
		page, err := client.Instances(ctx, filter)
		if err != nil {
			return listing, err
		}
		listing.Instances = append(listing.Instances, page.Instances...)
		listing.Unreachable = append(listing.Unreachable, page.Unreachable...)
		if listing.Next = page.Next; page.Next == "" || limit > 0 && len(listing.Instances) >= limit {
			slices.Sort(listing.Unreachable)
			listing.Unreachable = slices.Compact(listing.Unreachable)
			return listing, nil
		}
	}
}

var instanceHeader = []string{"ID", "PROCESS", "VERSION", "STATUS", "AGE", "HOME", "WAITING FOR, OR ERROR"}

func instanceRows(instances []api.Instance) (rows []render.Row) {
	for _, instance := range instances {
		rows = append(rows, render.Row{
			{Text: instance.ID},
			{Text: instance.Process},
			{Text: cmp.Or(render.InstanceVersion(instance), "-")},
			render.Status(instance.Status),
			{Text: render.Duration(time.Since(instance.Started))},
			{Text: instance.Home},
			{Text: render.Waits(instance)},
		})
	}
	return rows
}

func noInstances(listing api.Instances, onlyActive bool) string {
	switch {
	case len(listing.Unreachable) > 0:
		return "No instances were found."
	case onlyActive:
		return "No instances are under way. --all includes those that have ended."
	}
	return "No instances."
}
