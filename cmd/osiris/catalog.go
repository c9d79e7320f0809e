package main

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) catalogCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "catalog",
		Short: "Describe resources in RDF, and find them by rule",
		Long: `Describe resources in RDF, and find them by rule. The backbone holds the public documents. Another
peer holds what its subscriptions select, and answers lookups from that alone. A rule looks like this:

  search Partition p register p where p.theme.themeName = 'Hotels' AND p.cardinality > 1000`,
	}, a.catalogAddCommand(), a.catalogRemoveCommand(), a.catalogListCommand(),
		a.catalogSubscribeCommand(), a.catalogUnsubscribeCommand(), a.catalogLookupCommand(), a.catalogExplainCommand())
}

func (a *app) catalogListCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "list",
		Short: "List the documents, and this peer's subscriptions",
	}, (*api.Client).Contents, func(contents api.Contents) {
		var documents, subscriptions []render.Row
		for _, d := range contents.Documents {
			documents = append(documents, render.Cells(d.Name, scopeOf(d.Private), strconv.Itoa(d.Resources), d.Added.Local().Format(time.DateTime)))
		}
		a.table(`No documents. "osiris catalog add FILE" adds one.`, []string{"DOCUMENT", "SCOPE", "RESOURCES", "ADDED"}, documents)
		for _, s := range contents.Subscriptions {
			if s.Trigger {
				s.Name += " (trigger)"
			}
			subscriptions = append(subscriptions, render.Cells(s.Name, strconv.Itoa(s.Matches), strings.Join(strings.Fields(s.Rule), " ")))
			if s.Problem != "" {
				a.log.Warnf("%s: %s", s.Name, s.Problem)
			}
		}
		if subscriptions != nil {
			a.out.Linef("")
			a.out.Table([]string{"SUBSCRIPTION", "MATCHES", "RULE"}, subscriptions)
		}
		a.warnIfPartial(contents.Partial)
	})
}

func scopeOf(private bool) string {
	if private {
		return api.ScopePrivate
	}
	return api.ScopePublic
}

// completeContents offers names from the listing.
func (a *app) completeContents(names func(api.Contents, func(word, about string))) cobra.CompletionFunc {
	return first(func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
			contents, _ := client.Contents(ctx)
			names(contents, offer)
		})
	})
}
