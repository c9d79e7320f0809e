package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) roleCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "role",
		Short: "Create, list and remove roles",
		Long: `Create, list and remove roles. Tokens have them, and "allow" on a process or a service names those
that it admits. The roles "viewer", "operator" and "admin" are built in.`,
	}, a.roleCreateCommand(), a.roleListCommand(), a.roleRemoveCommand())
}

func (a *app) roleCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Add a role",
		Long: `Add a role. A token that has it also has the roles that it includes. To start instances
a token needs "operator", by itself or through another role.`,
		Example:           "  osiris role create finance --includes operator",
		Args:              takes("NAME"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	includes := a.newRolesFlag(command, "includes", "a `role` that comes with this one; repeat it for more")
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		role, err := client.CreateRole(ctx, args[0], *includes)
		if err != nil {
			return err
		}
		return a.show(role, func() { a.out.Linef("Created %s", role.Name) })
	})
	return command
}

func (a *app) roleListCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "list",
		Short: "List the roles, and what each includes",
	}, (*api.Client).Roles, func(listing api.Roles) {
		var rows []render.Row
		for _, role := range listing.Roles {
			kind := "added"
			if role.Builtin {
				kind = "built in"
			}
			rows = append(rows, render.Cells(role.Name, kind, strings.Join(role.Includes, ", ")))
		}
		a.out.Table([]string{"ROLE", "KIND", "INCLUDES"}, rows)
		a.warnIfPartial(listing.Partial)
	})
}

func (a *app) roleRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Short:             "Remove a role that no token has and no role includes",
		Example:           "  osiris role remove finance",
		Args:              takes("NAME"),
		ValidArgsFunction: first(a.completeRoles),
		RunE:              a.removal("Removed", (*api.Client).RemoveRole),
	}
}

func (a *app) newRolesFlag(command *cobra.Command, name, usage string) *[]string {
	roles := command.Flags().StringSlice(name, nil, usage)
	must(command.RegisterFlagCompletionFunc(name, a.completeRoles))
	return roles
}

func (a *app) completeRoles(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		listing, _ := client.Roles(ctx)
		for _, role := range listing.Roles {
			offer(role.Name, strings.Join(role.Includes, ", "))
		}
	})
}
