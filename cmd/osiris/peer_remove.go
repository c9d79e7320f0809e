package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

// removalReport is what --json prints, whether or not the removal is confirmed.
type removalReport struct {
	api.Stakes
	api.Removal
}

func (a *app) removeCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "remove NAME...",
		Short: "Give up peers that are gone for good, after listing what is lost",
		Long: `Take other peers off the roster for good, when their machines or their data are gone.

It first lists what would be lost, and then asks. Without a terminal or --yes it changes nothing, and
exits with 2. Instances that the peers held end as "lost", and their other branches are undone. Those
with failover go on, unless both of their copies are removed. A removed peer is never let back in.

A peer that still runs should use "osiris peer leave", which loses nothing.`,
		Example: `  osiris peer remove lab
  osiris peer remove lab attic --yes`,
		Args:              takes("NAME..."),
		ValidArgsFunction: a.completePeers(func(peer api.Peer) bool { return !peer.Self }),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, names []string) error {
			stakes, err := client.Stakes(ctx, names)
			if err != nil {
				return err
			}
			who := strings.Join(stakes.Peers, ", ")
			a.printStakes(stakes, who)
			switch {
			case yes:
			case canAsk():
				if err := a.confirm(fmt.Sprintf("Remove %s for good?", who)); err != nil {
					return err
				}
			default:
				return errors.Join(a.show(removalReport{stakes, api.Removal{Removed: []string{}}}, func() {}),
					usagef("nothing was changed. There is no terminal to ask on; to remove %s, add --yes", who))
			}
			removal, err := client.Remove(ctx, names)
			if err != nil {
				return err
			}
			return a.show(removalReport{stakes, removal}, func() {
				a.out.Linef("Removed %s", who)
				a.log.Linef("Instances that were held there end as lost once every remaining peer has answered.")
				a.log.Linef("To see them: %s", a.suggest("ps", "--status", api.Lost))
			})
		}),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return command
}

func (a *app) printStakes(stakes api.Stakes, who string) {
	out := a.out
	if a.json {
		out = a.log
	}
	listed := false
	for _, kind := range []struct {
		api.Affected
		title string
	}{
		{stakes.Branches, "Would end as lost, with a branch on %s"},
		{stakes.Homed, "Would end as lost, with their home on %s"},
		{stakes.Records, "Would read as lost even if they have ended, since their results are on %s"},
		{stakes.Undos, "Would go on, but could not be wholly undone without %s"},
	} {
		if kind.Count == 0 {
			continue
		}
		listed = true
		out.Linef(kind.title+": %s", who, render.Count(kind.Count, "instance", "instances"))
		for _, id := range kind.Instances {
			out.Linef("  %s", id)
		}
		if more := kind.Count - len(kind.Instances); more > 0 {
			out.Linef("  and %d more", more)
		}
	}
	if !listed {
		out.Linef("No instance is known to depend on %s.", who)
	}
	if len(stakes.Up) < len(stakes.Peers) {
		out.Linef("There may be more: of the instances that started on a peer that is down, only those that reached another are known.")
	}
	if stakes.Items > 0 {
		out.Linef("Would be lost, with every copy: the items under %s", render.Count(stakes.Items, "key", "keys"))
	}
	if len(stakes.Services) > 0 {
		out.Linef("Would have no provider: %s", strings.Join(stakes.Services, ", "))
	}
	if len(stakes.Unreachable) > 0 {
		a.log.Warnf("no answer from %s: the list may be wrong, and no instance ends as lost until they answer, or are removed too", strings.Join(stakes.Unreachable, ", "))
	}
	if stakes.Partial {
		a.log.Warnf("the list is partial: there were too many instances to examine, or the backbone did not answer")
	}
	for _, name := range stakes.Up {
		a.log.Warnf(`%s is up. To lose nothing, run "osiris peer leave" on it instead`, name)
	}
}
