package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func (a *app) deployCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "deploy PATH...",
		Short: "Deploy the files' processes to the cluster",
		Long: `Check the process blocks of files, or of folders of *.hcl, and deploy them. A changed definition
becomes the next version; instances under way keep the version that they started with.`,
		Example: "  osiris deploy invoice.hcl",
		Args:    takes("PATH..."),
		RunE: func(command *cobra.Command, paths []string) error {
			files, _, err := readProcesses(paths)
			if err != nil {
				return err
			}
			client, err := a.connect(command.Context())
			if err != nil {
				return err
			}
			deployment, err := client.Deploy(command.Context(), holding(files, "process"))
			if err != nil {
				return err
			}
			a.warnOf(deployment.Warnings)
			if len(holding(files, "trigger")) > 0 {
				a.log.Linef(`Triggers are not deployed; "osiris register" gives them to a peer.`)
			}
			return a.show(deployment, func() {
				for _, process := range deployment.Processes {
					verb := "Unchanged"
					if process.Changed {
						verb = "Deployed"
					}
					a.out.Linef("%s %s %s", verb, process.Name, render.Version(process.Version))
				}
			})
		},
	}
}

func (a *app) warnOf(warnings []string) {
	for _, warning := range warnings {
		a.log.Warnf("%s", strings.TrimPrefix(warning, "Warning: "))
	}
}
