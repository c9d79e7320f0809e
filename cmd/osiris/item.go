package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/source"
)

// shownValue is how much of a value a line has room for.
const shownValue = 100

func (a *app) itemCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "item",
		Short: "Share JSON values between peers, and watch them change",
		Long: `Share JSON values under keys such as lift/7/floor. The peer that first publishes a key owns it, and
orders its versions. In a pattern, * stands for one segment and ** for any number.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return fmt.Errorf("unknown command %q.%s", args[0], source.Hint(args[0], []string{"put", "get", "list", "watch", "revoke"}))
		},
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.itemPutCommand(), a.itemGetCommand(), a.itemListCommand(), a.itemWatchCommand(), a.itemRevokeCommand())
	return command
}

// writeFlags adds the flags that a put and a revocation share, and returns what reads them.
func writeFlags(command *cobra.Command) func(key string) api.ItemWrite {
	flags := command.Flags()
	version := flags.Uint64("if-version", 0, "only if the item is at version `N`; 0 stands for no item")
	once := flags.String("idempotency-key", "", "change nothing if a request with this `text` came before, and repeat its answer")
	return func(key string) api.ItemWrite {
		write := api.ItemWrite{Key: key, IdempotencyKey: *once}
		if flags.Changed("if-version") {
			write.IfVersion = version
		}
		return write
	}
}

func (a *app) itemPutCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "put KEY --input JSON",
		Short: "Publish or update an item",
		Long:  "Publish or update an item. The new version is on its owner's disk when the command returns.",
		Example: `  osiris item put lift/7/floor --input 3
  osiris item put lift/7/door --input '"open"' --ttl 30s --if-version 0`,
		Args:              takes("KEY"),
		ValidArgsFunction: first(a.completeItems),
	}
	input, readFlags, ttl := newValueFlag(command, "input", "the value"), writeFlags(command), &durationFlag{}
	command.Flags().Var(ttl, "ttl", "revoke it after this `duration`, unless it is put again (default: never)")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		write := readFlags(args[0])
		if write.Value, err = input.read(); err != nil {
			return err
		}
		if write.TTL = ttl.value; write.Value == nil {
			return usagef("the value is missing; give it with --input, as JSON, @file or - for stdin")
		}
		client, err := a.connect(command.Context())
		if err != nil {
			return err
		}
		item, err := client.PutItem(command.Context(), write)
		if err != nil {
			return err
		}
		return a.show(item, func() { a.out.Linef("%s is at version %d, owned by %s", item.Key, item.Version, item.Owner) })
	}
	return command
}

func (a *app) itemGetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "get KEY",
		Short: "Print the value of an item",
		Long: `Print the value of an item; --json adds its version and owner. The peer keeps a copy, and answers
with that, marked stale, while the owner is out of reach.`,
		Example:           `  osiris item get lift/7/floor`,
		Args:              takes("KEY"),
		ValidArgsFunction: first(a.completeItems),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			item, err := client.GetItem(ctx, args[0])
			if err != nil {
				return err
			}
			if item.Stale {
				a.log.Warnf("its owner %s is out of reach: this is a stale copy of version %d", item.Owner, item.Version)
			}
			if a.json {
				return a.printJSON(item)
			}
			return a.printJSON(item.Value)
		}),
	}
}

func (a *app) itemRevokeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "revoke KEY",
		Short:             "Remove an item and every copy of it",
		Long:              "Remove an item and every copy of it. A peer that is away drops its copy when it comes back.",
		Example:           `  osiris item revoke lift/7/floor`,
		Args:              takes("KEY"),
		ValidArgsFunction: first(a.completeItems),
	}
	readFlags := writeFlags(command)
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		item, err := client.RevokeItem(ctx, readFlags(args[0]))
		if err != nil {
			return err
		}
		return a.show(item, func() { a.out.Linef("Revoked %s", item.Key) })
	})
	return command
}

func (a *app) itemListCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "list [PATTERN]",
		Short:             "List the items that match a pattern",
		Long:              "List the items that match a pattern, or all, by key. Quote a pattern, or the shell may expand it.",
		Example:           `  osiris item list 'lift/*/floor'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: first(a.completeItems),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			filter := api.ItemFilter{Pattern: strings.Join(args, "")}
			all, err := client.Items(ctx, filter)
			for page := all; err == nil && page.Next != ""; {
				filter.After = page.Next
				page, err = client.Items(ctx, filter)
				all.Items, all.Next, all.Partial = append(all.Items, page.Items...), "", all.Partial || page.Partial
				all.Unreachable = union(all.Unreachable, page.Unreachable)
			}
			if err != nil {
				return err
			}
			return a.show(all, func() { a.printItems(all) })
		}),
	}
}

func (a *app) printItems(all api.Items) {
	var rows []render.Row
	for _, item := range all.Items {
		row := render.Cells(item.Key, strconv.FormatUint(item.Version, 10), item.Owner, "", render.Clip(string(item.Value), shownValue))
		if item.Stale {
			row[2] = render.Cell{Text: item.Owner + " (stale)", Colour: render.Yellow}
		}
		if row[3].Text = "never"; !item.Expires.IsZero() {
			row[3].Text = "in " + render.Duration(max(0, time.Until(item.Expires)))
		}
		rows = append(rows, row)
	}
	a.table("No items match.", []string{"KEY", "VERSION", "OWNER", "EXPIRES", "VALUE"}, rows)
	if len(all.Unreachable) > 0 {
		a.log.Warnf("no answer from %s: of the items there, only this peer's copies are listed", strings.Join(all.Unreachable, ", "))
	}
	if all.Partial {
		a.log.Warnf("the backbone did not answer: only the owners that this peer knows were asked")
	}
}

func union(a, b []string) []string {
	all := append(a, b...)
	slices.Sort(all)
	return slices.Compact(all)
}

// completeItems offers the first keys after what was typed.
func (a *app) completeItems(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		folder := typed[:strings.LastIndex(typed, "/")+1]
		page, _ := client.Items(ctx, api.ItemFilter{Pattern: folder + "**", After: typed[:max(len(typed)-1, 0)], Limit: 100})
		for _, item := range page.Items {
			offer(item.Key, item.Owner)
		}
	})
}
