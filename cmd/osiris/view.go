package main

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/value"
)

func (a *app) viewCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "view",
		Short: "Read live views of SQL sources, and watch them change",
		Long:  `Read the view blocks that "osiris register" has given to any peer. A view follows the tables of its query as they change.`,
	}, a.viewGetCommand(), a.viewWatchCommand(), a.viewListCommand())
}

func (a *app) viewGetCommand() *cobra.Command {
	var filter api.ViewFilter
	command := &cobra.Command{
		Use:   "get NAME",
		Short: "Print the rows of a view",
		Long: `Print the rows of a view as they were at one moment. If a source is down it prints the last rows that the view
has, with a warning. With --json, "lag" says how many seconds they may be behind.`,
		Example:           "  osiris view get open_repairs",
		Args:              takes("NAME"),
		ValidArgsFunction: first(a.completeViews),
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, args []string) error {
			if filter.Name = args[0]; filter.Limit < 0 {
				return usagef("--limit takes a number from 1")
			}
			view, err := api.AllRows(ctx, client, filter)
			if err != nil {
				return err
			}
			a.warnOfLag(view.View)
			return a.show(view, func() { a.table("The view has no rows.", view.Columns, viewRows(view)) })
		}),
	}
	command.Flags().IntVar(&filter.Limit, "limit", 0, "print at most `N` rows, and 2 MiB")
	return command
}

func viewRows(view api.ViewRows) []render.Row {
	rows := make([]render.Row, len(view.Rows))
	for i, row := range view.Rows {
		var values map[string]json.RawMessage
		_ = json.Unmarshal(row, &values) // it is an object
		for _, column := range view.Columns {
			text, isText := value.Text(values[column])
			if value.IsNull(values[column]) {
				text = "NULL"
			} else if !isText {
				text = string(values[column])
			}
			rows[i] = append(rows[i], render.Cell{Text: text})
		}
	}
	return rows
}

func lagOf(view api.View) string {
	if view.Lag == 0 {
		return "0s"
	}
	return render.Duration(time.Duration(view.Lag * float64(time.Second)))
}

func (a *app) warnOfLag(view api.View) {
	if view.State == api.ViewLagging {
		a.log.Warnf("the view %s lags by %s", view.Name, lagOf(view))
	}
	for _, problem := range view.Errors() {
		a.log.Warnf("the view %s keeps trying its source %s", view.Name, problem)
	}
}

func (a *app) viewListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the cluster's views, and how far each lags", Example: "  osiris view list"}
	return listingCommand(a, command, (*api.Client).Views, func(listing api.Views) {
		var rows []render.Row
		for _, view := range listing.Views {
			var sources []string
			for _, s := range view.Sources {
				sources = append(sources, s.Name)
			}
			rows = append(rows, render.Cells(view.Name, view.Peer, view.State, strconv.FormatInt(view.Count, 10), lagOf(view), strings.Join(sources, ", ")))
		}
		a.table("There are no views.", []string{"VIEW", "PEER", "STATE", "ROWS", "LAG", "SOURCES"}, rows)
		for _, view := range listing.Views {
			a.warnOfLag(view)
		}
		if len(listing.Unreachable) > 0 {
			a.log.Warnf("no answer from %s: the views there are missing", strings.Join(listing.Unreachable, ", "))
		}
	})
}

func (a *app) completeViews(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		listing, _ := client.Views(ctx)
		for _, view := range listing.Views {
			offer(view.Name, "view on "+view.Peer)
		}
	})
}
