package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
)

func (a *app) registerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "register PATH...",
		Short: "Make this peer provide the files' services",
		Long: `Register the service blocks of files, or of folders of *.hcl, on this peer. The peer keeps them
across restarts. A block replaces an earlier one of the same name.`,
		Example: "  osiris register services.hcl",
		Args:    takes("PATH..."),
		RunE: func(command *cobra.Command, paths []string) error {
			files, err := readFiles(paths)
			if err != nil {
				return err
			}
			services, diags := service.Decode(files)
			if err := source.AsError(diags, files); err != nil {
				return err
			}
			if len(services) == 0 {
				return usagef("there is no service block in %s", strings.Join(paths, ", "))
			}
			client, err := a.connect(command.Context())
			if err != nil {
				return err
			}
			registered, err := client.Register(command.Context(), holding("service", files))
			if err != nil {
				return err
			}
			return a.show(registered, func() {
				for _, name := range registered.Services {
					a.out.Linef("Registered %s", name)
				}
			})
		},
	}
}
