package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

const leavePoll = 500 * time.Millisecond

func (a *app) leaveCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "leave",
		Short: "Hand this peer's instances to others, and take it off the roster",
		Long: `Take this peer out of the cluster for good, and lose nothing.

It stops taking work, lets its running calls finish, and hands its instances, results and history to
other peers. The command returns once it is off the roster, and "osiris up" then exits.

Its services, triggers, sources and views do not move. The command first warns of those that would be
missed, and on a terminal it then asks. Leaving cannot be taken back: Ctrl-C only stops the watching,
and a peer that is restarted goes on leaving.`,
		Example:           "  osiris peer leave",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, _ []string) error {
			outlook, err := client.Departure(ctx)
			if err != nil {
				return err
			}
			if a.warnAll(outlook.Warnings); len(outlook.Warnings) > 0 && !yes && canAsk() {
				if err := a.confirm(fmt.Sprintf("Should %s leave all the same?", outlook.Peer)); err != nil {
					return err
				}
			}
			departure, err := a.watchDeparture(ctx, client, outlook)
			if err != nil {
				return err
			}
			departure.Warnings = outlook.Warnings
			return a.show(departure, func() {
				a.out.Linef("%s has left the cluster", departure.Peer)
				a.log.Linef("Other peers have its instances and their history. Its data folder is no longer needed.")
			})
		}),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, whatever the warnings")
	return command
}

func (a *app) watchDeparture(ctx context.Context, client *api.Client, departure api.Departure) (api.Departure, error) {
	ctx, stop := interruptible(ctx)
	defer stop()
	for wait, shown := time.Duration(0), ""; departure.Stage != api.Left; wait = leavePoll {
		next, err := client.Leave(ctx, wait)
		switch marked := departure.Stage == api.Leaving; {
		case err == nil:
		case ctx.Err() != nil && marked:
			return next, exitf(exitInterrupted, "Stopped watching; %s goes on leaving. To watch it again:\n  %s", departure.Peer, a.suggest("peer", "leave"))
		case ctx.Err() != nil:
			return next, exitf(exitInterrupted, "Interrupted; %s may have begun to leave. To make sure, and to watch it:\n  %s", departure.Peer, a.suggest("peer", "leave"))
		case marked && (unreachable(err) || refused(err, api.CodeUnavailable)):
			return next, exitf(exitNoPeer, "%s stopped before it had left. Keep its data folder: it goes on leaving when it is started again", departure.Peer)
		default:
			return next, err
		}
		if departure = next; departure.Stage == api.Leaving && describeDeparture(departure) != shown {
			shown = describeDeparture(departure)
			a.log.Linef("%s is leaving: %s", departure.Peer, shown)
		}
	}
	return departure, nil
}

func describeDeparture(d api.Departure) string {
	switch {
	case d.Obstacle != "":
		return "waiting, because " + d.Obstacle
	case d.Running > 0:
		return "waiting for " + render.Count(d.Running, "running call", "running calls")
	case d.Seats > 0:
		return "handing over its instances, " + render.Count(d.Seats, "part", "parts") + " to go"
	}
	return "all is handed over"
}
