package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/trigger"
	"github.com/osiris-hdb/osiris/internal/view"
)

// registeredTypes are those of the blocks that stay on one peer.
var registeredTypes = []string{"service", "trigger", "source", "view"}

func (a *app) registerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "register PATH...",
		Short: "Give this peer the files' services, triggers, sources and views",
		Long: `Register the service, trigger, source and view blocks of files, or of folders of *.hcl, on this peer.
The peer keeps them across restarts. A block replaces an earlier one of the same type and name.`,
		Example: "  osiris register services.hcl",
		Args:    takes("PATH..."),
		RunE: func(command *cobra.Command, paths []string) error {
			files, err := readFiles(paths)
			if err != nil {
				return err
			}
			services, diags := service.Decode(files)
			triggers, more := trigger.Decode(files)
			sources, ofSources := data.Decode(files)
			views, ofViews := view.Decode(files)
			diags = slices.Concat(diags, more, ofSources, ofViews)
			if err := source.AsError(diags, files); err != nil {
				return err
			}
			project{files: files, warnings: diags}.showWarnings(a.log)
			if len(services)+len(triggers)+len(sources)+len(views) == 0 {
				return usagef("there is no service, trigger, source or view block in %s", strings.Join(paths, ", "))
			}
			client, err := a.connect(command.Context())
			if err != nil {
				return err
			}
			registered, err := client.Register(command.Context(), holding(files, registeredTypes...))
			if err != nil {
				return err
			}
			a.warnOf(registered.Warnings)
			return a.show(registered, func() {
				for _, name := range registered.Sources {
					a.out.Linef("Registered source %s", name)
				}
				for _, name := range registered.Views {
					a.out.Linef("Registered view %s", name)
				}
				for _, name := range registered.Services {
					a.out.Linef("Registered %s", name)
				}
				for _, name := range registered.Triggers {
					a.out.Linef("Registered trigger %s", name)
				}
			})
		},
	}
}
