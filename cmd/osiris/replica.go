package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) replicaCommand() *cobra.Command {
	return listingCommand(a, &cobra.Command{
		Use:   "replica",
		Short: "Show what this peer holds and subscribes to",
		Long: `Show this peer's share of the cluster's metadata: its fragments of processes, the provider
lists that it keeps, and the subscriptions that bring them.`,
	}, (*api.Client).Replica, a.printReplica)
}

func (a *app) printReplica(replica api.Replica) {
	var fragments, providers, subscriptions []render.Row
	for _, fragment := range replica.Fragments {
		held := "fragment"
		if fragment.Whole {
			held = "whole"
		}
		fragments = append(fragments, render.Cells(fragment.Process, render.Version(fragment.Version), held, strings.Join(fragment.Steps, ", ")))
	}
	for _, service := range sortedKeys(replica.Providers) {
		providers = append(providers, render.Cells(service, strings.Join(replica.Providers[service], ", ")))
	}
	for _, subscription := range replica.Subscriptions {
		subscriptions = append(subscriptions, render.Cells(subscription))
	}
	a.table("No fragments.", []string{"PROCESS", "VERSION", "HELD", "STEPS THAT RUN HERE"}, fragments)
	a.out.Linef("")
	a.table("No provider lists.", []string{"SERVICE", "PROVIDERS"}, providers)
	a.out.Linef("")
	a.table("No subscriptions.", []string{"SUBSCRIPTIONS"}, subscriptions)
}
