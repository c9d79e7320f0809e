package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/value"
)

func (a *app) queryCommand() *cobra.Command {
	var (
		csv     bool
		args    string
		timeout *time.Duration
	)
	command := &cobra.Command{
		Use:   "query TOPIC SQL",
		Short: "Ask every SQL source on a topic",
		Long: `Give one read-only statement to every source that has the topic, at once, and print their rows as
they come. Each source that did not answer in full is named, and makes the exit code 1.

In CSV, text that a spreadsheet would take for a formula gets an apostrophe before it.`,
		Example: `  osiris query elevators 'SELECT code, model FROM lifts'
  osiris query elevators 'SELECT * FROM lifts WHERE floors > ?' --args '[10]' --csv`,
		Args:              takes("TOPIC", "SQL"),
		ValidArgsFunction: first(a.completeTopics),
		RunE: func(command *cobra.Command, given []string) error {
			query := api.Query{Topic: given[0], Query: given[1], Timeout: *timeout}
			list, err := api.ParseValue("--args", []byte(args))
			if err != nil {
				return err
			}
			var isList bool
			switch query.Args, isList = value.Elements(list); {
			case !isList:
				return usagef(`--args takes a JSON list such as '[10, "open"]', not %s`, value.Describe(list))
			case csv && a.json:
				return usagef("give --csv or --json, not both")
			}
			client, err := a.connect(command.Context())
			if err != nil {
				return err
			}
			return a.query(command.Context(), client, query, csv)
		},
	}
	command.Flags().BoolVar(&csv, "csv", false, "print the rows as CSV")
	command.Flags().StringVar(&args, "args", "[]", "the values of the statement's placeholders, as a JSON `list`")
	timeout = newDurationFlag(command, "timeout", "30s", "give up on sources that have not finished after this `duration`")
	return command
}

func (a *app) query(ctx context.Context, client *api.Client, query api.Query, csv bool) error {
	var missing []api.MissingSource
	var err error
	if a.json {
		missing, err = a.queryAsJSON(ctx, client, query)
	} else {
		missing, err = a.queryAsGrid(ctx, client, query, csv)
	}
	if err != nil || len(missing) == 0 {
		return err
	}
	var lines strings.Builder
	for _, m := range missing {
		lines.WriteString("\n  " + m.Source + " on " + m.Peer + ": " + m.Error)
	}
	return exitf(exitFailed, "the result is not whole, with %s missing:%s", render.Count(len(missing), "source", "sources"), &lines)
}

func (a *app) queryAsJSON(ctx context.Context, client *api.Client, query api.Query) ([]api.MissingSource, error) {
	var encoder api.ResultEncoder
	write := func(text []byte) error {
		if a.answered = true; isTerminal(os.Stdout) {
			a.out.Message(render.Cell{}, string(text))
			return nil
		}
		_, err := a.out.Out.Write(text)
		return err
	}
	result, err := client.Query(ctx, query, func(rows []json.RawMessage) error { return write(encoder.Rows(rows)) })
	if err != nil {
		return nil, err
	}
	return result.Missing, write(encoder.End(result.Missing, nil))
}

func (a *app) queryAsGrid(ctx context.Context, client *api.Client, query api.Query, csv bool) ([]api.MissingSource, error) {
	grid := &render.Grid{Printer: a.out, CSV: csv, Terminal: isTerminal(os.Stdout)}
	result, err := client.Query(ctx, query, grid.Add)
	if len(result.Columns) == 1 { // no source has answered
		result.Columns = nil
	}
	if ofGrid := grid.End(result.Columns); err == nil {
		err = ofGrid
	}
	return result.Missing, err
}

func (a *app) completeTopics(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		listing, _ := client.Sources(ctx)
		var topics []string
		for _, s := range listing.Sources {
			topics = append(topics, s.Topics...)
		}
		slices.Sort(topics)
		for _, topic := range slices.Compact(topics) {
			offer(topic, "topic")
		}
	})
}
