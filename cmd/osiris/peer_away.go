package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) awayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "away [NAME]",
		Short: "Announce that a peer will be absent for a while",
		Long: `Announce that this peer, or the one named, will be absent for a while.

Until then it gets no new calls, and those that are running finish. If it is switched off, no peer
warns of that, takes over its instances or replaces it in the backbone: its instances wait for it.
The absence lasts through a restart. Repeat the command to prolong it.`,
		Example: `  osiris peer away --for 20m
  osiris peer away lab --for 2d`,
		Args:              optionalPeer,
		ValidArgsFunction: first(a.completePeers(func(api.Peer) bool { return true })),
	}
	length := newDurationFlag(command, "for", "1h", "how long, from 1s to 30d")
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		absence, err := client.Away(ctx, strings.Join(args, ""), *length)
		if err != nil {
			return err
		}
		a.warnAll(absence.Warnings)
		return a.show(absence, func() {
			a.out.Linef("%s is away until %s", absence.Peer, render.Moment(absence.Until, time.Now()))
			a.log.Linef("To end that sooner: %s", a.suggest("peer", "back", absence.Peer))
		})
	})
	return command
}
