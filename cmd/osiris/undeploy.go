package main

import (
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) undeployCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "undeploy NAME",
		Short:             "Withdraw a process from the cluster",
		Long:              "Withdraw a process, so that no more instances of it start. Those under way run to their end.",
		Example:           "  osiris undeploy invoice",
		Args:              takes("NAME"),
		ValidArgsFunction: first(a.completeProcesses),
		RunE:              a.removal("Undeployed", (*api.Client).Undeploy),
	}
}
