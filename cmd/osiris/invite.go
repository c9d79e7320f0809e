package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) inviteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "invite",
		Short: "Print a ticket with which peers can join",
		Long: `Print a ticket for "osiris up --join". Any number of peers can use it until it expires.
Whoever holds it can become a member, so treat it as a password.`,
		Example:           "  osiris invite --ttl 1h > ticket",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	ttl := newDurationFlag(command, "ttl", "24h", "how long the ticket lasts")
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, _ []string) error {
		ticket, err := client.Invite(ctx, *ttl)
		if err != nil {
			return err
		}
		return a.show(ticket, func() {
			a.out.Linef("%s", ticket.Ticket)
			a.log.Linef("Good until %s. On the new peer: osiris up --join TICKET", render.Moment(ticket.Expires, time.Now()))
		})
	})
	return command
}
