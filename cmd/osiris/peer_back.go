package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) backCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "back [NAME]",
		Short: "End a peer's absence",
		Long: `End the absence of this peer, or of the one named, before its time. It gets calls again.
If it is still off, it now counts as down, and its failover instances are taken over.`,
		Example:           "  osiris peer back\n  osiris peer back lab",
		Args:              optionalPeer,
		ValidArgsFunction: first(a.completePeers(func(peer api.Peer) bool { return peer.Status == "away" })),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			absence, err := client.Back(ctx, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return a.show(absence, func() {
				if absence.Changed {
					a.out.Linef("%s is back", absence.Peer)
				} else {
					a.out.Linef("%s was not away", absence.Peer)
				}
			})
		}),
	}
}
