package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) tokenCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke the tokens of people and programs",
		Long: `Create, list and revoke named tokens. Each has roles, works on every peer, and is recorded as
the one who started, signalled, cancelled or retried an instance.`,
	}, a.tokenCreateCommand(), a.tokenListCommand(), a.tokenRevokeCommand())
}

func (a *app) tokenCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME --role ROLE",
		Short: "Print a new token",
		Long: `Print a new token. Only its hash is kept, so it cannot be shown again. Its bearer sets
OSIRIS_TOKEN to it, and OSIRIS_ADDR to any peer's API.

The role "viewer" reads; "operator" also starts, signals, cancels and retries; "admin" does everything.`,
		Example:           "  osiris token create dashboard --role viewer\n  osiris token create billing --role operator --role finance --ttl 90d",
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	roles := a.newRolesFlag(command, "role", "a `role` of the token; repeat it for more")
	ttl := &durationFlag{}
	command.Flags().Var(ttl, "ttl", "how long the token lasts (default: until it is revoked)")
	command.Args = func(command *cobra.Command, args []string) error {
		if err := takes("NAME")(command, args); err != nil || len(*roles) > 0 {
			return err
		}
		return errors.New(`--role is missing: give viewer, operator, admin, or another of "osiris role list"`)
	}
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		token, err := client.CreateToken(ctx, args[0], *roles, ttl.value)
		if err != nil {
			return err
		}
		return a.show(token, func() {
			until := "it is revoked"
			if !token.Expires.IsZero() {
				until = render.Moment(token.Expires, time.Now())
			}
			a.out.Linef("%s", token.Secret)
			a.log.Linef("Good on every peer until %s. It cannot be shown again.", until)
		})
	})
	return command
}

func (a *app) tokenListCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "list",
		Short: "List the tokens, without their secrets",
	}, (*api.Client).Tokens, func(listing api.Tokens) {
		var rows []render.Row
		now := time.Now()
		for _, token := range listing.Tokens {
			expires := render.Cell{Text: "never"}
			if token.Expired {
				expires = render.Cell{Text: render.Moment(token.Expires, now) + " (expired)", Colour: render.Red}
			} else if !token.Expires.IsZero() {
				expires.Text = render.Moment(token.Expires, now)
			}
			rows = append(rows, append(render.Cells(token.Name, strings.Join(token.Roles, ", "), render.Moment(token.Created, now), token.CreatedBy), expires))
		}
		a.table(`No tokens. Make one with "osiris token create NAME --role ROLE".`, []string{"TOKEN", "ROLES", "CREATED", "BY", "EXPIRES"}, rows)
		a.warnIfPartial(listing.Partial)
	})
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token, with its sessions and open requests",
		Long: `End a token, with its console sessions and its open requests. The instances that it has started go on.
A peer that is out of reach takes the token until it hears from another again.`,
		Example:           "  osiris token revoke dashboard",
		Args:              takes("NAME"),
		ValidArgsFunction: first(a.completeTokens),
		RunE:              a.removal("Revoked", (*api.Client).RevokeToken),
	}
}

func (a *app) completeTokens(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		listing, _ := client.Tokens(ctx)
		for _, token := range listing.Tokens {
			offer(token.Name, strings.Join(token.Roles, ", "))
		}
	})
}
