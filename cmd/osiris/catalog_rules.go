package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/rules"
)

func (a *app) catalogSubscribeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "subscribe NAME RULE",
		Short: "Have this peer hold the matches of a rule",
		Long: `Have this peer hold the matches of a rule, with the resources that make them match, and keep them up to
date. It returns once they are here. The subscription is kept across restarts, and replaces one of the same name.`,
		Example:           `  osiris catalog subscribe hotels "search Partition p register p where p.theme.themeName = 'Hotels'"`,
		Args:              takes("NAME", "RULE"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			subscription, err := client.Subscribe(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return a.show(subscription, func() {
				a.out.Linef("Subscribed %s (%s)", subscription.Name, render.Count(subscription.Matches, "match", "matches"))
			})
		}),
	}
}

func (a *app) catalogUnsubscribeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unsubscribe NAME",
		Short:   "End a subscription, and drop what only it selected",
		Example: "  osiris catalog unsubscribe hotels",
		Args:    takes("NAME"),
		ValidArgsFunction: a.completeContents(func(contents api.Contents, offer func(word, about string)) {
			for _, s := range contents.Subscriptions {
				if !s.Trigger {
					offer(s.Name, strings.Join(strings.Fields(s.Rule), " "))
				}
			}
		}),
		RunE: a.removal("Unsubscribed", (*api.Client).Unsubscribe),
	}
}

func (a *app) catalogLookupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "lookup RULE",
		Short: "Find the resources that match a rule",
		Long: `Find the resources that match a rule among what this peer holds: its private documents, and what its
subscriptions select, or on the backbone everything. That needs no other peer.`,
		Example:           `  osiris catalog lookup "search Service s register s where s.name contains 'image'" --backbone`,
		Args:              takes("RULE"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	backbone := command.Flags().Bool("backbone", false, "search the whole public catalog instead")
	command.RunE = a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
		found, err := client.Lookup(ctx, api.Lookup{Rule: args[0], Backbone: *backbone})
		if err != nil {
			return err
		}
		return a.show(found, func() {
			const width = 120
			var rows []render.Row
			for _, r := range found.Resources {
				var properties []string
				for _, name := range sortedKeys(r.Properties) {
					properties = append(properties, name+"="+string(r.Properties[name]))
				}
				rows = append(rows, render.Cells(r.ID, r.Class, render.Clip(strings.Join(properties, " "), width)))
			}
			none := "No matches among what this peer holds. --backbone searches the whole public catalog."
			if *backbone {
				none = "No matches."
			}
			a.table(none, []string{"ID", "CLASS", "PROPERTIES"}, rows)
		})
	})
	return command
}

func (a *app) catalogExplainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain RULE",
		Short: "Show how a rule is split into subrules",
		Long: `Show the atomic subrules that a rule is split into, and that it shares with other rules. The results of
a terminal one are the matches. A deferred one is tried only on what has passed the other input of its join.
This needs no peer.`,
		Example:           `  osiris catalog explain "search Partition p register p where p.theme.themeName = 'Hotels'"`,
		Args:              takes("RULE"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			rule, err := rules.Parse(args[0])
			if err != nil {
				return usagef("%v", err)
			}
			explanation := rule.Explain()
			return a.show(explanation, func() {
				var rows []render.Row
				for _, s := range explanation.Subrules {
					if s.Terminal {
						s.Kind += ", terminal"
					} else if s.Deferred {
						s.Kind += ", deferred"
					}
					rows = append(rows, render.Cells(s.Name, s.Kind, s.Text))
				}
				a.out.Table([]string{"NAME", "KIND", "SUBRULE"}, rows)
			})
		},
	}
}
